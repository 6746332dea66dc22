// An account's status, which its plugin patches, boiled down to whether it hears messages.

import { describe } from "../../plugin-host/node/pipe.ts";
import type { Link } from "./wire.ts";

export interface Snapshot {
  running?: boolean;
  connected?: boolean;
  lifecycle?: string;
  lastError?: unknown;
  lastInboundAt?: number;
}

const DOWN = new Set(["recovering", "blocked"]);

export class Status {
  current: Snapshot = {};
  readonly #report: (link: Pick<Link, "connected" | "error">) => void;
  #isPresumed = false;
  #dialError?: Error;

  constructor(report: (link: Pick<Link, "connected" | "error">) => void) {
    this.#report = report;
  }

  get error(): string | undefined {
    return this.current.lastError ? describe(this.current.lastError) : undefined;
  }

  get isOver(): boolean {
    return this.current.running === false;
  }

  update(patch: Snapshot): Snapshot {
    const connected = patch.connected ?? (DOWN.has(patch.lifecycle ?? "") ? false : undefined);
    const isMended = this.#isPresumed && this.error !== undefined && "lastError" in patch;
    this.current = { ...this.current, ...patch, connected: connected ?? this.current.connected };
    if (connected !== undefined || patch.lastError || isMended) this.#tell();
    // A webhook arrives whatever became of the plugin's own requests.
    if (patch.lastInboundAt) this.dialled();
    return this.current;
  }

  /** From now on, no news is good news. */
  presumeConnected(): void {
    this.#isPresumed = true;
    this.#tell();
  }

  /** Takes the outcome of a connection that the plugin tried to make. */
  dialled(error?: Error): void {
    const isNews = (error === undefined) !== (this.#dialError === undefined);
    this.#dialError = error;
    if (isNews) this.#tell();
  }

  #tell(): void {
    const error = this.error ?? (this.#dialError && `cannot reach the platform: ${describe(this.#dialError)}`);
    this.#report({ connected: !this.#dialError && (this.current.connected ?? (this.#isPresumed && !error)), error });
  }
}
