// Messages whose plugin waits for the reply, to send it as part of handling the message.

import type { Inbound, Outbound } from "./messages.ts";

/** The host's `ReplyDispatcher`. */
export interface Replies {
  sendFinalReply(payload: object): boolean;
  waitForIdle(): Promise<unknown>;
  getFailedCounts?(): { final: number };
}

interface Hold {
  message: Inbound;
  replies: Replies;
  sent: number;
}

export class Held {
  readonly #holds = new Set<Hold>();

  /** Offers `replies` for the message's chat while `wait` runs. Returns how many went that way. */
  async during(message: Inbound, replies: Replies, wait: () => Promise<unknown>): Promise<number> {
    const hold = { message, replies, sent: 0 };
    this.#holds.add(hold);
    await wait().finally(() => this.#holds.delete(hold));
    return hold.sent;
  }

  /** Returns whether a message that waits in this chat took the reply. */
  async answer(reply: Outbound, payload: object): Promise<boolean> {
    const here = [...this.#holds].filter(({ message }) => isSameChat(message, reply));
    const hold = here.find(({ message }) => message.message_id === reply.answers) ?? here[0];
    if (!hold) return false;

    const failures = () => hold.replies.getFailedCounts?.().final;
    const failuresBefore = failures();
    if (!hold.replies.sendFinalReply(payload)) return false;
    await hold.replies.waitForIdle();
    if (failures() !== failuresBefore) return false;
    hold.sent += 1;
    return true;
  }
}

/** An address alone does not tell: a plugin may give the bot's own for every chat. */
function isSameChat(message: Inbound, reply: Outbound): boolean {
  const isSamePlace = message.direct
    ? message.sender === reply.chat
    : message.address === reply.address && [message.chat ?? reply.chat, message.parent].includes(reply.chat);
  return isSamePlace && message.direct === reply.direct && message.account === reply.account && message.thread === (reply.thread ?? undefined);
}
