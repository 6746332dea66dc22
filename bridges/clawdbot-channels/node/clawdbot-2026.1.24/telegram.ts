// The bundled Telegram plugin.

import type { HostFunction } from "../../../plugin-host/node/modules.ts";
import { type Context, THIS_BOT } from "../inbound.ts";
import { deferTelegramFile } from "../telegram-files.ts";
import { modernised } from "./context.ts";
import { NO_REPLIES } from "./divert.ts";
import type { Pinned } from "./host.ts";
import { poll } from "./telegram-poller.ts";

/** grammY's context of an update. */
interface Update {
  me: { id: number };
  message: Parameters<typeof deferTelegramFile>[0] & {
    chat: { id: number; is_forum?: boolean };
    from?: { is_bot: boolean };
    is_topic_message?: boolean;
    reply_to_message?: { message_id: number; from?: { id: number }; forum_topic_created?: object };
  };
}

export const telegram: Pinned = {
  target: ({ chat }) => chat,

  hook(surroundings) {
    const { dist, dispatch } = surroundings;
    dist.replace("telegram/monitor.js", { monitorTelegramProvider: (run) => poll(run, surroundings) });
    dist.replace("telegram/bot-native-commands.js", { registerTelegramNativeCommands() {} });
    // This would let /stop, /status and the like overtake earlier messages.
    dist.intercept("telegram/bot.js", "getTelegramSequentialKey", () => (update) => String(update.chat?.id));

    // The plugin's own handlers answer buttons, hold albums and long texts back on a timer to merge
    // them, and swallow every failure.
    const fileIn = (update: Update, { token, proxyFetch }: { token: string; proxyFetch?: HostFunction }) =>
      deferTelegramFile(update.message, (maxBytes) =>
        dist.require("telegram/bot/delivery.js").resolveMedia(update, maxBytes, token, proxyFetch),
      );
    dist.replace("telegram/bot-handlers.js", {
      registerTelegramHandlers: ({ bot, opts, processMessage }) =>
        bot.on("message", (update: Update) => processMessage(update, [fileIn(update, opts) ?? []].flat(), [])),
    });

    dist.replace("telegram/bot-message-dispatch.js", {
      dispatchTelegramMessage: ({ context: { ctxPayload, primaryCtx, sendTyping } }) =>
        dispatch({
          ctx: completed(modernised(ctxPayload), primaryCtx),
          dispatcher: NO_REPLIES,
          replyOptions: { onReplyStart: sendTyping },
        }),
    });
  },
};

/** Adds what the plugin leaves out of its context. */
function completed(context: Context, { me, message }: Update): Context {
  const { chat, from, is_topic_message, reply_to_message: quoted } = message;
  const answersBot = quoted?.from?.id === me.id && !quoted.forum_topic_created;
  return {
    ...context,
    ChatId: chat.id,
    SenderIsBot: from?.is_bot,
    // Outside a forum, Telegram gives every chain of replies a thread id.
    MessageThreadId: chat.is_forum || is_topic_message ? context.MessageThreadId : undefined,
    WasMentioned: context.WasMentioned || answersBot,
    ReplyToId: quoted?.message_id,
    ReplyToSender: answersBot ? THIS_BOT : undefined,
    ReplyChain: [{ senderId: quoted?.from?.id }],
  };
}
