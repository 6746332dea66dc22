import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from kite_module_sdk import ErrorCode, RpcError
from kite_module_sdk._link import Link
from websockets.asyncio.server import serve

MEBIBYTE = "x" * 2**20


@asynccontextmanager
async def linked(answer=None, hear=None):
    """A link, and the other end of it, which reads only when the test does."""
    ends = asyncio.Queue()

    async def accept(end):
        await ends.put(end)
        await end.wait_closed()

    async with serve(accept, "127.0.0.1", 0, max_size=None, max_queue=1, close_timeout=0) as server:
        port = server.sockets[0].getsockname()[1]
        link = Link({"token": "t", "module_id": "m", "kernel_port": port}, answer, hear)
        await link.open()
        try:
            yield link, await ends.get()
        finally:
            link.close()


async def test_calls_wait_while_the_kernel_does_not_read_and_then_go_in_order():
    async with linked() as (link, kernel):
        calls = [asyncio.create_task(link.call("m", [n, MEBIBYTE])) for n in range(32)]
        await asyncio.sleep(0)
        assert 4 << 20 < link._socket._transport.get_write_buffer_size() < 6 << 20
        for n in range(32):
            request = json.loads(await kernel.recv())
            assert request["params"][0] == n
            await kernel.send(json.dumps({"id": request["id"], "result": n}))
        assert await asyncio.gather(*calls) == list(range(32))


async def test_calls_that_wait_for_room_fail_when_the_link_does():
    async with linked() as (link, kernel):
        calls = [asyncio.create_task(link.call("m", MEBIBYTE)) for _ in range(32)]
        await asyncio.sleep(0)
        kernel.transport.abort()
        errors = await asyncio.gather(*calls, return_exceptions=True)
        assert {error.code for error in errors} == {ErrorCode.UNAVAILABLE}


async def test_a_call_that_the_kernel_does_not_time_is_withdrawn_when_it_is_late():
    async with linked() as (link, kernel):
        with pytest.raises(RpcError) as late:
            await link.call("tool.call", {}, timeout_ms=1)
        request, cancel = [json.loads(await kernel.recv()) for _ in range(2)]
        assert late.value.code == ErrorCode.TIMEOUT
        assert (cancel["method"], cancel["params"]) == ("rpc.cancel", {"id": request["id"]})


async def test_a_routed_call_named_event_is_no_event():
    async def answer(method, params, caller):
        return method

    heard = []
    async with linked(answer, lambda *event: heard.append(event)) as (_, kernel):
        await kernel.send(json.dumps({"id": 1, "method": "event", "caller": {"kind": "module"}}))
        assert json.loads(await kernel.recv())["result"] == "event"
    assert not heard
