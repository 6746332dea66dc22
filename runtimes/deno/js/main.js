// Sets up the globals, and calls handlers. A handler can tamper with all of this, and gains
// nothing: the checks are made in another process.

import { core } from "ext:core/mod.js";
import { AbortController, AbortSignal } from "ext:kite/abort.js";
import { ask } from "ext:kite/ask.js";
import { console, renewLogAllowance } from "ext:kite/console.js";
import { Deno } from "ext:kite/deno.js";
import { fetch, Headers, Response } from "ext:kite/fetch.js";
import { atob, btoa, crypto, TextDecoder, TextEncoder } from "ext:kite/text.js";
import { clearAllTimers, timers } from "ext:kite/timers.js";
import { URL, URLSearchParams } from "ext:kite/url.js";

const FORBIDDEN = -32003;

class RpcError extends Error {
  name = "RpcError";

  constructor(code, message, data) {
    if (!Number.isInteger(code)) throw new TypeError("write `new RpcError(-32004, message)`");
    super(message);
    Object.assign(this, { code, data });
  }
}

const steps = {
  check(verdict) {
    if (verdict === undefined || verdict === null || verdict === true) return "null";
    const isReason = typeof verdict === "string" && verdict !== "";
    throw new RpcError(FORBIDDEN, isReason ? verdict : "the tool's check_permission refused this call");
  },
  run: (result) => JSON.stringify(result) ?? "null",
};

/** Gives an `Outcome` as JSON. What else is thrown goes to Rust, which finds its place. */
async function invoke(step, handler, call) {
  if (typeof handler !== "function") throw new TypeError("`check_permission` must be a function");
  const { input, context, module } = JSON.parse(call);
  if (context) context.module = { ...module, owners: (agent = context.agent_identity) => owners(agent) };
  try {
    return `{"Ok":${steps[step](await handler(input, context))}}`;
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    return JSON.stringify({ Err: { code: error.code, message: error.message, data: error.data } });
  } finally {
    clearAllTimers();
    renewLogAllowance();
  }
}

async function owners(agent) {
  return (await ask({ owners: agent })).value;
}

core.ops.op_set_invoke(invoke);
// There are no threads to share memory with, and it would lie outside the heap's limit.
for (const name of ["__bootstrap", "SharedArrayBuffer"]) Reflect.deleteProperty(globalThis, name);
Object.assign(globalThis, timers, {
  AbortController,
  AbortSignal,
  atob,
  btoa,
  console,
  crypto,
  Deno,
  fetch,
  Headers,
  Response,
  RpcError,
  structuredClone: (value) => core.structuredClone(value),
  TextDecoder,
  TextEncoder,
  URL,
  URLSearchParams,
});
