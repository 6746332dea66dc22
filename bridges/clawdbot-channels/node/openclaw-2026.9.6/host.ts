// OpenClaw 2026.9.6 without its gateway or its agent. This folder holds all that Kite knows of
// that version's insides.

import { pathToFileURL } from "node:url";
import type { Chunks } from "../../../plugin-host/node/modules.ts";
import { openHost, VERSION } from "../../../plugin-host/node/openclaw-2026.9.6/open.ts";
import type { AccountRef, Manager, Plugin, Setup } from "../wire.ts";
import { Channel, type Platform } from "./channel.ts";
import { hostConfig } from "./config.ts";
import { discord } from "./discord.ts";
import { confirmDiverted, divert } from "./divert.ts";
import { type Runtime, runtimeFactory, sdk } from "./runtime.ts";
import { telegram } from "./telegram.ts";
import { deferUnusedCode } from "./unused.ts";

const PLATFORMS: Record<string, Platform> = { discord, telegram };

interface PluginRegistryState {
  activeRegistry: { channels: unknown[] };
  activeVersion: number;
}

export class Host {
  readonly #manager: Manager;
  readonly #chunks: Chunks;
  readonly #config: object;
  /** Each plugin whose hooks are set, or else why they are not. */
  readonly #plugins = new Map<string, Plugin | Error>();
  readonly #channels = new Map<string, Channel>();
  #runtimeFor?: Promise<(pluginId: string) => Runtime>;

  constructor(setup: Setup, manager: Manager) {
    this.#manager = manager;
    this.#config = hostConfig(setup.plugins);
    this.#chunks = openHost(setup.host);
    divert(this.#chunks, manager);
    deferUnusedCode(this.#chunks);

    // Plugins share chunks, so all hooks are set before any plugin loads.
    for (const plugin of setup.plugins) {
      try {
        const { channel, entry, config } = plugin;
        PLATFORMS[channel]?.hook({ host: this.#chunks, entry, config, commands: setup.commands, manager });
        this.#plugins.set(channel, plugin);
      } catch (error) {
        this.#plugins.set(plugin.channel, error as Error);
      }
    }
  }

  /** Throws, leaving the channel unloaded, unless every hook of its platform is in place. */
  async load(channel: string): Promise<void> {
    const hooked = this.#plugins.get(channel) ?? new Error(`${channel} was not set up`);
    if (hooked instanceof Error) throw hooked;
    const { id, entry } = hooked;
    const platform = PLATFORMS[channel];
    const runtime = (await (this.#runtimeFor ??= this.#start()))(id);

    const { default: definition } = await import(pathToFileURL(entry).href);
    if (!definition?.loadChannelPlugin) throw new Error(`${entry} is not a channel entry of OpenClaw ${VERSION}`);
    // The definition would load this through a loader of its own, which is several times slower.
    if (platform) await import(new URL("channel-plugin-api.js", pathToFileURL(entry)).href);
    const plugin = definition.loadChannelPlugin();
    definition.setChannelRuntime?.(runtime);

    // Plugins look themselves up here to send, and the host has no public way to add one.
    const state: PluginRegistryState = Reflect.get(globalThis, Symbol.for("openclaw.pluginRegistryState"));
    state.activeRegistry.channels.push({ pluginId: id, plugin, source: entry });
    state.activeVersion += 1;

    const context = { channel, plugin, platform, runtime, config: this.#config, manager: this.#manager };
    this.#channels.set(channel, new Channel(context));
  }

  channel({ channel }: AccountRef): Channel {
    const loaded = this.#channels.get(channel);
    if (!loaded) throw new Error(`the ${channel} plugin is not loaded`);
    return loaded;
  }

  async #start(): Promise<(pluginId: string) => Runtime> {
    await confirmDiverted(this.#chunks);
    // The host would keep a log file of its own in /tmp, with a line for every message.
    (await sdk("runtime-env")).setLoggerOverride({ level: "silent", consoleLevel: "warn" });
    (await sdk("runtime-config-snapshot")).setRuntimeConfigSnapshot(this.#config, this.#config);
    // As a side effect this creates the plugin registry.
    (await sdk("plugin-runtime")).clearPluginCommands();
    return runtimeFactory(this.#chunks, this.#config, this.#manager);
  }
}
