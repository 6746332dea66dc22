// The types on Kite's wire. scripts/types writes this file from sdk/protocol.

export type CallerKind =
  | "kernel"
  | "launcher"
  | "module"
  | "operator"
  /**
   * A client whose token acts as one peer.
   */
  | "peer";
export type ChatType = "direct" | "group";
/**
 * A bearer token. It prints as a mask, so that it cannot reach a log by accident.
 */
export type Token = string;
export type MediaKind =
  | "image"
  | "sticker"
  | "audio"
  | "video"
  | "file"
  /**
   * A spoken note, which chat apps play in place.
   */
  | "voice";
/**
 * A string that borrows from its frame unless it holds escapes.
 */
export type Text = string;
export type ErrorCode = number;
/**
 * Each says who runs it, and what its `data` holds.
 */
export type Point =
  | "before_compaction"
  /**
   * The agent, in a session's first turn: `{messages}`, which stay at the head of its requests.
   */
  | "session_start"
  /**
   * The agent, before each request: `{messages, model_override, round}`. `round` counts from 0
   * within the turn named by `turn_id`.
   */
  | "before_llm_call"
  /**
   * The kernel: `{tool, name, call_id, args}`, with the full name and the bare one.
   */
  | "before_tool_call"
  /**
   * The kernel: `{content, channel, to}`.
   */
  | "before_message_send"
  /**
   * The kernel: the data of `channel.message.received`.
   */
  | "message_received"
  /**
   * The kernel: `{tool, name, call_id, args, result, error, duration_ms}`.
   */
  | "after_tool_call"
  /**
   * The agent, once it has its answer: `{messages, success, duration_ms}`.
   */
  | "turn_end"
  /**
   * The kernel: `{content, channel, to}`.
   */
  | "message_sent"
  /**
   * The kernel: `{session_id}`.
   */
  | "session_end";
export type Part =
  | {
      text: string;
      type: "text";
    }
  | {
      type: "other";
    };

export interface Abilities {
  /**
   * Such as `react` and `pin`.
   *
   * @default []
   */
  actions?: string[];
  /**
   * @default false
   */
  buttons?: boolean;
  /**
   * The actions' parameters that name a file, besides the usual ones such as `media`.
   *
   * @default []
   */
  file_params?: string[];
  /**
   * @default false
   */
  files?: boolean;
}
/**
 * Who made a routed call. The kernel sets it, so it can be trusted.
 */
export interface Caller {
  id: string;
  kind: CallerKind;
}
export interface Chat {
  /**
   * What the channel's module calls this chat when it sends. It gets it back with each reply.
   */
  address?: string | null;
  /**
   * For a thread, the id of the group that it is in.
   */
  id: string;
  /**
   * A Discord server or a Slack workspace.
   */
  space?: string | null;
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   */
  thread?: string | null;
  /**
   * @default "direct"
   */
  type?: ChatType;
}
/**
 * Whom a caller says that it acts for. Other members are ignored, so a [`Context`] also does.
 */
export interface Claim {
  /**
   * @default null
   */
  agent_identity?: string | null;
  /**
   * @default null
   */
  channel?: string | null;
  /**
   * A peer's id, or one of their accounts.
   *
   * @default null
   */
  peer_identity?: string | null;
  /**
   * One of that peer's. It decides the agent, the channel and the chat.
   *
   * @default null
   */
  session?: SessionRef | null;
}
export interface SessionRef {
  id: string;
}
/**
 * Whom a call is for, and where. The kernel fills in all of it.
 */
export interface Context {
  /**
   * Which bot. Set with a session, as is `chat`.
   */
  account: string | null;
  agent_identity: string;
  /**
   * Without a session, the route: `cli`, `http` or `rpc`.
   */
  channel: string;
  chat: Chat | null;
  is_owner: boolean;
  /**
   * The message that began that turn.
   */
  message_id?: string | null;
  /**
   * A person, who may have accounts on several channels.
   */
  peer_identity: string;
  /**
   * The peer's role with this agent.
   */
  role: string;
  /**
   * The peer's id on the platform. Set during their turn.
   */
  sender: string | null;
  session: SessionRef | null;
  /**
   * One for each agent and person, or agent and group or thread. It exists.
   */
  workspace: string;
}
/**
 * All that a connection needs, and the first line on a module's stdin.
 */
export interface Credentials {
  kernel_port: number;
  module_id: string;
  token: Token;
}
/**
 * The kernel's call to a channel module: send the next part of this message.
 */
