"""Hands each event to the listeners whose patterns match it."""

from __future__ import annotations

import asyncio
import re
from collections import deque

from ._callbacks import Callback
from ._errors import Blame, log
from .protocol import Delivery

REMEMBERED = 4096
MAX_QUEUED_BYTES = 64 << 20


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """`*` is one segment and `>` the rest; a last `*` also takes the rest."""
    segments = pattern.split(".")
    rest = [".+"] if segments[-1] in ("*", ">") else []
    fixed = segments[:-1] if rest else segments
    if not all(re.fullmatch(r"\*|[^*>]+", segment) for segment in fixed):
        raise ValueError(
            f"`{pattern}` is no pattern: write it as a.b.c, where `*` stands for a whole segment,"
            " and `>` only for the last ones"
        )
    words = ["[^.]+" if segment == "*" else re.escape(segment) for segment in fixed]
    return re.compile(r"\.".join(words + rest), re.DOTALL)


class Listener:
    """Has a queue of its own, so that it holds up neither the link nor other listeners."""

    def __init__(self, pattern: str, hear: Callback, blame: Blame) -> None:
        self.pattern = pattern
        self.matches = compile_pattern(pattern).fullmatch
        self._name = f"the listener for `{pattern}`"
        self._hear, self._blame = hear, blame
        self._queue: deque[tuple[Delivery, int]] = deque()
        self._bytes = self._dropped = 0
        self._task: asyncio.Task[None] | None = None

    def push(self, event: Delivery, size: int) -> None:
        if self._bytes + size > MAX_QUEUED_BYTES:
            if not self._dropped:
                log.error("%s is too far behind; dropping events", self._name)
            self._dropped += 1
            return
        self._queue.append((event, size))
        self._bytes += size
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        while self._queue:
            event, size = self._queue.popleft()
            self._bytes -= size
            await self._blame.logging(self._name, self._hear(event))
        if self._dropped:
            log.error("%s missed %d events", self._name, self._dropped)
            self._dropped = 0


class Events:
    def __init__(self) -> None:
        self.listeners: list[Listener] = []
        self._heard: deque[tuple[str, str]] = deque(maxlen=REMEMBERED)
        self._heard_before: set[tuple[str, str]] = set()

    def reconnected(self) -> None:
        """A new kernel does not know which events the last one delivered."""
        self._heard_before = set(self._heard)

    def deliver(self, event: Delivery, size: int) -> None:
        key = event["source"], event["event_id"]
        if key in self._heard_before:
            return
        self._heard.append(key)
        for listener in self.listeners:
            if listener.matches(event["event"]):
                listener.push(event, size)
