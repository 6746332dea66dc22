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
  async answer({ account, address, thread, answers }: Outbound, payload: object): Promise<boolean> {
    const here = [...this.#holds].filter(
      ({ message }) => message.account === account && message.address === address && message.thread === (thread ?? undefined),
    );
    const hold = here.find(({ message }) => message.message_id === answers) ?? here[0];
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
