// What an author's functions are given, and what they return.

import type { Module } from "./module.ts";
import type * as protocol from "./protocol.ts";

export type Awaitable<T> = T | PromiseLike<T>;
/** A JSON object whose shape the SDK does not know. */
export type Fields = Record<string, any>;

/** Whom a call is for, and where. It can be passed on as JSON, which omits `module` and `signal`. */
export interface Context extends protocol.Context {
  /** `null` in a hook. */
  call_id: string | null;
  /** From the tool's file under `permissions/`. The module's own are `module.settings`. */
  settings: Fields;
  readonly module: Module;
  readonly signal: Call["signal"];
}

export interface Call {
  /** The kernel sets it, so it can be trusted. */
  readonly caller: protocol.Caller;
  /** Aborted when the caller withdraws the call, or the link closes. */
  readonly signal: AbortSignal;
}

export interface CallOptions {
  /** In place of two minutes. */
  timeoutMs?: number;
  /** Withdraws the call. */
  signal?: AbortSignal;
}

export type Execute<Args = Fields> = (args: Args, context: Context) => unknown;
/** A reason or `false` refuses the call, as does a throw. */
export type CheckPermission<Args = Fields> = (
  args: Args,
  context: Context,
) => Awaitable<string | boolean | null | void>;

export interface ToolOptions<Args = Fields> extends MethodOptions {
  checkPermission?: CheckPermission<Args>;
  /** Wildcards do not grant it. */
  optional?: boolean;
  /** Why every call needs an owner's yes. */
  ask?: string;
  timeoutMs?: number;
}

/** Returns the changes, or nothing. A step that is taken for nobody has no context. */
export type Handle<Data = Fields> = (
  data: Data,
  context: Context | null,
) => Awaitable<Fields | null | void>;

export interface HookOptions {
  /** The highest runs first. */
  priority?: number;
  /** If it fails, the step is blocked. Otherwise it is skipped. */
  required?: boolean;
  timeoutMs?: number;
}

export type Method<Params = any> = (params: Params, call: Call) => unknown;

export interface MethodOptions {
  description?: string;
  /** JSON Schema, or the short form `{ path: "string", limit: "integer?" }`. */
  parameters?: Fields;
}

export interface Delivery<Data = any> extends protocol.Delivery {
  data: Data;
}

/** Delivers a reply, or throws a `Retry`. */
export type Send = (message: protocol.Deliver, call: Call) => Awaitable<protocol.Delivered | void>;

export interface ChannelOptions {
  abilities?: protocol.Abilities;
  /** Carries out one of `abilities.actions`, and returns what a tool would. */
  act?: Method<Fields>;
}

export interface Channel {
  readonly name: string;
  /** Resolves once the message is on the kernel's disk. Only then tell the platform it arrived. */
  receive(message: Omit<protocol.MessageReceived, "channel">): Promise<void>;
}
