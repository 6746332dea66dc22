// What crosses the pipe, apart from messages. `src/wire/mod.rs` is the other half.

import type { Inbound } from "./messages.ts";

export interface AccountRef {
  channel: string;
  account: string;
}

export interface Setup {
  dialect: "openclaw" | "clawdbot";
  /** The host package's folder. */
  host: string;
  plugins: Plugin[];
  /** The commands for the platform's menu. */
  commands: MenuItem[];
}

export interface MenuItem {
  command: string;
  description: string;
  /** What follows the command, in order. */
  words: Word[];
}

export interface Word {
  name: string;
  description: string;
  kind: "fixed" | "required" | "optional";
}

/** A plugin's package. */
export interface Code {
  id: string;
  name: string;
  version: string;
  folder: string;
  entries: string[];
  /** Whether it is by the host's makers. */
  official: boolean;
}

export interface Plugin {
  channel: string;
  code: Code;
  /** The channel's block, checked and with the plugin's gates opened. */
  config: unknown;
  /** Whether its HTTP routes are served. */
  listens: boolean;
}

/** What a plugin says of one of its channels. */
export interface Offer {
  channel: string;
  schema?: object;
  ui_hints?: object;
  /** The longest text that it sends as one message. */
  text_limit?: number;
  logs_in: boolean;
}

export interface Failure {
  message: string;
  status?: number;
  retry_after_seconds?: number;
}

/** Rust's `Result`. */
export type Outcome<T> = { Ok: T } | { Err: Failure };

export interface Bot {
  name?: string;
  application_id?: string;
  /** False when the platform keeps the text of ordinary group messages from the bot. */
  reads_groups?: boolean;
}

export interface Link extends AccountRef {
  connected: boolean;
  error?: string;
}

export interface Route {
  id: number;
  /** Without one, the handler itself tells whether a request is its own. */
  path?: string;
  prefix: boolean;
}

export interface HttpMessage {
  headers: [string, string][];
  /** In base64. */
  body: string;
}

export interface Webhook extends HttpMessage {
  route: number;
  method: string;
  /** The path and the query. */
  target: string;
  client: string;
}

/** The manager, as an adapter sees it. */
export interface Manager {
  /** Resolves once the message is on the kernel's disk. */
  receive(message: Inbound): Promise<unknown>;
  /** The most bytes to fetch of each of a message's files, or null to fetch none. */
  allowance(message: Inbound): Promise<number | null>;
  /** Resolves once a message that was received has no turn and no reply to come. */
  answered(message: Inbound): Promise<unknown>;
  link(link: Link): void;
  routes(channel: string, routes: Route[]): void;
  /** Shows text to the operator who is logging in. */
  say(text: string): void;
}
