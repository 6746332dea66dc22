// One JSON-RPC connection: the calls that await answers, and those that are being answered.

import { ErrorCode, RpcError } from "./errors.ts";
import type * as protocol from "./protocol.ts";
import { Socket } from "./socket.ts";
import type { Call, CallOptions, Delivery } from "./types.ts";
import { Flag } from "./waiting.ts";

const MAX_FRAME_BYTES = 16 << 20;
const GRACE_MS = 250;
/** The kernel's own ceiling. A timer that is much longer fires at once. */
const LONGEST_CALL_MS = 24 * 3600 * 1000;

export interface Response {
  result?: unknown;
  error?: protocol.RpcError;
}

interface Request {
  id?: number | string;
  method: string;
  params?: unknown;
  caller: protocol.Caller;
}

export interface Dispatch {
  /** Rejects only with an `RpcError`. */
  answer(method: string, params: unknown, call: Call): Promise<unknown>;
  hear(event: Delivery, bytes: number): void;
}

/** Gets the response, or nothing if the link closes first. */
type Settle = (response?: Response) => void;

export function checkSize(bytes: number): void {
  if (bytes > MAX_FRAME_BYTES) {
    const message = `a message of ${bytes} bytes is over the limit of 16 MiB`;
    throw new RpcError(ErrorCode.OVER_LIMIT, message);
  }
}

export function errorOf({ error }: Response): RpcError | undefined {
  return error && new RpcError(error.code, error.message, error.data);
}

export function notConnected(): RpcError {
  return new RpcError(ErrorCode.UNAVAILABLE, "not connected to the kernel");
}

class Incoming implements Call {
  readonly caller: protocol.Caller;
  readonly #withdrawal = new AbortController();

  constructor(caller: protocol.Caller) {
    this.caller = caller;
  }

  // Node makes the signal, which is costly, when it is first read.
  get signal(): AbortSignal {
    return this.#withdrawal.signal;
  }

  withdraw(): void {
    this.#withdrawal.abort();
  }
}

/** When it closes, its calls fail and its handlers' signals are aborted. */
export class Link {
  readonly closed = new Flag();
  /** No call is being answered. */
  readonly idle = new Flag();
  readonly #socket: Socket;
  readonly #dispatch: Dispatch;
  readonly #calls = new Map<number, Settle>();
  readonly #handlers = new Map<unknown, Incoming>();
  #lastId = 0;

  constructor(credentials: protocol.Credentials, dispatch: Dispatch) {
    this.#dispatch = dispatch;
    this.#socket = new Socket(credentials, this.#receive.bind(this), this.#end.bind(this));
    this.idle.set();
  }

  open(): Promise<void> {
    return this.#socket.open();
  }

  close(): void {
    this.#socket.close();
    this.#end();
  }

  async call(method: string, params: unknown, options: CallOptions = {}): Promise<any> {
    const { signal } = options;
    const timeoutMs = options.timeoutMs && clamp(options.timeoutMs, 0, LONGEST_CALL_MS);
    const body = JSON.stringify(params) ?? "{}";
    while (!this.#socket.hasRoom.isSet) await this.#socket.hasRoom.wait();
    signal?.throwIfAborted();

    let id: number | undefined, timer: NodeJS.Timeout | undefined, abort!: () => void;
    try {
      const response = await new Promise<Response | undefined>((resolve, reject) => {
        abort = () => reject(signal?.reason);
        signal?.addEventListener("abort", abort);
        id = this.request(method, body, resolve, timeoutMs);
        if (timeoutMs === undefined) return;
        // The kernel times calls to modules, and names the one that is late, but not its own.
        const message = `\`${method}\` did not answer within ${timeoutMs} ms`;
        const error = { code: ErrorCode.TIMEOUT, message };
        timer = setTimeout(resolve, timeoutMs + GRACE_MS, { error });
      });
      if (!response) {
        throw new RpcError(ErrorCode.UNAVAILABLE, "the connection closed before the answer came");
      }
      if (response.error) throw errorOf(response);
      return response.result;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      if (id && this.#calls.delete(id)) {
        this.#socket.send(`{"jsonrpc":"2.0","method":"rpc.cancel","params":{"id":${id}}}`);
      }
    }
  }

  /** Sends at once. `params` is JSON. */
  request(method: string, params: string, settle: Settle, timeoutMs?: number): number {
    if (this.closed.isSet) throw notConnected();
    const id = ++this.#lastId;
    const timeout = timeoutMs === undefined ? "" : `,"timeout_ms":${timeoutMs}`;
    const name = JSON.stringify(method.toWellFormed());
    this.#send(`{"jsonrpc":"2.0","id":${id},"method":${name},"params":${params}${timeout}}`);
    this.#calls.set(id, settle);
    return id;
  }

  #send(frame: string): void {
    // A character takes at most three bytes, so most frames need no count.
    if (frame.length * 3 > MAX_FRAME_BYTES) checkSize(Buffer.byteLength(frame));
    this.#socket.send(frame);
  }

  #receive(text: Buffer): void {
    const message = JSON.parse(text.toString());
    if (message.method === undefined) {
      const settle = this.#calls.get(message.id);
      this.#calls.delete(message.id);
      settle?.(message);
    } else if (message.caller) {
      // Whatever another module sends has a caller, so it cannot pass for an event.
      void this.#handle(message);
    } else if (message.method === "event") {
      this.#dispatch.hear(message.params, text.length);
    } else if (message.method === "rpc.cancel") {
      this.#forget(message.params.id)?.withdraw();
    }
  }

  async #handle(request: Request): Promise<void> {
    const call = new Incoming(request.caller);
    const key = request.id ?? call;
    this.#handlers.set(key, call);
    this.idle.clear();
    let outcome: Response;
    try {
      outcome = { result: await this.#dispatch.answer(request.method, request.params ?? {}, call) };
    } catch (error) {
      outcome = failure(error as RpcError);
    }
    while (!this.#socket.hasRoom.isSet) await this.#socket.hasRoom.wait();
    if (this.#forget(key) && request.id !== undefined) this.#respond(request, outcome);
  }

  #respond(request: Request, { result, error }: Response): void {
    try {
      const outcome = error
        ? `"error":${JSON.stringify(error)}`
        : `"result":${JSON.stringify(result) ?? "null"}`;
      this.#send(`{"jsonrpc":"2.0","id":${JSON.stringify(request.id)},${outcome}}`);
    } catch (cause) {
      const message = `the result of \`${request.method}\` is not JSON: ${cause}`;
      const refusal = cause instanceof RpcError ? cause : new RpcError(ErrorCode.FAILED, message);
      this.#respond(request, failure(refusal));
    }
  }

  #forget(key: unknown): Incoming | undefined {
    const call = this.#handlers.get(key);
    this.#handlers.delete(key);
    if (this.#handlers.size === 0) this.idle.set();
    return call;
  }

  #end(): void {
    this.closed.set();
    for (const settle of this.#calls.values()) settle();
    this.#calls.clear();
    for (const key of this.#handlers.keys()) this.#forget(key)?.withdraw();
  }
}

function failure({ code, message, data }: RpcError): Response {
  // A lone surrogate would make the kernel refuse the whole frame.
  return { error: { code, message: message.toWellFormed(), data } };
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(Math.round(value), least), most);
}