export interface Deliver {
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   */
  account: string;
  /**
   * The chat's `address`, unless the send names a chat that no message came from.
   */
  address: string | null;
  /**
   * The message that this answers, whether or not it should be shown as a reply.
   */
  answers: string | null;
  buttons?: string[];
  channel: string;
  chat_type: ChatType;
  content: string;
  /**
   * The same in every attempt and for every part.
   */
  id: string;
  media?: Media[];
  /**
   * How many parts the platform already has.
   */
  parts_sent: number;
  /**
   * The message to show this as a reply to.
   */
  reply_to: string | null;
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   */
  thread: string | null;
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   */
  to: string;
}
export interface Media {
  /**
   * For `file`, the kernel goes by the name's ending.
   *
   * @default "file"
   */
  kind?: MediaKind;
  /**
   * Defaults to the last part of `path`.
   */
  name?: string | null;
  /**
   * Absolute, but in a turn or an admitted message it starts from their `workspace`.
   */
  path: string;
}
export interface Delivered {
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   *
   * @default null
   */
  message_id?: string | null;
  /**
   * Parts remain: the kernel records this one and calls again.
   *
   * @default false
   */
  more?: boolean;
}
export interface Delivery {
  data: unknown;
  event: Text;
  event_id: Text;
  source: string;
  timestamp: number;
}
/**
 * Its result may hold any of [`CHANGEABLE`], or `block: true` with a `reason`.
 */
export interface HookCall {
  /**
   * `None` for a step that is taken for nobody, at which no plugin's hook runs.
   */
  context: Context | null;
  data: {
    [k: string]: unknown;
  };
  /**
   * Whose hook is meant, where a module has several at one point.
   */
  plugin?: string | null;
}
export interface HookFile {
  /**
   * The file that has `handle`.
   */
  handler: string;
  offer: HookOffer;
  point: Point;
}
/**
 * An entry under `hooks` in a registration, by point. A list of them is also taken.
 */
export interface HookOffer {
  /**
   * It runs only where `plugin:<id>` is allowed without asking.
   *
   * @default null
   */
  plugin?: string | null;
  /**
   * The highest runs first.
   *
   * @default 0
   */
  priority?: number;
  /**
   * If it fails, the step is blocked. Otherwise it is skipped.
   *
   * @default false
   */
  required?: boolean;
  /**
   * In place of ten seconds.
   *
   * @default null
   */
  timeout_ms?: number | null;
}
/**
 * What a provider gets, once the gate has let a call through. Its args fit its schema.
 */
export interface Invocation {
  args: {
    [k: string]: unknown;
  };
  call_id: string;
  context: Context;
  /**
   * From the tool's file under `permissions/`.
   */
  settings?: unknown;
}
export interface Layout {
  /**
   * The module's folder. Errors name files from here.
   *
   * @default ""
   */
  folder: string;
  /**
   * Each `hooks/<point>.<ending>`.
   *
   * @default []
   */
  hooks: HookFile[];
  /**
   * @default null
   */
  module_type: string | null;
  /**
   * From `module.md`, for the registration.
   *
   * @default null
   */
  name: string | null;
  /**
   * For `runtime: deno`.
   *
   * @default {"env":[],"memory_mb":128,"net":[],"read":[],"timeout":10,"write":[]}
   */
  sandbox: Sandbox;
  /**
   * The JSON Schema of the module's settings, if it has any.
   *
   * @default null
   */
  settings: unknown;
  /**
   * Each `tools/<folder>/`, by the tool's name.
   *
   * @default {}
   */
  tools: {
    [k: string]: ToolFolder;
  };
  /**
   * @default null
   */
  version: string | null;
}
/**
 * All that a sandboxed handler may reach.
 */
export interface Sandbox {
  /**
   * Names of variables.
   *
   * @default []
   */
  env: string[];
  /**
   * @default 128
   */
  memory_mb: number;
  /**
   * `host` or `host:port`.
   *
   * @default []
   */
  net: string[];
  /**
   * Files and folders, from the module's folder. `$workspace` is the caller's, and `$data` the
   * module's own.
   *
   * @default []
   */
  read: string[];
  /**
   * Seconds for one call.
   *
   * @default 10
   */
  timeout: number;
  /**
   * @default []
   */
  write: string[];
}
export interface ToolFolder {
  /**
   * The file that has `execute`, and perhaps `check_permission`.
   */
  handler: string;
  offer: ToolOffer;
}
/**
 * An entry under `tools` in a registration. Its key is the method that the kernel calls, with an
 * [`Invocation`].
 */
export interface ToolOffer {
  /**
   * Why every call needs an owner's yes.
   */
  ask?: string | null;
  /**
   * What an operator should know before allowing it. `kite why` shows it.
   */
  caveat?: string | null;
  /**
   * @default ""
   */
  description?: string;
  /**
   * Its path under the module's `base_url`.
   */
  endpoint?: string | null;
  /**
   * Defaults to the key, which can hold no dot and be used only once.
   */
  name?: string | null;
  /**
   * Wildcards do not grant it.
   *
   * @default false
   */
  optional?: boolean;
  /**
   * JSON Schema, or the short form `{"path": "string", "limit": "integer?"}`.
   *
   * @default null
   */
  parameters?: unknown;
  /**
   * The plugin that has it. It stands for the module in the tool's full name.
   */
  plugin?: string | null;
  /**
   * How long a call may take, in place of two minutes.
   */
  timeout_ms?: number | null;
}
/**
 * A message from a platform. Publishing it is answered once it is on disk.
 */
