// What crosses the pipe. `src/wire.rs` is the other half.

export interface AccountRef {
  channel: string;
  account: string;
}

export interface Setup {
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

export interface Plugin {
  channel: string;
  id: string;
  entry: string;
  /** The channel's block, checked and with the plugin's gates opened. */
  config: unknown;
}

/** A message as its plugin understood it. */
export interface Inbound extends AccountRef {
  message_id?: string;
  sender?: string;
  sender_name?: string;
  from_bot: boolean;
  direct: boolean;
  chat?: string;
  parent?: string;
  thread?: string;
  space?: string;
  text: string;
  attachments: string[];
  mentioned: boolean;
  reply_to?: string;
}

export interface Outbound extends AccountRef {
  direct: boolean;
  chat: string;
  thread?: string | null;
  reply_to?: string | null;
  /** The message that this answers, whether or not it is shown as a reply. */
  answers?: string | null;
  text: string;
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

/** The manager, as an adapter sees it. */
export interface Manager {
  /** Resolves once the message is on the kernel's disk. */
  receive(message: Inbound): Promise<unknown>;
  link(link: Link): void;
}
