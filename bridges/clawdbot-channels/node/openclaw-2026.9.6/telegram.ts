// The Telegram plugin, which is bundled into the host's own chunks.

import { pathToFileURL } from "node:url";
import type { HostFunction } from "../../../plugin-host/node/modules.ts";
import type { Pinned } from "./host.ts";
import { pollOnMainThread } from "./telegram-poller.ts";

const INGRESS = "telegram-ingress-drain-factory";
const never = () => () => false;

const EMPTY_MESSAGE_CACHE = {
  record: async () => null,
  get: async () => null,
  recentBefore: async () => [],
  around: async () => [],
};

export const telegram: Pinned = {
  target: ({ chat }) => chat,

  hook({ host, entry, config, commands, manager }) {
    // Button data such as `commands_page_1` would get OpenClaw's own answer.
    host.intercept({ chunk: INGRESS, name: "createTelegramCallbackRouter", wrap: () => () => ({ async route() {} }) });
    // These would let /stop, /status and the like overtake earlier messages.
    host.intercept({ chunk: INGRESS, name: "isTelegramControlLaneText", wrap: never });
    host.intercept({ chunk: "btw-command", name: "isBtwRequestText", wrap: never });
    host.intercept({ chunk: "helpers", name: "hasLeadingBotCommandAddressedToOtherBot", wrap: never });
    // With nothing resolved the plugin still names the attachment's kind, and sends no complaint.
    host.intercept({ chunk: INGRESS, name: "resolveMedia", wrap: () => async () => null });
    // The plugin would keep every group message for good, whoever wrote it.
    host.intercept({ chunk: "send", name: "createTelegramMessageCache", wrap: () => () => EMPTY_MESSAGE_CACHE });
    // The kernel drops repeats, so the plugin need not write down each message as well.
    host.intercept({ chunk: INGRESS, name: "claimTelegramMessageDispatchReplay", wrap: () => async () => ({}) });
    // A queue for each bot, not account: a new bot's updates would pass for repeats of the old one's.
    const { accounts } = config as { accounts: Record<string, { botToken: string }> };
    host.intercept({
      chunk: "bot-message",
      name: "resolveTelegramIngressSpoolDir",
      wrap: (resolve) => (params) => resolve({ ...params, accountId: accounts[params.accountId]!.botToken.split(":")[0] }),
    });

    const menu = commands.map(({ command, description }) => ({ command, description }));
    host.intercept({
      chunk: "bot-native-command-menu",
      name: "syncTelegramMenuCommands",
      wrap: (sync) => (params) => sync({ ...params, commandsToRegister: menu }),
    });

    host.intercept({
      chunk: "send",
      name: "createTelegramAccountThrottler",
      wrap: (create) => (throttler) => {
        const account = create(throttler);
        return { ...account, transformer: withoutPacedTyping(account.transformer) };
      },
    });

    pollOnMainThread(host, new URL("../../", pathToFileURL(entry)), manager);
  },
};

/**
 * Typing would take the chat's one call a second, and so delay the reply. In a group it would
 * follow every message, also those that the agent never answers.
 */
function withoutPacedTyping(paced: HostFunction): HostFunction {
  return (call, method, payload, signal) => {
    if (method !== "sendChatAction") return paced(call, method, payload, signal);
    const isGroup = Number(payload.chat_id) < 0;
    return isGroup ? Promise.resolve({ ok: true, result: true }) : call(method, payload, signal);
  };
}
