// Sends one part of a reply through its plugin.

import type { Channel } from "./channel.ts";
import { failure } from "./failure.ts";
import type { Outbound } from "./messages.ts";
import type { Outcome } from "./wire.ts";

export async function send(channel: Channel, message: Outbound): Promise<Outcome<{ message_id?: string }>> {
  const { plugin, platform, cfg } = channel.parts;
  try {
    const placed = await platform?.answerInPlace?.(message);
    if (placed) return { Ok: { message_id: placed } };
    if (await channel.held.answer(message, { text: message.text })) return { Ok: {} };

    if (!plugin.outbound?.sendText) throw new Error("the plugin can only answer a message that has just come");
    const sent = await plugin.outbound.sendText({
      cfg,
      accountId: message.account,
      to: platform?.target(message) ?? message.address ?? message.chat,
      threadId: message.thread ?? undefined,
      replyToId: message.reply_to ?? undefined,
      text: message.text,
    });
    if (sent?.ok === false) throw sent.error ?? new Error("the plugin did not send it");
    return { Ok: { message_id: sent?.messageId?.toString() || undefined } };
  } catch (error) {
    return { Err: failure(error) };
  }
}
