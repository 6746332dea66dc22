// Events stay on disk until the kernel has acknowledged them.

import { randomBytes } from "node:crypto";
import { ErrorCode, RpcError } from "./errors.ts";
import { Journal } from "./journal.ts";
import { checkSize, errorOf, type Link, type Response } from "./link.ts";
import type { Published } from "./protocol.ts";
import { Queue } from "./queue.ts";
import { Flag } from "./waiting.ts";

const MAX_BYTES = 64 << 20;
const MAX_IN_FLIGHT = 1024;
const MAX_BYTES_IN_FLIGHT = 4 << 20;
/** The file is rewritten when it is this much over twice what it must hold. */
const SLACK_BYTES = 1 << 20;
/** Room for the request around an event. */
const ENVELOPE_BYTES = 128;

interface Entry {
  id: string;
  line: string;
  bytes: number;
  /** Absent for what an earlier run left. */
  tell?: (response: Response) => void;
}

export class Outbox {
  readonly empty = new Flag();
  readonly #journal: Journal;
  readonly #waiting = new Queue<Entry>();
  readonly #inFlight = new Set<Entry>();
  readonly #idPrefix = randomBytes(12).toString("hex");
  #lastId = 0;
  #bytes = 0;
  #bytesInFlight = 0;
  #done = "";
  #link: Link | undefined;

  constructor(path: string) {
    this.#journal = new Journal(path);
    this.empty.set();
    for (const [id, line] of this.#journal.unacknowledged()) {
      this.#add({ id, line, bytes: Buffer.byteLength(line) });
    }
    this.#compact();
  }

  async publish(event: string, data: unknown, eventId?: string): Promise<Published> {
    const id = eventId?.toWellFormed() ?? `${this.#idPrefix}-${++this.#lastId}`;
    const line = JSON.stringify({ event_id: id, event, data: data ?? null });
    const bytes = Buffer.byteLength(line);
    checkSize(bytes + ENVELOPE_BYTES);
    if (this.#bytes + bytes > MAX_BYTES) {
      const message = "the outbox is full: 64 MiB of events wait for the kernel";
      throw new RpcError(ErrorCode.OVER_LIMIT, message);
    }
    this.#journal.append(`${line}\n`);
    const response = await new Promise<Response>((tell) => this.#add({ id, line, bytes, tell }));
    if (response.error) throw errorOf(response);
    return response.result as Published;
  }

  /** Sends over this link until it closes. */
  attach(link: Link): void {
    this.#link = link;
    this.#send();
  }

  /** Leaves in the file only what still waits. */
  tidy(): void {
    this.#record(true);
  }

  #add(entry: Entry): void {
    this.#waiting.push(entry);
    this.#bytes += entry.bytes;
    this.empty.clear();
    this.#send();
  }

  #send(): void {
    const link = this.#link;
    if (!link || link.closed.isSet) return;
    while (this.#inFlight.size < MAX_IN_FLIGHT && this.#bytesInFlight < MAX_BYTES_IN_FLIGHT) {
      const entry = this.#waiting.shift();
      if (!entry) return;
      this.#inFlight.add(entry);
      this.#bytesInFlight += entry.bytes;
      link.request("event.publish", entry.line, (response) =>
        response ? this.#settle(entry, response) : this.#recall(),
      );
    }
  }

  #recall(): void {
    this.#waiting.putBack([...this.#inFlight]);
    this.#inFlight.clear();
    this.#bytesInFlight = 0;
  }

  #settle(entry: Entry, response: Response): void {
    this.#inFlight.delete(entry);
    this.#bytes -= entry.bytes;
    this.#bytesInFlight -= entry.bytes;
    // One write for all that are answered together, and before their publishers go on.
    if (!this.#done) queueMicrotask(() => this.#record());
    this.#done += `{"done":${JSON.stringify(entry.id)}}\n`;
    if (entry.tell) {
      entry.tell(response);
    } else if (response.error) {
      console.error(`the kernel refused the event ${entry.id}: ${response.error.message}`);
    }
    if (this.#bytes === 0) this.empty.set();
    this.#send();
  }

  #record(compact = this.#journal.bytes > 2 * this.#bytes + SLACK_BYTES): void {
    const done = this.#done;
    this.#done = "";
    try {
      if (compact) this.#compact();
      else this.#journal.append(done);
    } catch (error) {
      console.error(`cannot update the outbox, so events may be sent again: ${error}`);
    }
  }

  #compact(): void {
    const entries = [...this.#inFlight, ...this.#waiting.toArray()];
    this.#journal.replace(entries.map((entry) => entry.line));
  }
}
