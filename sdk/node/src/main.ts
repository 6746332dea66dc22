// Serves a module that has no entry of its own.

import { Module } from "./module.ts";

await new Module().run();
