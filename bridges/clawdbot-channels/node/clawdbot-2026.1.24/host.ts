// Clawdbot 2026.1.24 without its gateway or its agent. This folder holds all that Kite knows of
// that version's insides.

import type { Dist } from "../../../plugin-host/node/clawdbot-2026.1.24/dist.ts";
import { Sdk } from "../../../plugin-host/node/clawdbot-2026.1.24/sdk.ts";
import { Loader } from "../../../plugin-host/node/loader.ts";
import type { ChannelPlugin } from "../contract.ts";
import type { Host, Kite, Opened, Platform } from "../host.ts";
import type { Code, MenuItem, Plugin, Setup } from "../wire.ts";
import { discord } from "./discord.ts";
import { confirmDiverted, divert, nostrInbox } from "./divert.ts";
import { deferDownloads } from "./files.ts";
import { waitOutRateLimits } from "./retries.ts";
import { telegram } from "./telegram.ts";

export interface Surroundings extends Kite {
  sdk: Sdk;
  dist: Dist;
  commands: MenuItem[];
}

/** A bundled plugin that Kite hooks more closely than the rest. */
export interface Pinned extends Platform {
  /** Closes the plugin's ways around Kite, before it loads. */
  hook(surroundings: Surroundings): void;
}

const PINNED: Record<string, Pinned> = { "@clawdbot/discord": discord, "@clawdbot/telegram": telegram };
/** These ignore `threadId`, and take `replyToId` for the thread to send in. */
const THREAD_BY_REPLY = new Set(["@clawdbot/mattermost", "@clawdbot/slack"]);

export class Adapter implements Host {
  readonly config: object;
  readonly sdk: Sdk;
  readonly #kite: Kite;
  readonly #loader: Loader;

  constructor({ host: root, plugins, commands }: Setup, kite: Kite) {
    this.config = hostConfig(plugins);
    this.#kite = kite;
    this.sdk = new Sdk(root, () => this.config);
    this.#loader = new Loader(this.sdk);

    const { dist } = this.sdk;
    divert(dist, kite);
    deferDownloads(dist);
    waitOutRateLimits(dist);
    // Any plugin can reach these platforms' code through its runtime, so they are always hooked.
    for (const platform of Object.values(PINNED)) platform.hook({ ...kite, sdk: this.sdk, dist, commands });
    confirmDiverted(dist);
  }

  async open({ name, entries }: Code): Promise<Opened> {
    const runtime = this.sdk.runtime() as { channel: { reply: object } };
    Object.assign(runtime.channel.reply, { handleInboundMessage: nostrInbox(this.#kite) });
    const platform = PINNED[name];
    return {
      registers: await Promise.all(entries.map((entry) => this.#loader.import(entry))),
      runtime,
      mode: "full",
      reportsConnection: platform !== undefined,
      platform,
    };
  }

  enlist({ id, name, entries }: Code, plugin: ChannelPlugin): void {
    if (THREAD_BY_REPLY.has(name)) plugin.outbound = threadingByReply(plugin.outbound!);
    const registry = this.sdk.dist.require("plugins/runtime.js").requireActivePluginRegistry();
    registry.channels.push({ pluginId: id, plugin, source: entries[0] });
  }
}

function threadingByReply(outbound: NonNullable<ChannelPlugin["outbound"]>): ChannelPlugin["outbound"] {
  const via = (method: "sendText" | "sendMedia") => (params: { threadId?: string }) =>
    outbound[method]!({ ...params, replyToId: params.threadId });
  return { ...outbound, sendText: via("sendText"), sendMedia: via("sendMedia") };
}

/** The given channels, with every feature of the host's own that could act switched off. */
function hostConfig(plugins: Plugin[]): object {
  return {
    channels: Object.fromEntries(plugins.map(({ channel, config }) => [channel, config])),
    commands: { native: false, nativeSkills: false, text: false, useAccessGroups: false },
    messages: { inbound: { debounceMs: 0 }, ackReaction: "", ackReactionScope: "off" },
    session: { dmScope: "per-channel-peer" },
  };
}
