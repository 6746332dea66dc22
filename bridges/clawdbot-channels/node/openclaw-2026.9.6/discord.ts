// The `@openclaw/discord` plugin.

import { dirname, join } from "node:path";
import { Chunks } from "../../../plugin-host/node/modules.ts";
import type { Platform } from "./channel.ts";

export const discord: Platform = {
  target: ({ direct, chat }) => `${direct ? "user" : "channel"}:${chat}`,

  hook({ entry }) {
    const plugin = new Chunks(join(dirname(entry), ".setup"));
    // Slash commands, buttons and forms would get OpenClaw's own answers.
    plugin.intercept({
      chunk: "provider",
      name: "createDiscordProviderInteractionSurface",
      wrap: () => () => ({ commands: [], components: [], modals: [] }),
    });
    plugin.intercept({
      chunk: "message-handler.preflight-pluralkit",
      name: "resolveDiscordMentionState",
      wrap: (resolve) => (facts) => resolve({ ...facts, mentionedEveryone: false }),
    });
    plugin.intercept({
      chunk: "send.outbound",
      name: "sendMessageDiscord",
      wrap: (send) => (to, text, options) => send(to, text, { ...options, allowedMentions: { parse: ["users"] } }),
    });
  },
};
