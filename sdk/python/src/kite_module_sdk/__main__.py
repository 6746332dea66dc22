"""Serves a module that has no entry of its own."""

from . import Module

Module().run()
