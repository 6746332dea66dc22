// The private pipe to the Rust manager: JSON-RPC 2.0, one message a line. It has a descriptor of
// its own because plugins print to stdout.

import { Socket } from "node:net";

const PIPE_DESCRIPTOR = 3;
const INTERNAL_ERROR = -32603;
/** The manager closes the pipe at a longer line. */
const MAX_LINE_BYTES = 16 << 20;

/** `signal` aborts when the manager no longer wants the answer. */
type Handler = (params: never, signal: AbortSignal) => unknown;

interface Message {
  id?: number | string;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string };
}

export class Pipe {
  readonly #socket = new Socket({ fd: PIPE_DESCRIPTOR });
  readonly #pending = new Map<Message["id"], PromiseWithResolvers<unknown>>();
  readonly #running = new Map<Message["id"], AbortController>();
  #lastId = 0;

  /** Answers the manager's calls, and ends the process when the manager is gone. */
  serve(handlers: Record<string, Handler>): void {
    // Not `readline`, which also breaks at the U+2028 that JSON leaves unescaped.
    let unfinished = "";
    this.#socket.setEncoding("utf8");
    this.#socket.on("data", (text: string) => {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) this.#receive(JSON.parse(line), handlers);
    });
    this.#socket.on("error", () => process.exit());
    this.#socket.on("end", () => process.exit());
  }

  call(method: string, params: unknown): Promise<unknown> {
    const id = ++this.#lastId;
    const answer = Promise.withResolvers();
    this.#pending.set(id, answer);
    this.#write({ id, method, params });
    return answer.promise;
  }

  notify(method: string, params: unknown): void {
    this.#write({ method, params });
  }

  #receive({ id, method, params, result, error }: Message, handlers: Record<string, Handler>): void {
    if (method !== undefined) {
      if (method === "rpc.cancel") this.#running.get((params as Message).id)?.abort();
      else void this.#answer(id, (signal) => handlers[method]!(params as never, signal));
      return;
    }
    const answer = this.#pending.get(id);
    this.#pending.delete(id);
    if (error) answer?.reject(new Error(error.message));
    else answer?.resolve(result);
  }

  async #answer(id: Message["id"], handle: (signal: AbortSignal) => unknown): Promise<void> {
    const cancel = new AbortController();
    this.#running.set(id, cancel);
    try {
      this.#write({ id, result: (await handle(cancel.signal)) ?? null });
    } catch (error) {
      console.error(error);
      this.#write({ id, error: { code: INTERNAL_ERROR, message: describe(error) } });
    } finally {
      this.#running.delete(id);
    }
  }

  #write(message: Message): void {
    // Rust refuses a lone surrogate, which a plugin makes whenever it cuts an emoji in two.
    const line = JSON.stringify({ jsonrpc: "2.0", ...message }, (_key, value: unknown) =>
      typeof value === "string" ? value.toWellFormed() : value,
    );
    if (Buffer.byteLength(line) > MAX_LINE_BYTES) throw new Error("the result is over the limit of 16 MiB");
    this.#socket.write(`${line}\n`);
  }
}

export function describe(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
