// The `@openclaw/discord` plugin.

import { dirname, join } from "node:path";
import { Chunks } from "../../../plugin-host/node/modules.ts";
import { describe } from "../../../plugin-host/node/pipe.ts";
import { buttonHandler, buttonRows } from "../discord-buttons.ts";
import { answerCommand, slashCommand } from "../discord-commands.ts";
import type { Pinned } from "./host.ts";

export const discord: Pinned = {
  target: ({ direct, chat }) => `${direct ? "user" : "channel"}:${chat}`,
  answerInPlace: answerCommand,
  withButtons: (text, labels) => ({ text, channelData: { discord: { components: buttonRows(labels) } } }),

  hook({ entry, commands, manager }) {
    const plugin = new Chunks(join(dirname(entry), ".setup"));
    // OpenClaw's slash commands, buttons and forms are never made, so nothing can reach them.
    plugin.intercept({
      chunk: "provider",
      name: "createDiscordProviderInteractionSurface",
      wrap: () => ({ accountId }) => ({
        commands: commands.map((item) => slashCommand(item, accountId, manager)),
        components: [buttonHandler(accountId, manager)],
        modals: [],
      }),
    });
    // One call, which also removes what an OpenClaw left on this bot.
    plugin.intercept({
      chunk: "provider",
      name: "runDiscordCommandDeployInBackground",
      wrap: () => ({ client, accountId }) =>
        client
          .deployCommands({ mode: "overwrite", force: true })
          .catch((error: unknown) => console.warn(`discord/${accountId} has no slash commands: ${describe(error)}`)),
    });
    connectBotsTogether(plugin);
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

/**
 * Discord lets each bot identify once in 5 s. The plugin applies that to all bots together, and
 * starts them 10 s apart to stay under it. Its limiter keeps a turn for each `shardId`, which
 * nothing else reads, so each bot gets one of its own.
 */
function connectBotsTogether(plugin: Chunks): void {
  const turns = new Map<string, number>();
  plugin.intercept({ chunk: "channel", name: "resolveDiscordStartupDelayMs", wrap: () => () => 0 });
  plugin.intercept({ chunk: "provider", name: "normalizeMaxConcurrency", wrap: () => () => Infinity });
  plugin.intercept({
    chunk: "provider",
    name: "createDiscordGatewayPlugin",
    wrap: (create) => (params) => {
      const { token } = params.discordConfig;
      if (!turns.has(token)) turns.set(token, turns.size);
      return Object.assign(create(params), { shardId: turns.get(token) });
    },
  });
}
