"""The methods that a module answers, and how its registration lists them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._callbacks import Callback
from ._context import Context
from ._errors import Blame, ErrorCode, RpcError
from .protocol import Caller, HookCall, HookOffer, Invocation, ToolOffer


class Router:
    def __init__(self, blame: Blame, context: Callable[..., Context]) -> None:
        self._blame, self._context = blame, context
        self._methods: dict[str, tuple[Callback, str | None]] = {}
        self.tools: dict[str, ToolOffer] = {}
        self.hooks: dict[str, HookOffer] = {}
        self.rpc: dict[str, Any] = {}

    def add(self, name: str, handler: Callback, only: str | None = None) -> None:
        """`only` is the one kind of caller that may call it."""
        if name in self._methods:
            raise ValueError(
                f"this module already answers `{name}`; rename or remove one of the two"
            )
        self._methods[name] = handler, only

    def describe(self, path: list[str], method: str, description: str, parameters: Any) -> None:
        """Lists a method at this path under `tools.rpc`."""
        entry = self.rpc
        for key in path:
            entry = entry.setdefault(key, {})
        entry.update(method=method, description=description)
        if parameters is not None:
            entry["parameters"] = parameters

    def add_tool(
        self, name: str, offer: ToolOffer, execute: Callback, check: Callback | None
    ) -> None:
        async def invoke(call: Invocation, _: Caller) -> Any:
            context = self._context(call["context"], call["call_id"], call.get("settings"))
            if check:
                await self._permit(name, check, call["args"], context)
            return await execute(call["args"], context)

        if name == "rpc":
            raise ValueError("a tool cannot be named `rpc`, under which methods are listed")
        self.add(name, invoke, only="kernel")
        self.tools[name] = offer

    def add_hook(self, point: str, offer: HookOffer, handle: Callback) -> None:
        async def invoke(call: HookCall, _: Caller) -> Any:
            context = call.get("context")
            changes = await handle(call["data"], context and self._context(context))
            return {} if changes is None else changes

        self.add(f"hooks.{point}", invoke, only="kernel")
        self.hooks[point] = offer

    async def answer(self, method: str, params: Any, caller: Caller) -> Any:
        if method not in self._methods:
            message = f"no method `{method}` here; there are: {', '.join(sorted(self._methods))}"
            raise RpcError(ErrorCode.METHOD_NOT_FOUND, message)
        handler, only = self._methods[method]
        if only and caller["kind"] != only:
            raise RpcError(ErrorCode.FORBIDDEN, f"only the {only} may call `{method}`")
        try:
            return await handler(params, caller)
        except RpcError:
            raise
        except (Exception, SystemExit) as error:
            raise RpcError(ErrorCode.FAILED, self._blame(f"`{method}`", error)) from None

    async def _permit(self, tool: str, check: Callback, args: Any, context: Context) -> None:
        try:
            verdict = await check(args, context)
        except RpcError as error:
            raise RpcError(ErrorCode.FORBIDDEN, error.message, error.data) from None
        except (Exception, SystemExit) as error:
            verdict = self._blame(f"check_permission of `{tool}`", error)
        if verdict is None or verdict is True:
            return
        if verdict is not False and not isinstance(verdict, str):
            verdict = "check_permission must return a reason or False to refuse, or None or True"
        raise RpcError(ErrorCode.FORBIDDEN, verdict or f"`{tool}` refused this call")
