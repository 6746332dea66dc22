// Hands each event to the listeners whose patterns match it.

import type { Blame } from "./blame.ts";
import { Queue } from "./queue.ts";
import type { Delivery } from "./types.ts";

const REMEMBERED = 4096;
const MAX_QUEUED_BYTES = 64 << 20;

/** `*` is one segment and `>` the rest; a last `*` also takes the rest. */
export function compilePattern(pattern: string): RegExp {
  const segments = pattern.split(".");
  const words = segments.map((segment, index) => {
    if (index === segments.length - 1 && (segment === "*" || segment === ">")) return ".+";
    if (segment === "*") return "[^.]+";
    if (/^[^*>]+$/.test(segment)) return segment.replace(/\W/g, "\\$&");
    throw new TypeError(
      `\`${pattern}\` is no pattern: write it as a.b.c, where \`*\` stands for a whole segment,` +
        " and `>` only for the last ones",
    );
  });
  return new RegExp(`^${words.join("\\.")}$`, "s");
}

/** Has a queue of its own, so that it holds up neither the link nor other listeners. */
export class Listener {
  readonly pattern: string;
  readonly #matcher: RegExp;
  readonly #hear: (event: Delivery) => unknown;
  readonly #blame: Blame;
  readonly #queue = new Queue<{ event: Delivery; bytes: number }>();
  #bytes = 0;
  #dropped = 0;
  #busy = false;

  constructor(pattern: string, hear: (event: Delivery) => unknown, blame: Blame) {
    this.pattern = pattern;
    this.#matcher = compilePattern(pattern);
    this.#hear = hear;
    this.#blame = blame;
  }

  offer(event: Delivery, bytes: number): void {
    if (!this.#matcher.test(event.event)) return;
    if (this.#bytes + bytes > MAX_QUEUED_BYTES) {
      if (this.#dropped++ === 0) console.error(`${this.#name} is too far behind; dropping events`);
      return;
    }
    this.#queue.push({ event, bytes });
    this.#bytes += bytes;
    if (!this.#busy) void this.#drain();
  }

  get #name(): string {
    return `the listener for \`${this.pattern}\``;
  }

  async #drain(): Promise<void> {
    this.#busy = true;
    for (let next; (next = this.#queue.shift());) {
      this.#bytes -= next.bytes;
      try {
        await this.#hear(next.event);
      } catch (error) {
        this.#blame.report(this.#name, error);
      }
    }
    if (this.#dropped > 0) console.error(`${this.#name} missed ${this.#dropped} events`);
    this.#dropped = 0;
    this.#busy = false;
  }
}

export class Events {
  readonly listeners: Listener[] = [];
  readonly #heard: string[] = [];
  #count = 0;
  #heardBefore = new Set<string>();

  /** A new kernel does not know which events the last one delivered. */
  reconnected(): void {
    this.#heardBefore = new Set(this.#heard);
  }

  deliver(event: Delivery, bytes: number): void {
    const key = `${event.source} ${event.event_id}`;
    if (this.#heardBefore.size > 0 && this.#heardBefore.has(key)) return;
    this.#heard[this.#count++ % REMEMBERED] = key;
    for (const listener of this.listeners) listener.offer(event, bytes);
  }
}
