import assert from "node:assert/strict";
import { on, once } from "node:events";
import { test } from "node:test";
import { WebSocketServer } from "ws";
import { ErrorCode } from "../dist/index.js";
import { Link } from "../dist/link.js";

const MEBIBYTE = "x".repeat(2 ** 20);
const NUMBERS = Array.from({ length: 32 }, (_, n) => n);

/** A link, and the other end of it. */
async function linked(t, dispatch) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const link = new Link(
    { token: "t", module_id: "m", kernel_port: server.address().port },
    dispatch,
  );
  const [[kernel]] = await Promise.all([once(server, "connection"), link.open()]);
  t.after(() => (link.close(), server.close()));
  const messages = on(kernel, "message");
  return { link, kernel, read: async () => JSON.parse((await messages.next()).value[0]) };
}

test("calls wait while the kernel has not read, and then go in order", async (t) => {
  const { link, kernel, read } = await linked(t);
  const sent = t.mock.method(link, "request");
  const calls = NUMBERS.map((n) => link.call("m", [n, MEBIBYTE]));
  assert.equal(sent.mock.callCount(), 4);
  for (const n of NUMBERS) {
    const { id, params } = await read();
    assert.equal(params[0], n);
    kernel.send(JSON.stringify({ id, result: n }));
  }
  assert.deepEqual(await Promise.all(calls), NUMBERS);
});

test("calls that wait for room fail when the link does", async (t) => {
  const { link, kernel } = await linked(t);
  const calls = NUMBERS.map(() => link.call("m", MEBIBYTE));
  kernel.terminate();
  await Promise.all(calls.map((call) => assert.rejects(call, { code: ErrorCode.UNAVAILABLE })));
});

test("a call that the kernel does not time is withdrawn when it is late", async (t) => {
  const { link, read } = await linked(t);
  await assert.rejects(link.call("tool.call", {}, { timeoutMs: 1 }), { code: ErrorCode.TIMEOUT });
  const [{ id }, { method, params }] = [await read(), await read()];
  assert.deepEqual([method, params], ["rpc.cancel", { id }]);
});

test("a routed call named event is no event", async (t) => {
  const { kernel, read } = await linked(t, { answer: async (method) => method, hear: assert.fail });
  kernel.send(JSON.stringify({ id: 1, method: "event", caller: { kind: "module" } }));
  assert.equal((await read()).result, "event");
});
