import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { compilePattern, Events, Listener } from "../dist/events.js";
import { chance } from "./scratch.js";

/** The rule, spelt out on lists of segments. */
function matches([first, ...rest], [segment, ...segments]) {
  if (!first || !segment) return !first && !segment;
  if (rest.length === 0 && (first === "*" || first === ">")) return true;
  return (first === "*" || first === segment) && matches(rest, segments);
}

test("patterns match by the rule", () => {
  const [below, words] = [chance(5), ["a", "b", "ab", "a+", "(", "é\n"]];
  const pick = (from, length) => Array.from({ length }, () => from[below(from.length)]);
  const outcomes = new Set();
  for (let round = 0; round < 5000; round++) {
    const pattern = [...pick([...words, "*", "*"], below(3)), ...pick([...words, "*", ">"], 1)];
    const name = pick(words, 1 + below(4));
    const found = compilePattern(pattern.join(".")).test(name.join("."));
    assert.equal(found, matches(pattern, name), `${pattern} on ${name}`);
    outcomes.add(found);
  }
  assert.equal(outcomes.size, 2);
});

test("a pattern that the kernel would refuse is refused at once", () => {
  for (const pattern of ["", "a..b", "a.", "a*", ">.a", "a.>b"]) {
    assert.throws(() => compilePattern(pattern), /write it as/);
  }
});

function listening() {
  const [events, heard] = [new Events(), []];
  events.listeners.push(new Listener(">", (event) => heard.push(event.event_id)));
  const deliver = (id, bytes = 1, source = "m") =>
    events.deliver({ source, event_id: id, event: "e" }, bytes);
  return { events, heard, deliver };
}

test("a full queue drops the newest and says how many", async (t) => {
  const log = t.mock.method(console, "error", () => {});
  const { heard, deliver } = listening();
  for (const id of "abcdefgh") deliver(id, 16 << 20);
  await nextTurn();
  deliver("later");
  assert.deepEqual(heard, [..."abcde", "later"]);
  assert.match(log.mock.calls.at(-1).arguments[0], /missed 3 events/);
});

test("only the last 4096 from before a reconnect count as repeats", async () => {
  const { events, heard, deliver } = listening();
  for (let id = 0; id <= 4096; id++) deliver(id);
  events.reconnected();
  for (const id of [0, 1, 4096, "new", "new"]) deliver(id);
  deliver(2, 1, "other");
  await nextTurn();
  assert.deepEqual(heard.slice(4097), [0, "new", "new", 2]);
});
