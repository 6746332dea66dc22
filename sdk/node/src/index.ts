export { Retry } from "./channel.ts";
export { ErrorCode, RpcError } from "./errors.ts";
export { Module } from "./module.ts";
export type * as protocol from "./protocol.ts";
export type * from "./types.ts";
