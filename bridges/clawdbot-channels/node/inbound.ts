// Kite's `dispatchReplyFromConfig`, where a plugin would hand a message to the host's agent.

import { randomUUID } from "node:crypto";
import { withFiles } from "./attachments.ts";
import { labelIn } from "./buttons.ts";
import type { Channel } from "./channel.ts";
import { knowsMessages } from "./contract.ts";
import type { Replies } from "./held.ts";
import type { Attachment, Inbound } from "./messages.ts";
import type { Manager } from "./wire.ts";

type Id = string | number;

/** The members of the host's message context that Kite reads. */
export interface Context {
  OriginatingChannel?: string;
  OriginatingTo?: string;
  Provider?: string;
  From?: string;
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
  CommandBody?: string;
  WasMentioned?: boolean;
  ReplyToId?: Id;
  ReplyToBody?: string;
  ReplyToSender?: string;
  ReplyChain?: { senderId?: Id; senderUsername?: string }[];
  BotUsername?: string;
  media?: { path?: string; kind?: string; contentType?: string; fileName?: string }[];
  /** Older plugins have these in place of `media`. */
  MediaPath?: string;
  MediaPaths?: string[];
  MediaType?: string;
  MediaTypes?: string[];
}

export interface Dispatch {
  ctx: Context;
  dispatcher: Replies;
  replyOptions?: {
    turnAdoptionLifecycle?: { onAdopted(): Promise<void> };
    /** These show and end the typing sign. */
    onReplyStart?(): unknown;
    onTypingCleanup?(): unknown;
  };
}

export type Dispatcher = (request: Dispatch) => Promise<object>;

/** For `ReplyToSender`, which is otherwise a name that anyone could choose. */
export const THIS_BOT = randomUUID();
/** What older plugins give as the text of a message that has only files. */
const PLACEHOLDER = /^<media:\w+>( \(\d+ \w+\))?$/;

/** Plugins leave "" where they have no id. */
const id = (value: Id | null | undefined) => value?.toString() || undefined;

function read(context: Context, channel: Channel): Inbound {
  const { BodyForAgent, RawBody, Body } = context;
  const text = (BodyForAgent ?? RawBody ?? Body ?? "").replace(PLACEHOLDER, "");
  // Some plugins pass a press on as a message whose text is the button's data.
  const pressed = labelIn(text);
  const kind = context.ChatType ?? (/(^|:)(group|channel):/.test(context.From ?? "") ? "group" : "direct");
  const direct = kind === "direct" || kind === "dm";
  return {
    channel: channel.parts.channel,
    account: channel.accountOf(context.AccountId),
    message_id: id(context.MessageSid),
    sender: id(context.SenderId ?? (direct ? context.From : undefined)),
    sender_name: id(context.SenderName),
    from_bot: context.SenderIsBot === true || context.SenderIsSelf === true,
    direct,
    chat: id(context.ChatId),
    address: id(context.OriginatingTo ?? context.To ?? context.From),
    parent: id(context.ThreadParentId),
    thread: id(context.MessageThreadId),
    space: id(context.GroupSpace),
    text: pressed ?? text,
    command: context.CommandBody,
    attachments: attachments(context),
    mentioned: pressed ? true : (context.WasMentioned ?? undefined),
    reply_to: id(context.ReplyToId),
    quote: quote(context),
  };
}

function quote({ ReplyToBody, ReplyToSender, ReplyChain, BotUsername }: Context): Inbound["quote"] {
  const author = ReplyChain?.[0];
  const own = ReplyToSender === THIS_BOT || (BotUsername !== undefined && author?.senderUsername === BotUsername);
  return ReplyToBody ? { content: ReplyToBody, sender: id(author?.senderId), own } : undefined;
}

function attachments({ media, MediaPath, MediaPaths, MediaType, MediaTypes }: Context): Attachment[] {
  if (media?.length) return media.map(({ path, kind, contentType, fileName }) => ({ path, kind, type: contentType, name: fileName }));
  const paths = MediaPaths ?? (MediaPath ? [MediaPath] : []);
  return paths.map((path, index) => ({ path, type: MediaTypes?.[index] ?? MediaType }));
}

/**
 * Commits the message. The reply goes out later, through the plugin's `outbound`, unless the plugin
 * can answer only now, or better now: then this waits for it.
 */
export async function dispatch(channel: Channel, hasRoutes: boolean, { ctx, dispatcher, replyOptions }: Dispatch) {
  const { manager, code, plugin } = channel.parts;
  const adoption = replyOptions?.turnAdoptionLifecycle;
  const message = read(ctx, channel);
  channel.visits.note(message, { context: ctx, typing: plugin.heartbeat?.sendTyping ? undefined : replyOptions });
  const commit = async () => {
    const committed = receive(manager, message);
    channel.committing.add(committed);
    await committed.finally(() => channel.committing.delete(committed));
    await adoption?.onAdopted();
  };

  let final = 0;
  // LINE's answers are free, and IRC's `outbound` would connect again under another nick.
  const isBetterNow = hasRoutes || !knowsMessages(plugin);
  // After adoption a plugin goes on to the chat's next message, so the wait costs nothing.
  if (!code.official || (isBetterNow && adoption)) {
    message.message_id ??= randomUUID();
    final = await channel.held.during(message, dispatcher, () => commit().then(() => manager.answered(message)));
  } else {
    await commit();
  }
  return { queuedFinal: final > 0, counts: { tool: 0, block: 0, final }, deferredToActiveRun: final === 0 };
}

async function receive(manager: Manager, message: Inbound): Promise<unknown> {
  if (message.attachments.length === 0) return manager.receive(message);
  const maxBytes = await manager.allowance(message);
  return withFiles(message.attachments, maxBytes, (files) => manager.receive({ ...message, attachments: files }));
}
