import type { Plugin } from "../wire.ts";

/** The host's config: the given channels, with every feature of its own that could act switched off. */
export function hostConfig(plugins: Plugin[]): object {
  const off = { enabled: false };
  return {
    channels: Object.fromEntries(plugins.map(({ channel, config }) => [channel, config])),
    // Telegram drops the group messages of a second account unless a binding names it.
    bindings: plugins.map(({ channel }) => ({ agentId: "main", match: { channel, accountId: "*" } })),
    commands: { native: false, nativeSkills: false, text: false, restart: false },
    messages: { inbound: { debounceMs: 0 }, ackReactionScope: "off" },
    session: { dmScope: "per-channel-peer", threadBindings: off },
    tools: { media: { audio: off, image: off, video: off } },
    update: { checkOnStart: false },
    telemetry: off,
    models: { catalogRefresh: off },
    discovery: { mdns: { mode: "off" } },
  };
}
