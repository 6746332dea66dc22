import asyncio
import random

import pytest
from kite_module_sdk._errors import Blame
from kite_module_sdk._events import Events, Listener, compile_pattern


def matches(pattern, name):
    """The rule, spelt out on lists of segments."""
    if not pattern or not name:
        return not pattern and not name
    if pattern in (["*"], [">"]):
        return True
    return pattern[0] in ("*", name[0]) and matches(pattern[1:], name[1:])


def test_patterns_match_by_the_rule():
    chance, words = random.Random(5), ["a", "b", "ab", "a+", "(", "é\n"]
    outcomes = set()
    for _ in range(5000):
        pattern = chance.choices([*words, "*", "*"], k=chance.randrange(3))
        pattern.append(chance.choice([*words, "*", ">"]))
        name = chance.choices(words, k=chance.randint(1, 4))
        found = bool(compile_pattern(".".join(pattern)).fullmatch(".".join(name)))
        assert found == matches(pattern, name), (pattern, name)
        outcomes.add(found)
    assert outcomes == {True, False}


@pytest.mark.parametrize("pattern", ["", "a..b", "a.", "a*", ">.a", "a.>b"])
def test_a_pattern_that_the_kernel_would_refuse_is_refused_at_once(pattern):
    with pytest.raises(ValueError, match="write it as"):
        compile_pattern(pattern)


def listening(folder):
    events, heard = Events(), asyncio.Queue()
    events.listeners.append(Listener(">", lambda it: heard.put(it["event_id"]), Blame(folder)))

    def deliver(id, size=1, source="m"):
        events.deliver({"source": source, "event_id": id, "event": "e"}, size)

    return events, deliver, heard


async def test_a_full_queue_drops_the_newest_and_says_how_many(tmp_path, caplog):
    _, deliver, heard = listening(tmp_path)
    for id in range(7):
        deliver(id, 16 << 20)
    assert [await heard.get() for _ in range(4)] == [0, 1, 2, 3]
    deliver("later")
    assert await heard.get() == "later"
    assert "missed 3 events" in caplog.text


async def test_only_the_last_4096_from_before_a_reconnect_count_as_repeats(tmp_path):
    events, deliver, heard = listening(tmp_path)
    for id in range(4097):
        deliver(id)
    events.reconnected()
    for id in 0, 1, 4096, "new", "new":
        deliver(id)
    deliver(2, source="other")
    assert [await heard.get() for _ in range(4101)][4097:] == [0, "new", "new", 2]
