"""The author's side of a module."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeVar, overload

from . import _boot
from ._callbacks import callback
from ._channel import Channel, route_channels
from ._context import Context
from ._errors import Blame, ErrorCode, RpcError
from ._events import Listener
from ._handlers import load_layout
from ._life import Life, Parts
from ._process import run_to_exit
from ._router import Router
from ._settings import Settings
from .protocol import Abilities, Caller, Deliver, Delivery, HookOffer, Point, Published, ToolOffer

T = TypeVar("T")
Tool = TypeVar("Tool", bound=Callable[[Any, Context], Any])
Hook = TypeVar("Hook", bound=Callable[[Any, Context | None], Any])
Method = TypeVar("Method", bound=Callable[[Any, Caller], Any])
Hear = TypeVar("Hear", bound=Callable[[Delivery], Any])
Changed = TypeVar("Changed", bound=Callable[[dict[str, Any]], Any])
Plain = TypeVar("Plain", bound=Callable[[], Any])
Send = Callable[[Deliver], Any]
Act = Callable[[dict[str, Any]], Any]


class Module:
    """Declare what it offers, then `run()` it.

    Any function that it is given may be `async`. A plain one runs in a thread.
    """

    def __init__(self) -> None:
        layout = _boot.read_layout()
        blame = Blame(Path(layout["folder"]))
        self._parts = Parts(layout, blame, Router(blame, partial(Context, self)), Settings(blame))
        self._life: Life | None = None

    @property
    def id(self) -> str:
        if credentials := self._running().credentials:
            return credentials["module_id"]
        raise RuntimeError("the id comes with the boot line; read it in a handler")

    @property
    def data_dir(self) -> Path:
        """The folder in which this module keeps its state. It exists."""
        return _boot.data_dir()

    @property
    def settings(self) -> dict[str, Any]:
        """The values of the settings in `module.md`. They are loaded before any handler runs."""
        if self._parts.settings.values is None and self._parts.layout["settings"] is not None:
            raise RuntimeError("the settings are not loaded yet; read them in a handler")
        return self._parts.settings.values or {}

    def tool(
        self,
        name: str | None = None,
        *,
        description: str | None = None,
        parameters: dict[str, Any] | None = None,
        check_permission: Callable[[Any, Context], Any] | None = None,
        optional: bool = False,
        ask: str | None = None,
        timeout_ms: int | None = None,
    ) -> Callable[[Tool], Tool]:
        """Offers `execute(args, context)`, by default under its own name and docstring."""
        _check_name(name, "@module.tool()")

        def declare(execute: Tool) -> Tool:
            offer = ToolOffer(
                parameters=parameters, optional=optional, ask=ask, timeout_ms=timeout_ms
            )
            offer["description"] = description or inspect.getdoc(execute) or ""
            check = callback(check_permission, "args", "context") if check_permission else None
            handler = callback(execute, "args", "context")
            self._declaring().router.add_tool(name or execute.__name__, offer, handler, check)
            return execute

        return declare

    def hook(
        self,
        point: Point,
        *,
        priority: int = 0,
        required: bool = False,
        timeout_ms: int | None = None,
    ) -> Callable[[Hook], Hook]:
        """Runs `handle(data, context)` at this point. It returns the changes, or `None`."""
        _check_name(point, '@module.hook("before_tool_call")')
        offer = HookOffer(priority=priority, required=required, timeout_ms=timeout_ms)

        def declare(handle: Hook) -> Hook:
            self._declaring().router.add_hook(point, offer, callback(handle, "data", "context"))
            return handle

        return declare

    def method(
        self,
        name: str | None = None,
        *,
        description: str | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> Callable[[Method], Method]:
        """Answers with `handler(params, caller)`. A description lists it under `tools.rpc`."""
        _check_name(name, "@module.method()")

        def declare(handler: Method) -> Method:
            router, method = self._declaring().router, name or handler.__name__
            router.add(method, callback(handler, "params", "caller"))
            if description:
                router.describe([method.replace(".", "_")], method, description, parameters)
            return handler

        return declare

    def on(self, pattern: str) -> Callable[[Hear], Hear]:
        """Gives `listener(event)` each event that matches, one at a time and in order."""
        _check_name(pattern, '@module.on("session.*")')

        def declare(listener: Hear) -> Hear:
            parts = self._declaring()
            parts.events.listeners.append(
                Listener(pattern, callback(listener, "event"), parts.blame)
            )
            return listener

        return declare

    @overload
    def channel(
        self, name: str, send: Send, *, abilities: Abilities | None = None, act: Act | None = None
    ) -> Channel: ...

    @overload
    def channel(
        self, name: str, *, abilities: Abilities | None = None, act: Act | None = None
    ) -> Callable[[Send], Channel]: ...

    def channel(
        self,
        name: str,
        send: Send | None = None,
        *,
        abilities: Abilities | None = None,
        act: Act | None = None,
    ) -> Channel | Callable[[Send], Channel]:
        """Speaks for a chat platform. `send(message)` delivers a reply, or raises a `Retry`."""
        _check_name(name, '@module.channel("irc")')

        def declare(send: Send) -> Channel:
            channels = self._declaring().channels
            if name in channels:
                raise ValueError(f"this module already has the channel `{name}`")
            if not channels:
                route_channels(self._parts.router, channels)
            actor = callback(act, "request") if act else None
            channel = Channel(self, name, callback(send, "message"), abilities or {}, actor)
            channels[name] = channel
            return channel

        return declare(send) if send else declare

    def background(self, work: Plain) -> Plain:
        """Starts it once the module is ready, and cancels it at the stop.

        If it raises, the module exits with that error, and the launcher starts it again.
        """
        self._declaring().background.append(callback(work))
        return work

    def on_stop(self, clean_up: Plain) -> Plain:
        """Runs it at the stop, when calls and background work have ended."""
        self._declaring().on_stop.append(callback(clean_up))
        return clean_up

    def on_settings(self, listener: Changed) -> Changed:
        """Gives `listener(values)` the settings whenever they change."""
        self._declaring().settings.listeners.append(callback(listener, "values"))
        return listener

    def health_check(self, check: Plain) -> Plain:
        """The module is unhealthy while this returns `False` or raises."""
        self._declaring().health_checks.append(callback(check))
        return check

    async def call(self, method: str, params: Any = None, *, timeout_ms: int | None = None) -> Any:
        """Calls the kernel, or `<module>.<method>`. Cancelling the task withdraws the call."""
        if not isinstance(method, str):
            raise TypeError('name the method first: module.call("other.method", params)')
        if link := self._on_loop().link:
            return await link.call(method, {} if params is None else params, timeout_ms)
        raise RpcError(ErrorCode.UNAVAILABLE, "not connected to the kernel")

    async def publish(self, event: str, data: Any = None, event_id: str | None = None) -> Published:
        """Writes an event to the outbox, and returns once the kernel has it.

        It waits across reconnects. Cancelling the wait does not withdraw the event.
        """
        if not isinstance(event, str) or not isinstance(event_id, str | None):
            raise TypeError(
                'an event\'s name and id are strings: module.publish("a.b", data, "id")'
            )
        return await self._on_loop().outbox.publish(event, data, event_id)

    async def owners(self, agent: str) -> list[str]:
        """The peers who count as owners for this agent."""
        return list(await self.call("identity.owners", {"agent": agent}))

    def blocking(self, work: Coroutine[Any, Any, T]) -> T:
        """Awaits from a plain function: `module.blocking(module.owners("main"))`."""
        loop = self._running().loop
        if _current_loop() is loop:
            work.close()
            raise RuntimeError("`blocking` would hang an async function; use `await` there")
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    def run(self) -> NoReturn:
        """Serves until the module is stopped, and then ends the process."""
        run_to_exit(self.serve)

    async def serve(self) -> None:
        """Serves on the program's own loop. A failure raises `SystemExit` with its cause."""
        parts = self._declaring()
        life = self._life = Life(parts)
        parts.router.add("health_check", life.health)
        description = "Says whether this module works."
        parts.router.describe(["module", "health"], "health_check", description, None)
        if parts.layout["settings"] is not None:
            parts.settings.route(parts.router, self.call)
        for problem in load_layout(parts.layout, parts.router, parts.blame):
            parts.background.append(partial(self._tell_operator, problem))
        await life.serve()

    async def _tell_operator(self, problem: str) -> None:
        notice = self.publish("operator.notice", {"text": f"{self.id}: {problem}"})
        await self._parts.blame.logging("a notice", notice)

    def _declaring(self) -> Parts:
        if self._life:
            raise RuntimeError(
                "this module already runs; declare all that it offers before `run()`"
            )
        return self._parts

    def _running(self) -> Life:
        if self._life:
            return self._life
        raise RuntimeError(
            "this module does not run yet; do this in a handler or @module.background"
        )

    def _on_loop(self) -> Life:
        life = self._running()
        if _current_loop() is not life.loop:
            raise RuntimeError("in a plain function, write `module.blocking(module.call(…))`")
        return life


def _current_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _check_name(name: object, usage: str) -> None:
    if not isinstance(name, str | None):
        raise TypeError(f"write the decorator as {usage}")
