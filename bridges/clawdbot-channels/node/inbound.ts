// Kite's `dispatchReplyFromConfig`, where a plugin would hand a message to the host's agent.

import { randomUUID } from "node:crypto";
import type { Channel } from "./channel.ts";
import type { Replies } from "./held.ts";
import type { Inbound } from "./messages.ts";

type Id = string | number;

/** The members of the host's message context that Kite reads. */
export interface Context {
  OriginatingChannel?: string;
  OriginatingTo?: string;
  Provider?: string;
  To?: string;
  AccountId?: string;
  MessageSid?: Id;
  SenderId?: Id;
  SenderName?: string;
  SenderIsBot?: boolean;
  SenderIsSelf?: boolean;
  ChatType?: string;
  ChatId?: Id;
  ThreadParentId?: Id;
  MessageThreadId?: Id;
  GroupSpace?: string;
  BodyForAgent?: string;
  RawBody?: string;
  Body?: string;
  WasMentioned?: boolean;
  ReplyToId?: Id;
  media?: { kind?: string }[];
}

export interface Dispatch {
  ctx: Context;
  dispatcher: Replies;
  replyOptions?: { turnAdoptionLifecycle?: { onAdopted(): Promise<void> } };
}

export type Dispatcher = (request: Dispatch) => Promise<object>;

/** Plugins leave "" where they have no id. */
const id = (value: Id | null | undefined) => value?.toString() || undefined;

function read(context: Context, channel: Channel): Inbound {
  return {
    channel: channel.parts.channel,
    account: channel.accountOf(context.AccountId),
    message_id: id(context.MessageSid),
    sender: id(context.SenderId),
    sender_name: id(context.SenderName),
    from_bot: context.SenderIsBot === true || context.SenderIsSelf === true,
    direct: context.ChatType === "direct" || context.ChatType === "dm",
    chat: id(context.ChatId),
    address: id(context.OriginatingTo ?? context.To),
    parent: id(context.ThreadParentId),
    thread: id(context.MessageThreadId),
    space: id(context.GroupSpace),
    text: context.BodyForAgent ?? context.RawBody ?? context.Body ?? "",
    attachments: context.media?.map(({ kind }) => kind ?? "unknown") ?? [],
    mentioned: context.WasMentioned ?? undefined,
    reply_to: id(context.ReplyToId),
  };
}

/**
 * Commits the message. The reply goes out later, through the plugin's `outbound`, unless the plugin
 * can answer only now, or better now: then this waits for it.
 */
export async function dispatch(channel: Channel, hasRoutes: boolean, { ctx, dispatcher, replyOptions }: Dispatch) {
  const { manager, code } = channel.parts;
  const adoption = replyOptions?.turnAdoptionLifecycle;
  const message = read(ctx, channel);
  const commit = async () => {
    const committed = manager.receive(message);
    channel.committing.add(committed);
    await committed.finally(() => channel.committing.delete(committed));
    await adoption?.onAdopted();
  };

  let final = 0;
  // After adoption a plugin goes on to the chat's next message, so the wait costs nothing.
  if (!code.official || (hasRoutes && adoption)) {
    message.message_id ??= randomUUID();
    final = await channel.held.during(message, dispatcher, () => commit().then(() => manager.answered(message)));
  } else {
    await commit();
  }
  return { queuedFinal: final > 0, counts: { tool: 0, block: 0, final }, deferredToActiveRun: final === 0 };
}
