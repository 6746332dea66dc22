"""A module's settings. The launcher keeps them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from ._callbacks import Callback
from ._errors import Blame
from ._router import Router
from .protocol import Caller

DESCRIPTIONS = {
    "get": "Shows this module's settings and their schema, with secrets masked.",
    "update": "Changes the settings that it names. null brings back a default.",
    "reset": "Brings back the default of every setting.",
}


class Settings:
    def __init__(self, blame: Blame) -> None:
        self._blame = blame
        self.values: dict[str, Any] | None = None
        self.listeners: list[Callback] = []

    async def announce(self) -> None:
        for listener in self.listeners:
            await self._blame.logging("on_settings", listener(self.values))

    def route(self, router: Router, call: Callable[[str, Any], Awaitable[Any]]) -> None:
        async def apply(params: dict[str, Any], _: Caller) -> dict[str, Any]:
            self.values = params["values"]
            await self.announce()
            return {}

        def pass_on(method: str) -> Callback:
            return lambda params, _: call(f"launcher.{method}", params)

        router.add("apply_settings", apply, only="launcher")
        for verb, description in DESCRIPTIONS.items():
            method = f"{verb}_settings"
            router.add(method, pass_on(method))
            router.describe(["module", "config", verb], method, description, None)
