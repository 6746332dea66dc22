/** The host's config: the given channels, with every feature of its own that could act switched off. */
export function hostConfig(channels: Record<string, unknown>): object {
  const off = { enabled: false };
  return {
    channels,
    // Telegram drops the group messages of a second account unless a binding names it.
    bindings: Object.keys(channels).map((channel) => ({ agentId: "main", match: { channel, accountId: "*" } })),
    commands: { native: false, nativeSkills: false, text: false, restart: false },
    messages: { inbound: { debounceMs: 0 }, ackReactionScope: "off" },
    session: { dmScope: "per-channel-peer", threadBindings: off },
    tools: { media: { audio: off, image: off, video: off } },
    // The host's log file would keep what strangers write.
    logging: { level: "silent", consoleLevel: "warn" },
    update: { checkOnStart: false },
    telemetry: off,
    models: { catalogRefresh: off },
    discovery: { mdns: { mode: "off" } },
  };
}
