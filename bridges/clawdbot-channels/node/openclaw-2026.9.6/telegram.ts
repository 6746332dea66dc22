// The Telegram plugin, which is bundled into the host's own chunks.

import { pathToFileURL } from "node:url";
import type { HostFunction } from "../../../plugin-host/node/modules.ts";
import { receivePress, type Update } from "../telegram-buttons.ts";
import { deferTelegramFile } from "../telegram-files.ts";
import type { Pinned } from "./host.ts";
import { pollOnMainThread } from "./telegram-poller.ts";

const INGRESS = "telegram-ingress-drain-factory";
const never = () => () => false;

const EMPTY_MESSAGE_CACHE = {
  record: async () => null,
  recordResolvedMedia: async () => {},
  get: async () => null,
  recentBefore: async () => [],
  around: async () => [],
};

export const telegram: Pinned = {
  target: ({ chat }) => chat,

  hook({ host, entry, config, commands, manager }) {
    host.intercept({
      chunk: INGRESS,
      name: "createTelegramCallbackRouter",
      wrap: () => ({ params }) => ({ route: (update: Update) => receivePress(update, params.accountId, manager) }),
    });
    // These would let /stop, /status and the like overtake earlier messages.
    host.intercept({ chunk: INGRESS, name: "isTelegramControlLaneText", wrap: never });
    host.intercept({ chunk: "btw-command", name: "isBtwRequestText", wrap: never });
    host.intercept({ chunk: "helpers", name: "hasLeadingBotCommandAddressedToOtherBot", wrap: never });
    host.intercept({
      chunk: INGRESS,
      name: "resolveMedia",
      wrap: (resolve) => async (params) => deferTelegramFile(params.ctx.message, () => resolve(params)),
    });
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
        // The plugin would show typing for every message, whoever wrote it.
        const chatActions = { ...account.chatActions, sendChatAction: async () => {} };
        return { ...account, chatActions, transformer: withoutPacedTyping(account.transformer) };
      },
    });

    pollOnMainThread(host, new URL("../../", pathToFileURL(entry)), manager);
  },
};

/** Typing would take the chat's one call a second, and so delay the reply. */
function withoutPacedTyping(paced: HostFunction): HostFunction {
  return (call, method, ...rest) => (method === "sendChatAction" ? call(method, ...rest) : paced(call, method, ...rest));
}
