// One tool plugin: the API that it registers with, and the calls into it.

import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { blamingImports, missingImports } from "../../plugin-host/node/imports.ts";
import { type Loader, runRegister } from "../../plugin-host/node/loader.ts";
import { describe } from "../../plugin-host/node/pipe.ts";
import { scope } from "../../plugin-host/node/scope.ts";
import type { Opened } from "./hosts.ts";
import { type Options, type Source, Tools } from "./tools.ts";
import type { Context, Execute, Load, Loaded, RunHook } from "./wire.ts";

/** Some services run for good inside `start`. */
const SERVICE_START_MS = 3000;

export interface Host extends Opened {
  loader: Loader;
  stateDir: string;
  report(plugin: string, message: string): void;
}

interface Service {
  id: string;
  start?(context: object): unknown;
  stop?(context: object): unknown;
}

class Registered {
  readonly tools = new Tools();
  readonly hooks: { name: string; priority: number; handler(event: object, context: object): unknown }[] = [];
  readonly services: Service[] = [];
}

export class Plugin {
  readonly #host: Host;
  readonly #load: Load;
  /** The host's config as this plugin sees it: with no other plugin, and no channel or key. */
  readonly #config: object;
  readonly #logger: object;
  #registered = new Registered();
  #started: Service[] = [];

  constructor(host: Host, load: Load) {
    const { id, config, hostConfig } = load;
    const log = (...words: unknown[]) => console.log(`${id}:`, ...words);
    this.#host = host;
    this.#load = load;
    this.#config = { ...hostConfig, plugins: { entries: { [id]: { enabled: true, config } } } };
    this.#logger = { debug() {}, info: log, warn: log, error: log };
  }

  load(): Promise<Loaded> {
    return this.#within(this.#config, async () => {
      const { rootDir, entries, probe, startServices, strict } = this.#load;
      // Clawdbot's SDK has no other module, so a move would mend no other import.
      const missing = strict ? missingImports(rootDir, this.#host.sdk).filter((it) => it.endsWith("/plugin-sdk")) : [];
      if (missing.length > 0) throw new Error(`the SDK has no ${missing.join(", ")}`);
      const methods = await blamingImports(rootDir, this.#host.sdk, async () => {
        const registers = await Promise.all(entries.map((entry) => this.#host.loader.import(entry)));
        return runRegister(registers, () => this.#newApi());
      });

      const config = this.#configFor(probe);
      const survey = () => this.#registered.tools.survey(() => toolContext(probe, config, () => {}), strict);
      const { tools, unserved } = await this.#within(config, survey);
      if (startServices) await Promise.race([this.#start(), setTimeout(SERVICE_START_MS)]);
      return { tools, hooks: this.#registered.hooks, unserved: [...unserved, ...methods] };
    });
  }

  execute({ tool, callId, args, context }: Execute, signal: AbortSignal): Promise<unknown> {
    return this.#serve(context, signal, (config, assertCurrent) =>
      this.#registered.tools.execute(tool, callId, args, () => toolContext(context, config, assertCurrent), signal),
    );
  }

  runHook({ index, event, context }: RunHook, signal: AbortSignal): Promise<unknown> {
    return this.#serve(context, signal, (_, assertActive) =>
      this.#registered.hooks[index]!.handler(event, { ...context, abortSignal: signal, hookInvocation: { assertActive } }),
    );
  }

  async stop(): Promise<void> {
    for (const service of this.#started.toReversed()) {
      await this.#within(this.#config, () => this.#tell(service, "stop"));
    }
  }

  #newApi(): object {
    const { id, name, version, rootDir, entries, config } = this.#load;
    const { tools, hooks, services } = (this.#registered = new Registered());
    const currentConfig = () => {
      const current = scope.getStore();
      return current?.plugin === id ? current.config : this.#config;
    };
    return {
      id,
      name,
      version,
      rootDir,
      source: entries[0],
      registrationMode: "full",
      config: this.#config,
      pluginConfig: config,
      logger: this.#logger,
      runtime: this.#host.runtime(id, currentConfig),
      resolvePath: (path: string) => resolve(this.#host.stateDir, path.replace(/^~(?=\/|$)/, homedir)),
      registerTool: (source: Source, options?: Options) => tools.add(source, options),
      registerService: (service: Service) => void services.push(service),
      on(hook: string, handler: () => unknown, options?: { priority?: number }) {
        hooks.push({ name: String(hook), priority: Math.round(Number(options?.priority)) || 0, handler });
      },
    };
  }

  async #start(): Promise<void> {
    this.#started = this.#registered.services;
    await Promise.all(this.#started.map((service) => this.#tell(service, "start")));
  }

  async #tell(service: Service, step: "start" | "stop"): Promise<void> {
    try {
      await service[step]?.({ config: this.#config, stateDir: this.#host.stateDir, logger: this.#logger });
    } catch (error) {
      console.error(error);
      this.#host.report(this.#load.id, `its service ${service.id} did not ${step}: ${describe(error)}`);
    }
  }

  async #serve(context: Context, signal: AbortSignal, work: (config: object, assertCurrent: () => void) => unknown) {
    const config = this.#configFor(context);
    let isOver = false;
    const assertCurrent = () => {
      if (isOver || signal.aborted) throw new Error("this call is over");
    };
    try {
      return await this.#within(config, () => work(config, assertCurrent));
    } finally {
      isOver = true;
    }
  }

  /** Plugins look an agent's folders up in the config. There, the caller is the only agent. */
  #configFor({ agentId, agentDir, workspaceDir: workspace }: Context): object {
    const agent = { workspace, agentDir };
    const list = [{ id: agentId, ...agent }];
    const defaults = { ...this.#load.hostConfig.agents?.defaults, workspace };
    return { ...this.#config, agents: { defaults, entries: { [agentId]: agent }, list } };
  }

  #within<T>(config: object, work: () => T): T {
    return scope.run({ plugin: this.#load.id, config }, work);
  }
}

/** The manager's mapping, with the members that JSON cannot carry. */
function toolContext(context: Context, config: object, assertInvocationCurrent: () => void): object {
  mkdirSync(context.agentDir, { recursive: true });
  return { ...context, config, runtimeConfig: config, getRuntimeConfig: () => config, assertInvocationCurrent };
}