export interface MessageReceived {
  /**
   * Which bot heard it. Defaults to `default`.
   */
  account?: string | null;
  /**
   * The agent that should answer. Defaults to `main`.
   */
  agent?: string | null;
  channel: string;
  /**
   * Defaults to the direct chat whose id is the sender's.
   */
  chat?: Chat | null;
  content: string;
  media?: Media[];
  /**
   * Whether it mentions the bot or replies to it.
   *
   * @default false
   */
  mentioned?: boolean;
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   */
  message_id?: string | null;
  /**
   * What the message that it replies to says.
   */
  quote?: Quote | null;
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   */
  reply_to?: string | null;
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   */
  sender: string;
  sender_name?: string | null;
}
/**
 * The kernel drops the quoted words of someone who may not talk in that chat.
 */
export interface Quote {
  content: string;
  /**
   * Whether this bot did.
   *
   * @default false
   */
  own?: boolean;
  /**
   * Who wrote them, if the platform says.
   */
  sender?: string | null;
}
export interface Published {
  duplicate?: boolean;
}
/**
 * Queues a message, for a session or else for `channel` and `to`. Answered once it is on disk.
 */
export interface QueueSend {
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   */
  account?: string | null;
  /**
   * Labels. A press comes back as a message with that text.
   *
   * @default []
   */
  buttons?: string[];
  channel?: string | null;
  /**
   * @default ""
   */
  content?: string;
  /**
   * A repeated key sends nothing, and returns the first id.
   */
  key?: string | null;
  /**
   * The kernel copies each, so the caller may remove it once this is answered.
   *
   * @default []
   */
  media?: Media[];
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   */
  reply_to?: string | null;
  session_id?: string | null;
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   */
  thread?: string | null;
  /**
   * A platform's id of a sender, chat, thread, space or message, or the name of a bot account.
   */
  to?: string | null;
}
export interface Queued {
  id: string;
}
export interface Registration {
  /**
   * @default null
   */
  base_url?: string | null;
  /**
   * @default []
   */
  channels?: string[];
  /**
   * @default {}
   */
  events_publish?: {
    [k: string]: unknown;
  };
  /**
   * @default {}
   */
  events_subscribe?: {
    [k: string]: unknown;
  };
  /**
   * @default false
   */
  graceful_shutdown?: boolean;
  /**
   * @default {}
   */
  hooks?: {
    [k: string]: unknown;
  };
  /**
   * @default {}
   */
  metadata?: {
    [k: string]: unknown;
  };
  /**
   * The connection's own id, which is also the default.
   *
   * @default null
   */
  module_id?: string | null;
  /**
   * @default null
   */
  module_type?: string | null;
  /**
   * @default null
   */
  name?: string | null;
  /**
   * It will call `channel.report`, and until then its channels count as starting.
   */
  reports_accounts?: boolean;
  skills?: SkillOffer[];
  /**
   * @default {}
   */
  tools?: {
    [k: string]: unknown;
  };
  /**
   * @default null
   */
  version?: string | null;
}
/**
 * An entry under `skills` in a registration. To load it, the kernel calls [`LoadSkill`].
 */
export interface SkillOffer {
  /**
   * The chat command that invokes it, without the slash.
   */
  command?: string | null;
  /**
   * The tool that the command calls, in place of the model.
   */
  command_tool?: string | null;
  description: string;
  /**
   * Those who may use the skill may read this folder.
   */
  folder: string;
  /**
   * Whether models are told of it.
   */
  in_index: boolean;
  /**
   * The folder that holds its `permissions/`, if that is not the registering module's.
   */
  module_folder?: string | null;
  name: string;
  /**
   * It is offered only to those who may use `exec`.
   *
   * @default false
   */
  runs_commands?: boolean;
}
/**
 * The data of a failed `send`. An error without it is retried a few times.
 */
export interface Retry {
  retry: boolean;
  retry_after_ms?: number | null;
}
export interface RpcError {
  code: ErrorCode;
  data?: unknown;
  message: string;
}
/**
 * Settings as people may see them: secrets masked, and `${VAR}` as it is written.
 */
export interface Shown {
  schema: unknown;
  values: {
    [k: string]: unknown;
  };
}
/**
 * The usual result of a tool. A module's may be any JSON.
 */
export interface ToolOutput {
  content: Part[];
  details?: unknown;
}
