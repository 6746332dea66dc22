// What a plugin can do besides sending: its actions, and the typing sign.

import { showsButtons } from "./buttons.ts";
import type { Channel } from "./channel.ts";
import { failure } from "./failure.ts";
import type { Abilities, Action, Typing } from "./messages.ts";
import { toolContext } from "./visits.ts";
import type { Outcome } from "./wire.ts";

export function abilities({ parts: { plugin, cfg } }: Channel, accountId: string): Abilities {
  const offered = plugin.actions?.describeMessageTool?.({ cfg, accountId, currentChannelProvider: plugin.id });
  return {
    files: plugin.outbound?.sendMedia !== undefined && plugin.capabilities?.media !== false,
    buttons: showsButtons(plugin),
    actions: offered?.actions ?? plugin.actions?.listActions?.({ cfg }) ?? [],
    // A list, or one for each action.
    file_params: Object.values(offered?.mediaSourceParams ?? []).flat(),
  };
}

/** Returns the plugin's result as text. */
export async function act(channel: Channel, request: Action): Promise<Outcome<string>> {
  const { plugin, cfg } = channel.parts;
  const { account: accountId, action, place, space, sender, is_owner, folder } = request;
  try {
    const here = place && toolContext(channel, place);
    const params = { ...(here && defaults(request, here.currentChannelId)), ...request.params };
    if (action === "poll" && plugin.actions?.supportsAction?.({ action }) === false) {
      return { Ok: JSON.stringify(await plugin.outbound!.sendPoll!({ cfg, accountId, ...poll(params) })) };
    }
    const { content, details } = await plugin.actions!.handleAction!({
      channel: plugin.id,
      action,
      cfg,
      accountId,
      params: { guildId: space ?? undefined, ...params },
      toolContext: here ?? undefined,
      requesterAccountId: here ? accountId : undefined,
      requesterSenderId: sender,
      senderIsOwner: is_owner,
      // Kite has decided which chats the caller may reach.
      conversationReadOrigin: "direct-operator",
      mediaLocalRoots: [folder],
    });
    // The text is usually the details again, with indentation that a model would pay for.
    return { Ok: details ? JSON.stringify(details) : content.map(({ text }) => text).join("\n") };
  } catch (error) {
    return { Err: failure(error) };
  }
}

function defaults({ action, params, place }: Action, to: string): object {
  if (["to", "channelId", "chatId"].some((name) => name in params)) return {};
  // The actions that change or delete a channel take `channelId` too, and must be told it.
  return { to, threadId: place?.thread ?? undefined, channelId: action === "channel-info" ? to.replace(/^channel:/, "") : undefined };
}

/** Some plugins leave polls to the host, which sends them through `outbound`. */
function poll({ to, threadId, pollQuestion, pollOption, pollMulti, pollDurationHours }: Record<string, unknown>): object {
  if (!pollQuestion || !Array.isArray(pollOption)) throw new Error("pollQuestion and a list as pollOption required");
  const maxSelections = pollMulti ? pollOption.length : 1;
  return { to, threadId, poll: { question: pollQuestion, options: pollOption, maxSelections, durationHours: pollDurationHours } };
}

export async function showTyping(channel: Channel, { active, ...place }: Typing): Promise<void> {
  const { plugin, cfg } = channel.parts;
  const own = channel.visits.of(place)?.typing;
  const where = { cfg, accountId: place.account, to: toolContext(channel, place).currentChannelId, threadId: place.thread };
  if (active) await (own ? own.onReplyStart?.() : plugin.heartbeat?.sendTyping?.(where));
  else await (own ? own.onTypingCleanup?.() : plugin.heartbeat?.clearTyping?.(where));
}
