// What a plugin said about a chat with its latest message, which it wants back to act there.

import type { Channel } from "./channel.ts";
import type { Context, Dispatch } from "./inbound.ts";
import type { Inbound, Place } from "./messages.ts";

const MAX_CHATS = 500;

export interface Visit {
  context: Context;
  /** For a plugin with no other way to show typing. */
  typing?: Dispatch["replyOptions"];
}

export class Visits {
  readonly #latest = new Map<string, Visit>();

  note(message: Inbound, visit: Visit): void {
    this.#latest.delete(key(message));
    this.#latest.set(key(message), visit);
    if (this.#latest.size > MAX_CHATS) this.#latest.delete(this.#latest.keys().next().value!);
  }

  of(place: Place): Visit | undefined {
    return this.#latest.get(key(place));
  }
}

const key = ({ account, address, thread }: Inbound | Place) => JSON.stringify([account, address ?? null, thread ?? null]);

/**
 * The host's `toolContext` for a chat. Its `currentChannelId` is the chat as actions name it: a
 * send can go to a person, but a reaction needs the id of the conversation with them.
 */
export function toolContext(channel: Channel, place: Place) {
  const { plugin, cfg } = channel.parts;
  const context = channel.visits.of(place)?.context;
  const built = context && plugin.threading?.buildToolContext?.({ cfg, accountId: place.account, context });
  return { ...built, currentChannelProvider: plugin.id, currentChannelId: built?.currentChannelId ?? place.address ?? place.chat };
}
