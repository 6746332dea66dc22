"""Events stay on disk until the kernel has acknowledged them."""

from __future__ import annotations

import asyncio
import itertools
import os
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

from ._errors import ErrorCode, RpcError, log
from ._journal import Journal
from ._link import Link, Message, check_size, encode, error_of
from .protocol import Published

MAX_BYTES = 64 << 20
MAX_IN_FLIGHT = 1024
MAX_BYTES_IN_FLIGHT = 4 << 20
SLACK_BYTES = 1 << 20
"""The file is rewritten when it is this much over twice what it must hold."""
ENVELOPE_BYTES = 128
"""Room for the request around an event."""


class Entry:
    __slots__ = ("id", "line", "publisher")

    def __init__(self, id: str, line: bytes, publisher: asyncio.Future[Published] | None) -> None:
        self.id, self.line, self.publisher = id, line, publisher


class Outbox:
    def __init__(self, path: Path) -> None:
        self._journal = Journal(path)
        left = self._journal.unacknowledged()
        self._journal.replace(left.values())
        self._waiting = deque(Entry(id, line, None) for id, line in left.items())
        self._in_flight: dict[Entry, None] = {}
        self._bytes, self._bytes_in_flight = sum(map(len, left.values())), 0
        self._done: list[str] = []
        self._link: Link | None = None
        self._closed = False
        self._loop = asyncio.get_running_loop()
        prefix = os.urandom(12).hex()
        self._ids = (f"{prefix}{number:08x}" for number in itertools.count())
        self.empty = asyncio.Event()
        if not left:
            self.empty.set()

    def publish(self, event: str, data: Any, event_id: str | None) -> asyncio.Future[Published]:
        if self._closed:
            raise RpcError(ErrorCode.UNAVAILABLE, "this module has stopped")
        id = next(self._ids) if event_id is None else event_id
        line = encode({"event_id": id, "event": event, "data": data})
        check_size(len(line) + ENVELOPE_BYTES)
        if self._bytes + len(line) > MAX_BYTES:
            message = "the outbox is full: 64 MiB of events wait for the kernel"
            raise RpcError(ErrorCode.OVER_LIMIT, message)
        self._journal.append(line + b"\n")
        publisher: asyncio.Future[Published] = self._loop.create_future()
        self._waiting.append(Entry(id, line, publisher))
        self._bytes += len(line)
        self.empty.clear()
        self._send()
        return publisher

    def attach(self, link: Link) -> None:
        """Sends over this link until it closes."""
        self._link = link
        self._send()

    def close(self) -> None:
        self._closed = True
        self._record(compact=True)
        self._journal.close()

    def _send(self) -> None:
        while (
            self._waiting
            and self._link
            and not self._link.closed.is_set()
            and len(self._in_flight) < MAX_IN_FLIGHT
            and self._bytes_in_flight < MAX_BYTES_IN_FLIGHT
        ):
            entry = self._waiting.popleft()
            self._in_flight[entry] = None
            self._bytes_in_flight += len(entry.line)
            self._link.request("event.publish", entry.line, partial(self._settle, entry))

    def _settle(self, entry: Entry, response: Message | None) -> None:
        if response is None:
            self._waiting.extendleft(reversed(self._in_flight))
            self._in_flight.clear()
            self._bytes_in_flight = 0
            return
        del self._in_flight[entry]
        self._bytes -= len(entry.line)
        self._bytes_in_flight -= len(entry.line)
        # One write for all that are answered together, and before their publishers go on.
        if not self._done:
            self._loop.call_soon(self._record)
        self._done.append(entry.id)
        error = error_of(response)
        if entry.publisher is None or entry.publisher.done():
            if error:
                log.error("the kernel refused the event %s: %s", entry.id, error)
        elif error:
            entry.publisher.set_exception(error)
        else:
            entry.publisher.set_result(response["result"])
        if not self._bytes:
            self.empty.set()
        self._send()

    def _record(self, compact: bool = False) -> None:
        done, self._done = self._done, []
        try:
            if compact or done and self._journal.size > 2 * self._bytes + SLACK_BYTES:
                self._journal.replace(entry.line for entry in (*self._in_flight, *self._waiting))
            else:
                self._journal.append(b"".join(b'{"done":%b}\n' % encode(id) for id in done))
        except OSError as error:
            log.error("cannot update the outbox, so events may be sent again: %s", error)
