// Finds the line of the module's own code that an error came from.

import { realpathSync } from "node:fs";
import { relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

export interface Place {
  file: string;
  line: number;
}

/** A frame, or the heading that Node gives a syntax error. */
const PLACE = /^(?:\s+at (?:async )?(?:.*? \()??)?((?:file:\/\/)?\/.*?):(\d+)(?::\d+\)?)?$/gm;

export class Blame {
  readonly #folder: string;

  constructor(folder: string) {
    // Node names each file by its real path.
    this.#folder = realpathSync(folder);
  }

  /** Logs the whole trace, and returns one line for the caller. */
  report(what: string, error: unknown, place = this.placeOf(error)): string {
    const where = place ? ` (${relative(this.#folder, place.file)}:${place.line})` : "";
    console.error("%s failed%s:", what, where, error);
    const summary =
      error instanceof Error
        ? [error.name, error.message].filter(Boolean).join(": ")
        : `Error: ${typeof error === "string" ? error : inspect(error)}`;
    return summary + where;
  }

  /** Awaits work whose failure nobody else can be told of, and gives `false` if it failed. */
  async logging(what: string, work: () => unknown): Promise<unknown> {
    try {
      return await work();
    } catch (error) {
      this.report(what, error);
      return false;
    }
  }

  placeOf(error: unknown): Place | undefined {
    return error instanceof Error ? this.placeIn(String(error.stack)) : undefined;
  }

  /** The innermost place in a trace that is the module's own. */
  placeIn(trace: string): Place | undefined {
    for (const [, name = "", line] of trace.matchAll(PLACE)) {
      const file = name.startsWith("file:") ? fileURLToPath(name) : name;
      if (this.owns(file)) return { file, line: Number(line) };
    }
    return undefined;
  }

  owns(file: string): boolean {
    const parts = relative(this.#folder, file).split(sep);
    return parts[0] !== ".." && !parts.includes("node_modules");
  }
}
