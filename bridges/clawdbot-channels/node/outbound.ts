// Sends one part of a reply through its plugin.

import { dirname } from "node:path";
import { describe } from "../../plugin-host/node/pipe.ts";
import { withButtons } from "./buttons.ts";
import type { Channel } from "./channel.ts";
import { type ChannelPlugin, knowsMessages, type SendResult } from "./contract.ts";
import { failure } from "./failure.ts";
import type { Outbound } from "./messages.ts";
import type { Outcome } from "./wire.ts";

export async function send(channel: Channel, message: Outbound): Promise<Outcome<{ message_id?: string }>> {
  try {
    const sent = await deliver(channel, message);
    if (sent?.ok === false) throw sent.error ?? new Error("the plugin did not send it");
    return { Ok: { message_id: sent?.messageId?.toString() || undefined } };
  } catch (error) {
    return { Err: failure(error) };
  }
}

async function deliver(channel: Channel, message: Outbound): Promise<SendResult | undefined> {
  const { plugin, platform, cfg } = channel.parts;
  const { file, buttons } = message;
  const context = {
    cfg,
    accountId: message.account,
    to: platform?.target(message) ?? message.address ?? message.chat,
    threadId: message.thread ?? undefined,
    // Otherwise the plugin would print the id.
    replyToId: (knowsMessages(plugin) && message.reply_to) || undefined,
    text: message.text,
  };
  if (file) return sendFile(plugin, file, context);
  if (buttons) {
    const payload = platform?.withButtons?.(message.text, buttons.labels) ?? (await withButtons(plugin, buttons.labels, context));
    if (payload) return plugin.outbound!.sendPayload!({ ...context, payload });
  }

  const text = buttons?.instead ?? message.text;
  const placed = await platform?.answerInPlace?.(message);
  if (placed) return { messageId: placed };
  if (await channel.held.answer(message, { text })) return undefined;
  if (!plugin.outbound?.sendText) throw new Error("the plugin can only answer a message that has just come");
  return plugin.outbound.sendText({ ...context, text });
}

async function sendFile({ outbound }: ChannelPlugin, { path, kind }: NonNullable<Outbound["file"]>, context: object) {
  const sendAs = (audioAsVoice: boolean) => {
    const media = { ...context, mediaUrl: path, mediaLocalRoots: [dirname(path)], audioAsVoice };
    // Some plugins look for the flag only in a payload.
    const payload = { mediaUrl: path, audioAsVoice };
    return audioAsVoice && outbound!.sendPayload ? outbound!.sendPayload({ ...media, payload }) : outbound!.sendMedia!(media);
  };
  if (kind !== "voice") return sendAs(false);
  return sendAs(true).catch((error: unknown) => {
    // The plugin could not convert it, and so has sent nothing.
    if (/ffmpeg|ffprobe/i.test(describe(error))) return sendAs(false);
    throw error;
  });
}
