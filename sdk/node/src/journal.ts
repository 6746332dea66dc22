// The outbox's file: a line for each event, and a line for each acknowledgement.

import fs from "node:fs";

export class Journal {
  bytes: number;
  readonly #path: string;
  #file: number;

  constructor(path: string) {
    this.#path = path;
    this.#file = fs.openSync(path, "a", 0o600);
    this.bytes = fs.fstatSync(this.#file).size;
  }

  /** The events' lines by id, in order. */
  unacknowledged(): Map<string, string> {
    const events = new Map<string, string>();
    for (const line of fs.readFileSync(this.#path, "utf8").split("\n")) {
      try {
        const { done, event_id: id } = JSON.parse(line);
        if (typeof done === "string") events.delete(done);
        else if (typeof id === "string" && !events.has(id)) events.set(id, line);
      } catch {
        // A crash tore it, so its publisher was never told that it was sent.
      }
    }
    return events;
  }

  append(lines: string): void {
    try {
      fs.writeFileSync(this.#file, lines);
    } catch (error) {
      // Half a line would spoil the next one too.
      fs.ftruncateSync(this.#file, this.bytes);
      throw error;
    }
    this.bytes += Buffer.byteLength(lines);
  }

  replace(lines: string[]): void {
    const text = lines.map((line) => `${line}\n`).join("");
    if (text) {
      const draft = `${this.#path}.new`;
      fs.writeFileSync(draft, text, { mode: 0o600 });
      let spare = fs.openSync(draft, "a");
      try {
        fs.renameSync(draft, this.#path);
        [spare, this.#file] = [this.#file, spare];
      } finally {
        fs.closeSync(spare);
      }
    } else {
      fs.ftruncateSync(this.#file, 0);
    }
    this.bytes = Buffer.byteLength(text);
  }
}
