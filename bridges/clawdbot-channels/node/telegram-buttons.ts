// A press on one of Kite's buttons in Telegram.

import { labelIn } from "./buttons.ts";
import type { Manager } from "./wire.ts";

/** In a forum, the topic of a message that is in no other. */
const GENERAL_TOPIC = 1;

/** grammY's context of an update. */
export interface Update {
  callbackQuery?: {
    id: string;
    data?: string;
    from: { id: number; is_bot: boolean; first_name: string; last_name?: string };
    message?: {
      message_id: number;
      text?: string;
      message_thread_id?: number;
      is_topic_message?: boolean;
      chat: { id: number; type: string; is_forum?: boolean };
    };
  };
  answerCallbackQuery(): Promise<unknown>;
}

/** Any other data, such as `commands_page_1`, would get the host's own answer, and gets none. */
export async function receivePress(update: Update, account: string, manager: Manager): Promise<void> {
  const { id, data, from, message } = update.callbackQuery ?? {};
  const text = labelIn(data);
  if (!text || !from || !message) return;
  const { chat, is_topic_message, message_thread_id } = message;
  const thread = is_topic_message ? message_thread_id : chat.is_forum ? GENERAL_TOPIC : undefined;
  await manager.receive({
    channel: "telegram",
    account,
    press_id: id,
    sender: String(from.id),
    sender_name: [from.first_name, from.last_name].join(" ").trim(),
    from_bot: from.is_bot,
    direct: chat.type === "private",
    chat: String(chat.id),
    thread: thread?.toString(),
    text,
    attachments: [],
    mentioned: true,
    reply_to: String(message.message_id),
    quote: { content: message.text ?? "", own: true },
  });
  // It only ends the button's spinner, and fails for a press that waited while Kite was down.
  update.answerCallbackQuery().catch(() => {});
}
