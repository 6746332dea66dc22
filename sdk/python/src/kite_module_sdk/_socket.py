"""The WebSocket to the kernel. It is plain TCP on loopback, so no proxy setting can touch it.

It drives the I/O-free half of `websockets`, so that many frames share one system call.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import cast
from urllib.parse import urlencode

from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.uri import parse_uri

from ._errors import log
from .protocol import Credentials

CONGESTED_BYTES = 4 << 20
BATCH_BYTES = 64 << 10


class Socket(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(
        self,
        credentials: Credentials,
        on_text: Callable[[bytes], None],
        on_close: Callable[[], None],
    ) -> None:
        self._port = credentials["kernel_port"]
        query = urlencode({"token": credentials["token"], "id": credentials["module_id"]})
        address = parse_uri(f"ws://127.0.0.1:{self._port}/ws?{query}")
        # An event can outgrow the frame limit by the members that the kernel adds.
        self._protocol = ClientProtocol(address, max_size=None)
        # Its debug lines hold the token, and every frame.
        self._protocol.debug = False
        self._on_text, self._on_close = on_text, on_close
        self._loop = asyncio.get_running_loop()
        self._answered = asyncio.Event()
        self._batched_bytes = 0
        self.has_room = asyncio.Event()
        self.has_room.set()

    @property
    def is_open(self) -> bool:
        return self._protocol.state is State.OPEN and not self._transport.is_closing()

    async def open(self) -> None:
        await self._loop.create_connection(lambda: self, "127.0.0.1", self._port)
        await self._answered.wait()
        if not self.is_open:
            raise ConnectionError(self._protocol.handshake_exc)

    def send(self, text: bytes) -> None:
        """Queues a frame for this turn of the loop. On a closed socket it is dropped."""
        if not self.is_open:
            return
        self._protocol.send_text(text)
        if not self._batched_bytes:
            self._loop.call_soon(self._flush)
        self._batched_bytes += len(text)
        if self._batched_bytes > BATCH_BYTES:
            self._flush()

    def close(self) -> None:
        if hasattr(self, "_transport"):
            self._flush()
            self._transport.abort()

    def _flush(self) -> None:
        self._batched_bytes = 0
        data = b"".join(self._protocol.data_to_send())
        if data and not self._transport.is_closing():
            self._transport.write(data)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(CONGESTED_BYTES)
        self._protocol.send_request(self._protocol.connect())
        self._flush()

    def data_received(self, data: bytes) -> None:
        self._protocol.receive_data(data)
        for event in self._protocol.events_received():
            if not isinstance(event, Frame):
                self._answered.set()
            elif event.opcode is Opcode.TEXT:
                # The kernel never splits a message.
                self._on_text(bytes(event.data))
        if self._protocol.close_expected() or self._protocol.handshake_exc:
            if close := self._protocol.close_rcvd:
                log.warning("the kernel closed the connection: %s", close.reason)
            self.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._answered.set()
        self.has_room.set()
        self._on_close()

    def pause_writing(self) -> None:
        self.has_room.clear()

    def resume_writing(self) -> None:
        self.has_room.set()
