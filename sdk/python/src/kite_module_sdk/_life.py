"""A module's life: boot, connect, register, reconnect, stop."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from . import _boot
from ._callbacks import Callback
from ._channel import Channel
from ._errors import Blame, ErrorCode, RpcError, log
from ._events import Events
from ._health import serve_health
from ._link import Link
from ._outbox import Outbox
from ._router import Router
from ._settings import Settings
from .protocol import Credentials, Delivery, Layout, Registration

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 5.0
HEALTH_SECONDS = 5
LAST_CALLS_SECONDS = 3
"""Within the time that the launcher gives a module to stop."""
STOP_CALLBACKS_SECONDS = 5
"""A launcher that is gone cannot end a module that hangs."""


@dataclass
class Parts:
    """All that the author and the folder have declared."""

    layout: Layout
    blame: Blame
    router: Router
    settings: Settings
    events: Events = field(default_factory=Events)
    channels: dict[str, Channel] = field(default_factory=dict)
    background: list[Callback] = field(default_factory=list)
    on_stop: list[Callback] = field(default_factory=list)
    health_checks: list[Callback] = field(default_factory=list)


class Life:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self.loop = asyncio.get_running_loop()
        self.outbox = Outbox(_boot.data_dir() / "outbox.jsonl")
        self.credentials: Credentials | None = None
        self.link: Link | None = None
        self._renewed, self._ready, self._stopping = (asyncio.Event() for _ in range(3))
        self._failure: str | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._base_url = ""

    async def serve(self) -> None:
        for kind in signal.SIGTERM, signal.SIGINT:
            self.loop.add_signal_handler(kind, self._stopping.set)
        _boot.follow_credentials(self._renew, self._stopping.set)
        with closing(self.outbox), closing(await serve_health(self.health)) as server:
            self._base_url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            connection = asyncio.create_task(self._vital("the connection", self._stay_connected))
            try:
                await self._stopping.wait()
                if not self.credentials:
                    raise _boot.not_launched("stdin ended before the boot line")
                await self._stop()
            finally:
                for task in connection, *self._tasks:
                    task.cancel()
                await asyncio.wait([connection])
        if self._failure:
            raise SystemExit(self._failure)

    async def health(self, *_: Any) -> dict[str, str]:
        healthy = self.link is not None
        try:
            for check in self._parts.health_checks:
                healthy = healthy and await asyncio.wait_for(check(), HEALTH_SECONDS) is not False
        except Exception as error:
            self._parts.blame("the health check", error)
            healthy = False
        return {"status": "ok" if healthy else "unavailable"}

    def _renew(self, credentials: Credentials) -> None:
        self.credentials = credentials
        self._renewed.set()

    def _fail(self, message: str) -> None:
        self._failure = self._failure or message
        self._stopping.set()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _vital(self, what: str, work: Callable[[], Awaitable[Any]]) -> None:
        """If it fails the module exits, so that the launcher starts it again."""
        try:
            await work()
        except Exception as error:
            self._fail(f"{what} failed: {self._parts.blame(what, error)}")

    async def _stay_connected(self) -> None:
        await self._renewed.wait()
        pause = FIRST_PAUSE_SECONDS
        while self.credentials and not self._stopping.is_set():
            self._renewed.clear()
            link = Link(self.credentials, self._parts.router.answer, self._hear)
            try:
                await self._join(link, self.credentials["module_id"])
                pause = FIRST_PAUSE_SECONDS
                await link.closed.wait()
                log.warning("lost the kernel; reconnecting")
            except (OSError, RpcError) as error:
                if isinstance(error, RpcError) and error.code != ErrorCode.UNAVAILABLE:
                    return self._fail(f"the kernel refused this module: {error}")
                log.debug("cannot join the kernel: %s", error)
            finally:
                self.link = None
                link.close()
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._renewed.wait(), pause)
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)

    async def _join(self, link: Link, id: str) -> None:
        parts = self._parts
        await link.open()
        parts.events.reconnected()
        known = parts.settings.values
        if parts.layout["settings"] is not None:
            parts.settings.values = await link.call("launcher.load_settings", {})
        changed = known not in (None, parts.settings.values)
        patterns = ["module.shutdown", *(listener.pattern for listener in parts.events.listeners)]
        # Events and calls come from here on, and their handlers must find the link.
        self.link = link
        await link.call("event.subscribe", {"events": patterns})
        if self._stopping.is_set():
            return
        must_replay = not self.outbox.empty.is_set()
        await link.call("registry.register", self._registration(id, patterns))
        await link.call("event.publish", {"event": "module.ready", "data": {"module_id": id}})
        if changed:
            self._spawn(parts.settings.announce())
        if not self._ready.is_set() and not self._stopping.is_set():
            self._ready.set()
            for work in parts.background:
                self._spawn(self._vital("background work", work))
        if must_replay:
            # Their subscribers may be on their way back too.
            with suppress(RpcError):
                await link.call("launcher.settle", {})
        self.outbox.attach(link)

    def _registration(self, id: str, patterns: list[str]) -> Registration:
        layout, router = self._parts.layout, self._parts.router
        return {
            "module_id": id,
            "module_type": layout["module_type"],
            "name": layout["name"],
            "version": layout["version"],
            "graceful_shutdown": True,
            "base_url": self._base_url,
            "channels": list(self._parts.channels),
            "tools": {**router.tools, "rpc": router.rpc},
            "hooks": router.hooks,
            "events_subscribe": {pattern: {} for pattern in patterns},
        }

    def _hear(self, event: Delivery, size: int) -> None:
        if event["event"] == "module.shutdown" and event["source"] == "launcher":
            id = self.credentials and self.credentials["module_id"]
            if event["data"]["module_id"] == id:
                self._stopping.set()
        self._parts.events.deliver(event, size)

    async def _stop(self) -> None:
        if link := self.link:
            finishing = asyncio.create_task(self._finish(link))
            waits = finishing, asyncio.create_task(link.closed.wait())
            await asyncio.wait(waits, timeout=LAST_CALLS_SECONDS, return_when="FIRST_COMPLETED")
            for wait in waits:
                wait.cancel()
        self._cancel_background()
        try:
            await asyncio.wait_for(self._run_stop_callbacks(), STOP_CALLBACKS_SECONDS)
        except asyncio.TimeoutError:
            log.error("gave up on a clean stop after %d seconds", STOP_CALLBACKS_SECONDS)

    async def _finish(self, link: Link) -> None:
        """Takes no new work, and answers what it has: a send that was cut off is made again."""
        with suppress(RpcError):
            await link.call("registry.deregister", {})
            await link.idle()
            self._cancel_background()
            await self.outbox.empty.wait()
            # Once this is answered, the kernel has read all that went before it.
            await link.call("registry.deregister", {})

    def _cancel_background(self) -> None:
        # Only once: a second cancellation would cut its clean-up short.
        if self._ready.is_set():
            self._ready.clear()
            for task in self._tasks:
                task.cancel()

    async def _run_stop_callbacks(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks)
        for callback in self._parts.on_stop:
            await self._parts.blame.logging("on_stop", callback())
