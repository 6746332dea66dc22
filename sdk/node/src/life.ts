// A module's life: boot, connect, register, reconnect, stop.

import { join } from "node:path";
import type { Blame } from "./blame.ts";
import { dataDir, followCredentials, notLaunched } from "./boot.ts";
import type { Channels } from "./channel.ts";
import { ErrorCode, RpcError } from "./errors.ts";
import type { Events } from "./events.ts";
import { loadLayout } from "./handlers.ts";
import { type Health, serveHealth } from "./health.ts";
import { type Dispatch, Link, notConnected } from "./link.ts";
import { Outbox } from "./outbox.ts";
import type { Credentials, Layout, Registration } from "./protocol.ts";
import type { Router } from "./router.ts";
import type { Settings } from "./settings.ts";
import type { Call, Delivery } from "./types.ts";
import { Flag, within } from "./waiting.ts";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;
const HEALTH_MS = 5000;
/** Within the time that the launcher gives a module to stop. */
const LAST_CALLS_MS = 3000;
/** Background work may ignore its signal. */
const WIND_DOWN_MS = 500;
/** A launcher that is gone cannot end a module that hangs. */
const STOP_CALLBACKS_MS = 5000;

/** All that the author and the folder have declared. */
export interface Parts {
  layout: Layout;
  blame: Blame;
  router: Router;
  events: Events;
  settings: Settings;
  channels: Channels;
  background: ((signal: AbortSignal) => unknown)[];
  onStop: (() => unknown)[];
  healthChecks: (() => unknown)[];
}

export class Life implements Dispatch {
  readonly outbox = new Outbox(join(dataDir(), "outbox.jsonl"));
  credentials: Credentials | undefined;
  link: Link | undefined;
  readonly #parts: Parts;
  readonly #renewed = new Flag();
  readonly #stopping = new Flag();
  readonly #cancellation = new AbortController();
  #background: Promise<void>[] | undefined;
  #failure: unknown;
  #baseUrl = "";

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async serve(): Promise<void> {
    // The author's frame may lie under many of a library's.
    Error.stackTraceLimit = Math.max(Error.stackTraceLimit, 50);
    const stop = () => this.#stopping.set();
    process.on("SIGTERM", stop).on("SIGINT", stop);
    followCredentials((credentials) => {
      this.credentials = credentials;
      this.#renewed.set();
    }, stop);
    this.#start().catch((error) => this.#fail(error));
    await this.#stopping.wait();
    if (!this.credentials) throw this.#failure ?? notLaunched("stdin ended before the boot line");
    await this.#stop();
    if (this.#failure) throw this.#failure;
  }

  async health(): Promise<Health> {
    let healthy = this.link !== undefined;
    for (const check of this.#parts.healthChecks) {
      if (!healthy) break;
      const verdict = this.#parts.blame.logging("the health check", check);
      healthy = (await within(HEALTH_MS, verdict)) && (await verdict) !== false;
    }
    return { status: healthy ? "ok" : "unavailable" };
  }

  answer(method: string, params: unknown, call: Call): Promise<unknown> {
    return this.#parts.router.answer(method, params, call);
  }

  hear(event: Delivery, bytes: number): void {
    const isShutdown = event.event === "module.shutdown" && event.source === "launcher";
    if (isShutdown && event.data.module_id === this.credentials?.module_id) this.#stopping.set();
    this.#parts.events.deliver(event, bytes);
  }

  #fail(error: unknown): void {
    this.#failure ??= error;
    this.#stopping.set();
  }

