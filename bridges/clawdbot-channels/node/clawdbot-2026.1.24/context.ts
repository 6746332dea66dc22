// A message's context as Kite reads it, from what the plugins of this host give.

import type { Dist } from "../../../plugin-host/node/clawdbot-2026.1.24/dist.ts";
import type { Context } from "../inbound.ts";

/** These hear all of a group, and do not say whether the bot is meant. */
const BLIND_TO_MENTIONS = new Set(["signal", "zalouser"]);

export function modernised(context: Context): Context {
  const { OriginatingChannel: channel = "", OriginatingTo, ChatType, SenderId, MessageSid, ReplyToId } = context;
  return {
    ...context,
    // That has a header here, with the sender and the time.
    BodyForAgent: context.RawBody ?? context.BodyForAgent,
    // Slack's plugin leaves the mention before a command for the host's agent to remove.
    CommandBody: context.WasMentioned ? context.CommandBody?.replace(/^<@\w+>\s*/, "") : context.CommandBody,
    // Tlon's plugin gives the bot's own ship as the address of a private chat.
    OriginatingTo: channel === "tlon" && ChatType === "direct" ? `tlon:${SenderId}` : OriginatingTo,
    // Slack's gives the message that a reply would go to.
    ReplyToId: ReplyToId === MessageSid ? undefined : ReplyToId,
    WasMentioned: context.WasMentioned ?? (BLIND_TO_MENTIONS.has(channel) ? false : undefined),
  };
}

/** LINE says whom a message mentions, and its plugin drops that. */
export function noteLinesMentions(dist: Dist): void {
  dist.intercept("line/bot-message-context.js", "buildLineMessageContext", (build) => async (params) => {
    const built = await build(params);
    const mentioned: { isSelf?: boolean }[] = params.event.message.mention?.mentionees ?? [];
    if (built) built.ctxPayload.WasMentioned = mentioned.some(({ isSelf }) => isSelf);
    return built;
  });
}
