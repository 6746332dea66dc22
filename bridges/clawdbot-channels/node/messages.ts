// The messages that cross the pipe. `src/wire/messages.rs` is the other half.

import type { AccountRef } from "./wire.ts";

/** A message as its plugin understood it. */
export interface Inbound extends AccountRef {
  message_id?: string;
  sender?: string;
  sender_name?: string;
  from_bot: boolean;
  direct: boolean;
  chat?: string;
  /** Where the plugin would send a reply. */
  address?: string;
  parent?: string;
  thread?: string;
  space?: string;
  text: string;
  attachments: string[];
  /** Left out by plugins whose platform delivers only what is meant for the bot. */
  mentioned?: boolean;
  reply_to?: string;
}

export interface Outbound extends AccountRef {
  direct: boolean;
  chat: string;
  address?: string | null;
  thread?: string | null;
  reply_to?: string | null;
  /** The message that this answers, whether or not it is shown as a reply. */
  answers?: string | null;
  text: string;
}