  async #start(): Promise<void> {
    const { layout, router, blame, background } = this.#parts;
    for (const problem of await loadLayout(layout, router, blame)) {
      const tell = () =>
        this.outbox.publish("operator.notice", {
          text: `${this.credentials?.module_id}: ${problem}`,
        });
      background.push(() => blame.logging("a notice", tell));
    }
    this.#baseUrl = await serveHealth(() => this.health());
    await this.#renewed.wait();
    await this.#stayConnected();
  }

  async #stayConnected(): Promise<void> {
    let pause = FIRST_PAUSE_MS;
    while (this.credentials && !this.#stopping.isSet) {
      this.#renewed.clear();
      const link = new Link(this.credentials, this);
      try {
        await this.#join(link, this.credentials.module_id);
        pause = FIRST_PAUSE_MS;
        await link.closed.wait();
        console.error("lost the kernel; reconnecting");
      } catch (error) {
        if (!(error instanceof RpcError)) throw error;
        if (error.code !== ErrorCode.UNAVAILABLE) {
          throw new Error(`the kernel refused this module: ${error.message}`, { cause: error });
        }
      } finally {
        this.link = undefined;
        link.close();
      }
      await within(pause, this.#renewed.wait());
      pause = Math.min(pause * 2, LONGEST_PAUSE_MS);
    }
  }

  async #join(link: Link, id: string): Promise<void> {
    const { layout, events, settings, background } = this.#parts;
    await link.open().catch(() => Promise.reject(notConnected()));
    events.reconnected();
    const known = JSON.stringify(settings.values);
    if (layout.settings) settings.values = await link.call("launcher.load_settings", {});
    const changed = known && known !== JSON.stringify(settings.values);
    const patterns = ["module.shutdown", ...events.listeners.map(({ pattern }) => pattern)];
    // Events and calls come from here on, and their handlers must find the link.
    this.link = link;
    await link.call("event.subscribe", { events: patterns });
    if (this.#stopping.isSet) return;
    const mustReplay = !this.outbox.empty.isSet;
    await link.call("registry.register", this.#registration(id, patterns));
    await link.call("event.publish", { event: "module.ready", data: { module_id: id } });
    if (changed && settings.values) void settings.replace(settings.values);
    if (!this.#stopping.isSet) this.#background ??= background.map((work) => this.#keep(work));
    // Their subscribers may be on their way back too.
    if (mustReplay) await link.call("launcher.settle", {}).catch(() => {});
    this.outbox.attach(link);
  }

  #registration(id: string, patterns: string[]): Registration {
    const { layout, router, channels } = this.#parts;
    return {
      module_id: id,
      module_type: layout.module_type,
      name: layout.name,
      version: layout.version,
      graceful_shutdown: true,
      base_url: this.#baseUrl,
      channels: [...channels.keys()],
      tools: { ...router.tools, rpc: router.rpc },
      hooks: router.hooks,
      events_subscribe: Object.fromEntries(patterns.map((pattern) => [pattern, {}])),
    };
  }

  /** If the work fails the module exits, so that the launcher starts it again. */
  async #keep(work: (signal: AbortSignal) => unknown): Promise<void> {
    const { signal } = this.#cancellation;
    try {
      await work(signal);
    } catch (error) {
      if (signal.aborted) return;
      const what = "background work";
      this.#fail(new Error(`${what} failed: ${this.#parts.blame.report(what, error)}`));
    }
  }

  async #stop(): Promise<void> {
    if (this.link) {
      const finished = this.#finish(this.link).catch(() => {});
      await within(LAST_CALLS_MS, Promise.race([finished, this.link.closed.wait()]));
    }
    this.#cancellation.abort();
    await within(WIND_DOWN_MS, Promise.all(this.#background ?? []));
    if (!(await within(STOP_CALLBACKS_MS, this.#runStopCallbacks()))) {
      console.error(`gave up on a clean stop after ${STOP_CALLBACKS_MS} ms`);
    }
    this.outbox.tidy();
  }

  /** Takes no new work, and answers what it has: a send that was cut off is made again. */
  async #finish(link: Link): Promise<void> {
    await link.call("registry.deregister", {});
    await link.idle.wait();
    this.#cancellation.abort();
    await this.outbox.empty.wait();
    // Once this is answered, the kernel has read all that went before it.
    await link.call("registry.deregister", {});
  }

  async #runStopCallbacks(): Promise<void> {
    for (const callback of this.#parts.onStop) await this.#parts.blame.logging("onStop", callback);
  }
}
