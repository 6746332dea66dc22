// The `@openclaw/slack` plugin. It hands a press to OpenClaw's own handlers, and never dispatches it.

import { dirname, join } from "node:path";
import { Chunks } from "../../../plugin-host/node/modules.ts";
import { labelIn } from "../buttons.ts";
import type { Manager } from "../wire.ts";

/** What Bolt gives a listener of `block_actions`. */
interface Press {
  ack(): Promise<void>;
  action: { value?: string; action_ts: string };
  body: {
    user: { id: string; name?: string };
    team?: { id: string };
    channel?: { id: string };
    message?: { ts: string; thread_ts?: string; text?: string };
  };
}

export function hookSlack(entry: string, manager: Manager): void {
  new Chunks(join(dirname(entry), ".setup")).intercept({
    chunk: "provider",
    name: "registerSlackInteractionEvents",
    wrap: () => ({ ctx }) => ctx.app.action(/.+/, (press: Press) => receivePress(press, ctx.accountId, manager)),
  });
}

async function receivePress({ ack, action, body }: Press, account: string, manager: Manager): Promise<void> {
  const { user, team, channel, message } = body;
  const text = labelIn(action.value);
  if (text && channel && message) {
    await manager.receive({
      channel: "slack",
      account,
      press_id: `${user.id}-${action.action_ts}`,
      sender: user.id,
      sender_name: user.name,
      from_bot: false,
      direct: channel.id.startsWith("D"),
      chat: channel.id,
      address: `channel:${channel.id}`,
      // A message that others have answered in a thread is not itself in it.
      thread: message.thread_ts === message.ts ? undefined : message.thread_ts,
      space: team?.id,
      text,
      attachments: [],
      mentioned: true,
      reply_to: message.ts,
      quote: { content: message.text ?? "", own: true },
    });
  }
  await ack();
}
