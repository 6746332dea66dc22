// The bundled Discord plugin: the messages that it hears and sends.

import type { HostFunction } from "../../../plugin-host/node/modules.ts";
import { defer } from "../attachments.ts";
import { answerCommand } from "../discord-commands.ts";
import { type Context, THIS_BOT } from "../inbound.ts";
import { hookGateway } from "./discord-gateway.ts";
import { NO_REPLIES } from "./divert.ts";
import type { Pinned } from "./host.ts";

/** A message that has passed the plugin's checks. */
interface Checked {
  accountId: string;
  botUserId?: string;
  client: { rest: { post: HostFunction } };
  messageText: string;
  wasMentioned: boolean;
  threadChannel?: { id: string };
  threadParentId?: string;
  data: { rawMessage: RawMessage };
}

interface RawMessage {
  id: string;
  channel_id: string;
  guild_id?: string;
  content: string;
  author: User;
  member?: { nick?: string | null };
  mentions?: User[];
  attachments?: File[];
  referenced_message?: { id: string; content: string; author: User } | null;
}

interface File {
  filename: string;
  size: number;
  content_type?: string;
}

interface User {
  id: string;
  username: string;
  global_name?: string | null;
  bot?: boolean;
}

export const discord: Pinned = {
  target: ({ direct, chat, thread }) => (direct ? `user:${chat}` : `channel:${thread ?? chat}`),
  answerInPlace: answerCommand,

  hook(surroundings) {
    const { dist, dispatch } = surroundings;
    hookGateway(surroundings);
    dist.intercept("discord/monitor/message-handler.js", "createDiscordMessageHandler", (create) => (options) =>
      inOrder(create(options)),
    );
    const offer = (file: File) => ({
      path: defer({ name: file.filename, type: file.content_type, size: file.size }, async (maxBytes) => {
        const [saved] = await dist.require("discord/monitor/message-utils.js").resolveMediaList({ attachments: [file] }, maxBytes);
        return saved;
      }),
    });
    // What follows the checks would open threads and read their first post, and loses their parent.
    dist.replace("discord/monitor/message-handler.process.js", {
      processDiscordMessage(checked: Checked) {
        const { channel_id, attachments } = checked.data.rawMessage;
        return dispatch({
          ctx: { ...context(checked), media: attachments?.map(offer) },
          dispatcher: NO_REPLIES,
          replyOptions: { onReplyStart: () => checked.client.rest.post(`/channels/${channel_id}/typing`) },
        });
      },
    });

    dist.intercept("discord/send.shared.js", "resolveRest", (resolve) => (token, shared) => shared ?? forSending(resolve(token)));
    dist.intercept("discord/send.shared.js", "buildDiscordSendError", (explain) => async (error, facts) =>
      Object.assign(await explain(error, facts), { status: error?.status }),
    );
  },
};

/** The plugin looks a chat up before it goes on, so a message could overtake the one before it. */
function inOrder(handle: HostFunction): HostFunction {
  const latest = new Map<string, Promise<unknown>>();
  return async (data: Checked["data"], client) => {
    const chat = data.rawMessage.channel_id;
    const handled = Promise.allSettled([latest.get(chat)]).then(() => handle(data, client));
    latest.set(chat, handled);
    await handled.finally(() => latest.get(chat) === handled && latest.delete(chat));
  };
}

function context({ accountId, botUserId, messageText, wasMentioned, threadChannel, threadParentId, data }: Checked): Context {
  const { id, channel_id, guild_id, author, member, mentions = [], referenced_message: quoted } = data.rawMessage;
  const named = (mention: string, user: string) => {
    const name = mentions.find((it) => it.id === user)?.username;
    return name ? `@${name}` : mention;
  };
  const answersBot = quoted != null && quoted.author.id === botUserId;
  return {
    OriginatingChannel: "discord",
    OriginatingTo: `channel:${channel_id}`,
    AccountId: accountId,
    MessageSid: id,
    SenderId: author.id,
    SenderName: member?.nick ?? author.global_name ?? author.username,
    SenderIsBot: author.bot,
    ChatType: guild_id ? "channel" : "direct",
    ChatId: channel_id,
    ThreadParentId: threadParentId,
    MessageThreadId: threadChannel?.id,
    GroupSpace: guild_id,
    BodyForAgent: messageText.replace(/<@!?(\d+)>/g, named),
    WasMentioned: wasMentioned || answersBot,
    ReplyToId: quoted?.id,
    ReplyToBody: quoted?.content,
    ReplyToSender: answersBot ? THIS_BOT : undefined,
    ReplyChain: [{ senderId: quoted?.author.id }],
  };
}

/** A client whose messages ping no role and not everyone, and which leaves long waits to Kite. */
function forSending(rest: { post: HostFunction; options: object }): object {
  const post = rest.post.bind(rest);
  Object.assign(rest.options, { queueRequests: false });
  rest.post = (path: string, request) => {
    if (!path.endsWith("/messages")) return post(path, request);
    return post(path, { ...request, body: { ...request.body, allowed_mentions: { parse: ["users"] } } });
  };
  return rest;
}
