// The messages that cross the pipe. `src/wire/messages.rs` is the other half.

import type { AccountRef } from "./wire.ts";

/** A message as its plugin understood it. */
export interface Inbound extends AccountRef {
  message_id?: string;
  /** A press on a button is no message that could be replied to. */
  press_id?: string;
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
  /** The text as the plugin would look for a command in it. */
  command?: string;
  attachments: Attachment[];
  /** Left out by plugins whose platform delivers only what is meant for the bot. */
  mentioned?: boolean;
  reply_to?: string;
  quote?: { content: string; sender?: string; own?: boolean };
}

/** One without a `path` could not be had. */
export interface Attachment {
  kind?: string;
  /** Such as `image/png`. */
  type?: string;
  name?: string;
  size?: number;
  path?: string;
  error?: string;
}

/** A chat, and the bot in it. */
export interface Place extends AccountRef {
  direct: boolean;
  chat: string;
  address?: string | null;
  thread?: string | null;
}

export interface Outbound extends Place {
  reply_to?: string | null;
  /** The message that this answers, whether or not it is shown as a reply. */
  answers?: string | null;
  /** With a file, its caption. */
  text: string;
  file?: { path: string; kind: string } | null;
  /** `instead` is the text to send if they do not fit the platform. */
  buttons?: { labels: string[]; instead: string } | null;
}

export interface Abilities {
  files: boolean;
  buttons: boolean;
  actions: string[];
  file_params: string[];
}

export interface Action extends AccountRef {
  action: string;
  params: Record<string, unknown>;
  /** Where it was asked for. */
  place: Place | null;
  space: string | null;
  sender: string | null;
  is_owner: boolean;
  /** Holds the files that `params` names. */
  folder: string;
}

export interface Typing extends Place {
  active: boolean;
}
