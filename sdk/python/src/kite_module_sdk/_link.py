"""One JSON-RPC connection: the calls that await answers, and those that are being answered."""

from __future__ import annotations

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from typing import Any

from ._errors import ErrorCode, RpcError, log
from ._socket import Socket
from .protocol import Caller, Credentials, Delivery

MAX_FRAME_BYTES = 16 << 20
GRACE_SECONDS = 0.25

Message = dict[str, Any]

_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def encode(value: Any) -> bytes:
    # A lone surrogate would make the kernel refuse the whole frame.
    return _encoder.encode(value).encode(errors="replace")


def check_size(size: int) -> None:
    if size > MAX_FRAME_BYTES:
        message = f"a message of {size} bytes is over the limit of 16 MiB"
        raise RpcError(ErrorCode.OVER_LIMIT, message)


def error_of(response: Message) -> RpcError | None:
    error = response.get("error")
    return RpcError(error["code"], error["message"], error.get("data")) if error else None


class Link:
    """When it closes, its calls fail and its handlers are cancelled."""

    def __init__(
        self,
        credentials: Credentials,
        answer: Callable[[str, Any, Caller], Awaitable[Any]],
        hear: Callable[[Delivery, int], None],
    ) -> None:
        self._answer, self._hear = answer, hear
        self._socket = Socket(credentials, self._receive, self._end)
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count(1)
        self._calls: dict[int, Callable[[Message | None], None]] = {}
        self._handlers: dict[object, asyncio.Task[None]] = {}
        self.closed = asyncio.Event()

    async def open(self) -> None:
        await self._socket.open()

    def close(self) -> None:
        self._socket.close()
        self._end()

    async def call(self, method: str, params: Any, timeout_ms: int | None = None) -> Any:
        body = encode(params)
        await self._room()
        answer: asyncio.Future[Message | None] = self._loop.create_future()

        def settle(response: Message | None) -> None:
            if not answer.done():
                answer.set_result(response)

        id = self.request(method, body, settle, timeout_ms)
        try:
            # The kernel times calls to modules, and names the one that is late, but not its own.
            seconds = None if timeout_ms is None else timeout_ms / 1000 + GRACE_SECONDS
            response = await asyncio.wait_for(answer, seconds)
        except asyncio.TimeoutError:
            message = f"`{method}` did not answer within {timeout_ms} ms"
            raise RpcError(ErrorCode.TIMEOUT, message) from None
        finally:
            if self._calls.pop(id, None):
                self._socket.send(
                    b'{"jsonrpc":"2.0","method":"rpc.cancel","params":{"id":%d}}' % id
                )
        if response is None:
            raise RpcError(ErrorCode.UNAVAILABLE, "the connection closed before the answer came")
        if error := error_of(response):
            raise error
        return response.get("result")

    def request(
        self,
        method: str,
        params: bytes,
        settle: Callable[[Message | None], None],
        timeout_ms: int | None = None,
    ) -> int:
        """Sends at once. `settle` gets the response, or `None` if the link closes first."""
        if self.closed.is_set():
            raise RpcError(ErrorCode.UNAVAILABLE, "not connected to the kernel")
        id = next(self._ids)
        timeout = b"" if timeout_ms is None else b',"timeout_ms":%d' % max(timeout_ms, 0)
        parts = id, encode(method), params, timeout
        self._send(b'{"jsonrpc":"2.0","id":%d,"method":%b,"params":%b%b}' % parts)
        self._calls[id] = settle
        return id

    async def idle(self) -> None:
        """Waits until no call is being answered."""
        while self._handlers:
            await asyncio.wait(self._handlers.values())

    async def _room(self) -> None:
        while not self._socket.has_room.is_set():
            await self._socket.has_room.wait()

    def _send(self, frame: bytes) -> None:
        check_size(len(frame))
        self._socket.send(frame)

    def _receive(self, text: bytes) -> None:
        try:
            message = json.loads(text.decode())
        except (ValueError, RecursionError) as error:
            log.error("skipped a message that Python cannot read: %s", error)
            return
        method = message.get("method")
        if method is None:
            if settle := self._calls.pop(message["id"], None):
                settle(message)
        # Whatever another module sends has a caller, so it cannot pass for an event.
        elif "caller" in message:
            key = message.get("id", object())
            self._handlers[key] = self._loop.create_task(self._handle(key, message))
        elif method == "event":
            self._hear(message["params"], len(text))
        elif method == "rpc.cancel" and (task := self._handlers.pop(message["params"]["id"], None)):
            task.cancel()

    async def _handle(self, key: object, request: Message) -> None:
        params = request.get("params")
        outcome: Message
        try:
            answer = self._answer(
                request["method"], {} if params is None else params, request["caller"]
            )
            outcome = {"result": await answer}
        except RpcError as error:
            outcome = _failure(error)
        except asyncio.CancelledError:
            outcome = _failure(RpcError(ErrorCode.FAILED, "the handler was cancelled"))
        await self._room()
        if self._handlers.pop(key, None) and "id" in request:
            self._respond(request, outcome)

    def _respond(self, request: Message, outcome: Message) -> None:
        try:
            self._send(encode({"jsonrpc": "2.0", "id": request["id"], **outcome}))
        except RpcError as error:
            self._respond(request, _failure(error))
        except (TypeError, ValueError, RecursionError) as error:
            message = f"the result of `{request['method']}` is not JSON: {error}"
            self._respond(request, _failure(RpcError(ErrorCode.FAILED, message)))

    def _end(self) -> None:
        self.closed.set()
        calls, handlers, self._calls, self._handlers = self._calls, self._handlers, {}, {}
        for settle in calls.values():
            settle(None)
        for task in handlers.values():
            task.cancel()


def _failure(error: RpcError) -> Message:
    data = {} if error.data is None else {"data": error.data}
    return {"error": {"code": error.code, "message": error.message, **data}}
