// The methods that a module answers, and how its registration lists them.

import type { Blame } from "./blame.ts";
import { ErrorCode, RpcError } from "./errors.ts";
import type { Module } from "./module.ts";
import type * as protocol from "./protocol.ts";
import type { Call, CheckPermission, Context, Execute, Fields, Handle, Method } from "./types.ts";

export class Router {
  readonly tools: Record<string, protocol.ToolOffer> = Object.create(null);
  readonly hooks: Record<string, protocol.HookOffer> = Object.create(null);
  readonly rpc: Fields = Object.create(null);
  readonly #methods = new Map<string, { handler: Method; only?: protocol.CallerKind }>();
  readonly #module: Module;
  readonly #blame: Blame;

  constructor(module: Module, blame: Blame) {
    this.#module = module;
    this.#blame = blame;
  }

  /** `only` is the one kind of caller that may call it. */
  add(name: string, handler: Method, only?: protocol.CallerKind): void {
    if (this.#methods.has(name)) {
      throw new Error(`this module already answers \`${name}\`; rename or remove one of the two`);
    }
    this.#methods.set(name, { handler, only });
  }

  /** Lists a method at this path under `tools.rpc`. */
  describe(path: string[], method: string, description: string, parameters?: Fields): void {
    const entry = path.reduce((branch, key) => (branch[key] ??= {}), this.rpc);
    Object.assign(entry, { method, description, parameters });
  }

  addTool(
    name: string,
    offer: protocol.ToolOffer,
    execute: Execute<any>,
    check?: CheckPermission<any>,
  ): void {
    const invoke = async (
      { args, context, call_id, settings }: protocol.Invocation,
      call: Call,
    ) => {
      const given = this.#context({ ...context, call_id, settings: settings ?? {} }, call);
      if (check) {
        await this.#permit(name, () => check(args, given), call);
        call.signal.throwIfAborted();
      }
      return execute(args, given);
    };
    if (name === "rpc")
      throw new Error("a tool cannot be named `rpc`, under which methods are listed");
    this.add(name, invoke, "kernel");
    this.tools[name] = offer;
  }

  addHook(point: protocol.Point, offer: protocol.HookOffer, handle: Handle<any>): void {
    const invoke = async ({ data, context }: protocol.HookCall, call: Call) => {
      const given = context && this.#context({ ...context, call_id: null, settings: {} }, call);
      return (await handle(data, given)) ?? {};
    };
    this.add(`hooks.${point}`, invoke, "kernel");
    this.hooks[point] = offer;
  }

  async answer(method: string, params: unknown, call: Call): Promise<unknown> {
    const route = this.#methods.get(method);
    if (!route) {
      const known = [...this.#methods.keys()].toSorted().join(", ");
      const message = `no method \`${method}\` here; there are: ${known}`;
      throw new RpcError(ErrorCode.METHOD_NOT_FOUND, message);
    }
    if (route.only && call.caller.kind !== route.only) {
      throw new RpcError(ErrorCode.FORBIDDEN, `only the ${route.only} may call \`${method}\``);
    }
    try {
      return await route.handler(params, call);
    } catch (error) {
      throw this.#failure(`\`${method}\``, error, call);
    }
  }

  async #permit(tool: string, check: () => unknown, call: Call): Promise<void> {
    let verdict;
    try {
      verdict = (await check()) ?? true;
    } catch (error) {
      const { message, data } = this.#failure(`check_permission of \`${tool}\``, error, call);
      throw new RpcError(ErrorCode.FORBIDDEN, message, data);
    }
    if (verdict === true) return;
    if (verdict !== false && typeof verdict !== "string") {
      verdict = "check_permission must return a reason or false to refuse, or nothing or true";
    }
    throw new RpcError(ErrorCode.FORBIDDEN, String(verdict || `\`${tool}\` refused this call`));
  }

  #failure(what: string, error: unknown, call: Call): RpcError {
    if (error instanceof RpcError) return error;
    // A handler that heeds its signal throws, and that is no fault.
    const heeded = call.signal.aborted && error instanceof Error && error.name === "AbortError";
    return new RpcError(ErrorCode.FAILED, heeded ? "withdrawn" : this.#blame.report(what, error));
  }

  #context(members: Omit<Context, "module" | "signal">, call: Call): Context {
    const unlisted = { module: { value: this.#module }, signal: { get: () => call.signal } };
    return Object.defineProperties(members, unlisted) as Context;
  }
}
