import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { ErrorCode } from "../dist/index.js";
import { Outbox } from "../dist/outbox.js";
import { Flag } from "../dist/waiting.js";
import { chance, scratch } from "./scratch.js";

/** Answers each publish when the test says so. */
class HeldLink {
  closed = new Flag();
  held = [];

  constructor(outbox) {
    outbox.attach(this);
  }

  request(method, params, settle) {
    assert(method === "event.publish" && !this.closed.isSet);
    this.held.push({ id: JSON.parse(params).event_id, settle });
  }

  get ids() {
    return this.held.map(({ id }) => id);
  }

  answer(index = 0, response = { result: {} }) {
    const [{ id, settle }] = this.held.splice(index, 1);
    settle(response);
    return id;
  }

  close() {
    this.closed.set();
    for (const { settle } of this.held) settle();
  }
}

const fileFor = (t) => `${scratch(t)}/outbox.jsonl`;
const replayed = (file) => new HeldLink(new Outbox(file)).ids;

test("a torn line is ignored and spoils no later one", (t) => {
  const file = fileFor(t);
  const whole = ["a", "b"].map((id) => JSON.stringify({ event_id: id, event: "e", data: 1 }));
  writeFileSync(file, [...whole, '{"done":"a"}', '{"event_id":"to'].join("\n"));
  void new Outbox(file).publish("e", null, "c");
  assert.deepEqual(replayed(file), ["b", "c"]);
});

test("the file stays small under steady load and keeps what waits", async (t) => {
  const file = fileFor(t);
  const outbox = new Outbox(file);
  const link = new HeldLink(outbox);
  void outbox.publish("e", null, "slow");
  const sizes = [];
  while (sizes.length < 500) {
    const published = outbox.publish("e", "x".repeat(10_000));
    link.answer(1);
    await published;
    sizes.push(statSync(file).size);
  }
  assert(Math.max(...sizes) < 1.1 * 2 ** 20);
  assert.equal(sizes.filter((size, index) => size < sizes[index - 1]).length, 4);
  assert.deepEqual(replayed(file), ["slow"]);
});

test("publishing fails over a limit and works again below it", async (t) => {
  const outbox = new Outbox(fileFor(t));
  await assert.rejects(outbox.publish("e", "é".repeat(8 << 20)), /16 MiB/);
  const large = "x".repeat(13 << 20);
  for (const id of "abcd") void outbox.publish("e", large, id);
  await assert.rejects(outbox.publish("e", large), { code: ErrorCode.OVER_LIMIT });
  const link = new HeldLink(outbox);
  link.answer();
  void outbox.publish("e", large, "e");
  assert.deepEqual([link.answer(), link.answer(), link.answer(), ...link.ids], [..."bcde"]);
});

test("at most 1024 are in flight", (t) => {
  const outbox = new Outbox(fileFor(t));
  const link = new HeldLink(outbox);
  const ids = Array.from({ length: 1030 }, (_, id) => `${id}`);
  for (const id of ids) void outbox.publish("e", null, id);
  link.answer();
  assert.deepEqual(link.ids, ids.slice(1, 1025));
});

test("a refusal removes the event", async (t) => {
  const file = fileFor(t);
  const outbox = new Outbox(file);
  const refused = outbox.publish("e");
  new HeldLink(outbox).answer(0, { error: { code: ErrorCode.UNAVAILABLE, message: "no" } });
  await assert.rejects(refused, { message: "no" });
  assert.deepEqual(replayed(file), []);
});

test("exactly the unacknowledged are sent again, in order", async (t) => {
  const [file, below] = [fileFor(t), chance(5)];
  const unacknowledged = new Set();
  let outbox = new Outbox(file);
  let link = new HeldLink(outbox);
  for (let step = 0; step < 2000; step++) {
    const roll = below(100);
    if (roll < 46) {
      const id = `${step} "é"\n\u2028`;
      unacknowledged.add(id);
      void outbox.publish("e", step, id);
    } else if (roll < 90 && link.held.length > 0) {
      await unacknowledged.delete(link.answer(below(link.held.length)));
    } else {
      link.close();
      if (roll > 96) outbox = new Outbox(file);
      link = new HeldLink(outbox);
    }
    assert.deepEqual(link.ids, [...unacknowledged]);
    assert.equal(outbox.empty.isSet, unacknowledged.size === 0);
  }
});
