"""`GET /health` on loopback, and nothing else."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from http import HTTPStatus

from ._link import encode

REQUEST_SECONDS = 10


async def serve_health(status: Callable[[], Awaitable[dict[str, str]]]) -> asyncio.Server:
    async def respond(head: bytes) -> bytes:
        method, _, target = head.partition(b" ")
        code, body = HTTPStatus.NOT_FOUND, b""
        if method == b"GET" and target.startswith((b"/health ", b"/health?")):
            health = await status()
            code = HTTPStatus.OK if health["status"] == "ok" else HTTPStatus.SERVICE_UNAVAILABLE
            body = encode(health)
        return (
            f"HTTP/1.1 {code.value} {code.phrase}\r\ncontent-type: application/json\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
        ).encode() + body

    async def visit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Before Python 3.12, asyncio logs a trace for a visit that is cancelled at the exit.
        unfinished = asyncio.TimeoutError, asyncio.LimitOverrunError, asyncio.CancelledError
        with closing(writer), suppress(OSError, EOFError, *unfinished):
            head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), REQUEST_SECONDS)
            writer.write(await respond(head))

    try:
        return await asyncio.start_server(
            visit, "127.0.0.1", int(os.environ["KITE_PREFERRED_PORT"])
        )
    except (KeyError, ValueError, OverflowError, OSError):
        return await asyncio.start_server(visit, "127.0.0.1", 0)
