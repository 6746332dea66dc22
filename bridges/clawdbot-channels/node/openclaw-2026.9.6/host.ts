// OpenClaw 2026.9.6 without its gateway or its agent. This folder holds all that Kite knows of
// that version's insides.

import { Loader } from "../../../plugin-host/node/loader.ts";
import type { Chunks } from "../../../plugin-host/node/modules.ts";
import { Sdk } from "../../../plugin-host/node/openclaw-2026.9.6/sdk.ts";
import type { ChannelPlugin } from "../contract.ts";
import type { Host, Kite, Opened, Platform } from "../host.ts";
import type { Code, Manager, Setup } from "../wire.ts";
import { hostConfig } from "./config.ts";
import { discord } from "./discord.ts";
import { confirmDiverted, divert } from "./divert.ts";
import { Runtimes, sdk } from "./runtime.ts";
import { hookSlack } from "./slack.ts";
import { telegram } from "./telegram.ts";
import { deferUnusedCode } from "./unused.ts";

/** A plugin that comes with Kite. It is pinned, so it can be hooked more closely than the rest. */
export interface Pinned extends Platform {
  /** Closes the plugin's ways around Kite, before it loads. */
  hook(context: { host: Chunks; entry: string; config: unknown; commands: Setup["commands"]; manager: Manager }): void;
}

const PINNED: Record<string, Pinned> = { "@openclaw/discord": discord, "@openclaw/telegram": telegram };
/** Since this release every official plugin reports its connection, and Slack's can be hooked. */
const isRecent = (version: string) => version.localeCompare("2026.9", "en", { numeric: true }) > 0;

interface PluginRegistryState {
  activeRegistry: { channels: unknown[] };
  activeVersion: number;
}

export class Adapter implements Host {
  readonly config: object;
  readonly sdk: Sdk;
  readonly #kite: Kite;
  readonly #loader: Loader;
  readonly #runtimes: Runtimes;
  /** Why a package's hooks are not set. */
  readonly #unhooked = new Map<string, unknown>();
  #started?: Promise<void>;

  constructor({ host: root, plugins, commands }: Setup, kite: Kite) {
    this.config = hostConfig(plugins);
    this.#kite = kite;
    this.sdk = new Sdk(root);
    this.#loader = new Loader(this.sdk);
    this.#runtimes = new Runtimes(this.sdk, this.config, kite);

    const host = this.sdk.chunks;
    divert(host, kite);
    deferUnusedCode(host);
    for (const { code, config } of plugins) {
      try {
        PINNED[code.name]?.hook({ host, entry: code.entries[0]!, config, commands, manager: kite.manager });
        if (code.name === "@openclaw/slack" && isRecent(code.version)) hookSlack(code.entries[0]!, kite.manager);
      } catch (error) {
        this.#unhooked.set(code.name, error);
      }
    }
  }

  async open({ id, name, version, entries, official }: Code): Promise<Opened> {
    if (this.#unhooked.has(name)) throw this.#unhooked.get(name);
    await (this.#started ??= this.#start());
    const platform = PINNED[name];
    return {
      registers: await Promise.all(entries.map((entry) => this.#loader.import(entry, official && !entry.endsWith(".ts")))),
      runtime: await (platform ? this.#runtimes.lean(id) : this.#runtimes.whole(id)),
      // In this mode an official plugin registers its channel and nothing else.
      mode: platform ? "setup-runtime" : "full",
      reportsConnection: official && isRecent(version),
      platform,
    };
  }

  enlist({ id, entries }: Code, plugin: ChannelPlugin): void {
    // The host has no public way to do this.
    const state: PluginRegistryState = Reflect.get(globalThis, Symbol.for("openclaw.pluginRegistryState"));
    state.activeRegistry.channels.push({ pluginId: id, plugin, source: entries[0] });
    state.activeVersion += 1;
  }

  async #start(): Promise<void> {
    await confirmDiverted(this.sdk.chunks, this.#kite);
    // The host would keep a log file of its own in /tmp, with a line for every message.
    (await sdk("runtime-env")).setLoggerOverride({ level: "silent", consoleLevel: "warn" });
    (await sdk("runtime-config-snapshot")).setRuntimeConfigSnapshot(this.config, this.config);
    // As a side effect this creates the plugin registry.
    (await sdk("plugin-runtime")).clearPluginCommands();
  }
}
