// As much of AbortSignal as it takes to give up on a fetch.

import { timers } from "ext:kite/timers.js";

const abort = Symbol("abort");

export class AbortSignal {
  #listeners = new Set();
  aborted = false;
  reason;

  static timeout(milliseconds) {
    const [signal, reason] = [new AbortSignal(), named("TimeoutError", `no answer within ${milliseconds} ms`)];
    timers.setTimeout(() => signal[abort](reason), milliseconds);
    return signal;
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }

  addEventListener(type, listener) {
    if (type === "abort") this.#listeners.add(listener);
  }

  removeEventListener(type, listener) {
    if (type === "abort") this.#listeners.delete(listener);
  }

  [abort](reason) {
    if (this.aborted) return;
    Object.assign(this, { aborted: true, reason });
    for (const listener of this.#listeners) listener({ type: "abort", target: this });
  }
}

export class AbortController {
  signal = new AbortSignal();

  abort(reason = named("AbortError", "the work was aborted")) {
    this.signal[abort](reason);
  }
}

function named(name, message) {
  return Object.assign(new Error(message), { name });
}
