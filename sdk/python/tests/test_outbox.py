import asyncio
import json
import random
from itertools import pairwise

import pytest
from kite_module_sdk import ErrorCode, RpcError
from kite_module_sdk._outbox import Outbox


class HeldLink:
    """Answers each publish when the test says so."""

    def __init__(self, outbox):
        self.closed = asyncio.Event()
        self.held = []
        outbox.attach(self)

    def request(self, method, params, settle):
        assert method == "event.publish" and not self.closed.is_set()
        self.held.append((json.loads(params)["event_id"], settle))

    def ids(self):
        return [id for id, _ in self.held]

    def answer(self, index=0, response=None):
        id, settle = self.held.pop(index)
        settle(response or {"result": {}})
        return id

    def close(self):
        self.closed.set()
        for _, settle in self.held:
            settle(None)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "outbox.jsonl"


async def test_a_torn_line_is_ignored_and_spoils_no_later_one(file):
    whole = [json.dumps({"event_id": id, "event": "e", "data": 1}) for id in "ab"]
    file.write_bytes("\n".join([*whole, '{"done":"a"}', '{"event_id":"é']).encode()[:-1])
    Outbox(file).publish("e", None, "c")
    assert HeldLink(Outbox(file)).ids() == ["b", "c"]


async def test_the_file_stays_small_under_steady_load_and_keeps_what_waits(file):
    outbox = Outbox(file)
    link = HeldLink(outbox)
    outbox.publish("e", None, "slow")
    sizes = []
    for _ in range(500):
        published = outbox.publish("e", "x" * 10_000, None)
        asyncio.get_running_loop().call_soon(link.answer, 1)
        await published
        sizes.append(file.stat().st_size)
    assert max(sizes) < 1.1 * 2**20
    assert sum(after < before for before, after in pairwise(sizes)) == 4
    assert HeldLink(Outbox(file)).ids() == ["slow"]


async def test_publishing_fails_over_a_limit_and_works_again_below_it(file):
    outbox = Outbox(file)
    with pytest.raises(RpcError, match="16 MiB"):
        outbox.publish("e", "é" * (8 << 20), None)
    assert file.stat().st_size == 0
    large = "x" * (13 << 20)
    for _ in range(4):
        outbox.publish("e", large, None)
    with pytest.raises(RpcError, match="64 MiB") as full:
        outbox.publish("e", large, None)
    assert full.value.code == ErrorCode.OVER_LIMIT
    HeldLink(outbox).answer()
    outbox.publish("e", large, None)
    file.unlink()


async def test_at_most_1024_are_in_flight(file):
    outbox = Outbox(file)
    link = HeldLink(outbox)
    for id in range(1030):
        outbox.publish("e", None, str(id))
    link.answer()
    assert link.ids() == [str(id) for id in range(1, 1025)]


async def test_a_refusal_removes_the_event_and_a_cancelled_wait_does_not(file):
    outbox = Outbox(file)
    link = HeldLink(outbox)
    refused = outbox.publish("e", None, "refused")
    outbox.publish("e", None, "abandoned").cancel()
    refusal = {"error": {"code": ErrorCode.UNAVAILABLE, "message": "no"}}
    asyncio.get_running_loop().call_soon(link.answer, 0, refusal)
    with pytest.raises(RpcError, match="no"):
        await refused
    assert HeldLink(Outbox(file)).ids() == ["abandoned"]


@pytest.mark.parametrize("seed", range(10))
async def test_exactly_the_unacknowledged_are_sent_again_in_order(file, seed):
    chance = random.Random(seed)
    outbox, unacknowledged = Outbox(file), []
    link = HeldLink(outbox)
    for step in range(300):
        roll = chance.random()
        if roll < 0.5:
            unacknowledged.append(f'{step} "é"\n\u2028')
            outbox.publish("e", step, unacknowledged[-1])
        elif roll < 0.9 and link.held:
            unacknowledged.remove(link.answer(chance.randrange(len(link.held))))
            await asyncio.sleep(0)
        else:
            link.close()
            outbox = Outbox(file) if roll > 0.95 else outbox
            link = HeldLink(outbox)
        assert link.ids() == unacknowledged
        assert outbox.empty.is_set() == (not unacknowledged)
