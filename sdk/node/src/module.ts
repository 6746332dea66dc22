// The author's side of a module.

import { Blame } from "./blame.ts";
import { dataDir, readLayout } from "./boot.ts";
import { routeChannels } from "./channel.ts";
import { expectOptions, expectType } from "./errors.ts";
import { Events, Listener } from "./events.ts";
import { Life, type Parts } from "./life.ts";
import { notConnected } from "./link.ts";
import type { Point, Published } from "./protocol.ts";
import { Router } from "./router.ts";
import { Settings } from "./settings.ts";
import type * as types from "./types.ts";

/** Declare what it offers, then `run()` it. Any function that it is given may be `async`. */
export class Module {
  readonly #parts: Parts;
  #life: Life | undefined;

  constructor() {
    const layout = readLayout();
    const blame = new Blame(layout.folder);
    this.#parts = {
      layout,
      blame,
      router: new Router(this, blame),
      events: new Events(),
      settings: new Settings(blame),
      channels: new Map(),
      background: [],
      onStop: [],
      healthChecks: [],
    };
  }

  get id(): string {
    const { credentials } = this.#running();
    if (!credentials) throw new Error("the id comes with the boot line; read it in a handler");
    return credentials.module_id;
  }

  /** The folder in which this module keeps its state. It exists. */
  get dataDir(): string {
    return dataDir();
  }

  /** The values of the settings in `module.md`. They are loaded before any handler runs. */
  get settings(): types.Fields {
    const { layout, settings } = this.#parts;
    if (layout.settings && !settings.values) {
      throw new Error("the settings are not loaded yet; read them in a handler");
    }
    return settings.values ?? {};
  }

  /** Offers a tool, which only the kernel can call, once the gate has let the call through. */
  tool<Args = types.Fields>(
    name: string,
    options: types.ToolOptions<Args>,
    execute: types.Execute<Args>,
  ): void {
    const { router } = this.#declaring(execute, "tool(name, options, (args, context) => …)", name);
    const known = ["description", "parameters", "checkPermission", "optional", "ask", "timeoutMs"];
    expectOptions(options, known);
    const { checkPermission, timeoutMs, ...offer } = options;
    router.addTool(name, { ...offer, timeout_ms: timeoutMs }, execute, checkPermission);
  }

  /** Runs at this point, and returns the changes or nothing. */
  hook<Data = types.Fields>(point: Point, handle: types.Handle<Data>): void;
  hook<Data = types.Fields>(
    point: Point,
    options: types.HookOptions,
    handle: types.Handle<Data>,
  ): void;
  hook(point: Point, ...rest: OptionsAnd<types.HookOptions, types.Handle>): void {
    const [options, handle] = rest.length === 1 ? [{}, ...rest] : rest;
    const { router } = this.#declaring(handle, "hook(point, (data, context) => …)", point);
    expectOptions(options, ["priority", "required", "timeoutMs"]);
    const { timeoutMs, ...offer } = options;
    router.addHook(point, { ...offer, timeout_ms: timeoutMs }, handle);
  }

  /** Answers `<module>.<name>`. A description lists it under `tools.rpc`. */
  method<Params = any>(name: string, handler: types.Method<Params>): void;
  method<Params = any>(
    name: string,
    options: types.MethodOptions,
    handler: types.Method<Params>,
  ): void;
  method(name: string, ...rest: OptionsAnd<types.MethodOptions, types.Method>): void {
    const [options, handler] = rest.length === 1 ? [{}, ...rest] : rest;
    const { router } = this.#declaring(handler, "method(name, (params, call) => …)", name);
    expectOptions(options, ["description", "parameters"]);
    const { description, parameters } = options;
    router.add(name, handler);
    if (description) router.describe([name.replaceAll(".", "_")], name, description, parameters);
  }

  /** Hears each event that matches, one at a time and in order. */
  on<Data = any>(pattern: string, listener: (event: types.Delivery<Data>) => unknown): void {
    const { events, blame } = this.#declaring(listener, "on(pattern, (event) => …)", pattern);
    events.listeners.push(new Listener(pattern, listener, blame));
  }

  /** Speaks for a chat platform. */
  channel(name: string, send: types.Send, options: types.ChannelOptions = {}): types.Channel {
    const { channels, router } = this.#declaring(send, "channel(name, (message) => …)", name);
    expectOptions(options, ["abilities", "act"]);
    if (channels.has(name)) throw new Error(`this module already has the channel \`${name}\``);
    if (channels.size === 0) routeChannels(router, channels);
    channels.set(name, { ...options, send });
    const receive: types.Channel["receive"] = async (message) => {
      await this.publish("channel.message.received", { ...message, channel: name });
    };
    return { name, receive };
  }

  /**
   * Starts once the module is ready, and its signal is aborted at the stop. If it throws before
   * that, the module exits with that error, and the launcher starts it again.
   */
  background(work: (signal: AbortSignal) => unknown): void {
    this.#declaring(work, "background((signal) => …)").background.push(work);
  }

  /** Runs at the stop, when calls and background work have ended. */
  onStop(cleanUp: () => unknown): void {
    this.#declaring(cleanUp, "onStop(() => …)").onStop.push(cleanUp);
  }

  /** Gets the settings whenever they change. */
  onSettings(listener: (values: types.Fields) => unknown): void {
    this.#declaring(listener, "onSettings((values) => …)").settings.listeners.push(listener);
  }

  /** The module is unhealthy while this returns `false` or throws. */
  healthCheck(check: () => types.Awaitable<boolean | void>): void {
    this.#declaring(check, "healthCheck(() => …)").healthChecks.push(check);
  }

  /** Calls the kernel, or `<module>.<method>`. */
  async call<T = any>(method: string, params?: unknown, options?: types.CallOptions): Promise<T> {
    expectType(method, "string", 'call("other.method", params)');
    if (options) expectOptions(options, ["timeoutMs", "signal"]);
    const { link } = this.#running();
    if (!link) throw notConnected();
    return await link.call(method, params, options);
  }

  /** Writes an event to the outbox at once, and resolves when a kernel has it. */
  async publish(event: string, data?: unknown, eventId?: string): Promise<Published> {
    for (const text of [event, eventId ?? ""]) {
      expectType(text, "string", 'publish("a.b", data, "id")');
    }
    return await this.#running().outbox.publish(event, data, eventId);
  }

  /** The peers who count as owners for this agent. */
  owners(agent: string): Promise<string[]> {
    return this.call("identity.owners", { agent });
  }

  /** Serves until the module is stopped, and then ends the process. */
  async run(): Promise<never> {
    try {
      const { layout, router, settings } = this.#declared();
      const life = (this.#life = new Life(this.#parts));
      router.add("health_check", () => life.health());
      router.describe(["module", "health"], "health_check", "Says whether this module works.");
      if (layout.settings) settings.route(router, this);
      await life.serve();
    } catch (error) {
      console.error(error instanceof Error ? error.message : error);
      process.exit(1);
    }
    process.exit(0);
  }

  #declaring(callback: unknown, usage: string, ...names: unknown[]): Parts {
    for (const name of names) expectType(name, "string", usage);
    expectType(callback, "function", usage);
    return this.#declared();
  }

  #declared(): Parts {
    if (!this.#life) return this.#parts;
    throw new Error("this module already runs; declare all that it offers before `run()`");
  }

  #running(): Life {
    if (this.#life) return this.#life;
    throw new Error("this module does not run yet; do this in a handler, or in `background`");
  }
}

type OptionsAnd<Options, Handler> = [Handler] | [Options, Handler];
