// Types for handlers under `runtime: deno`. To use them, start a handler with
//
//   /// <reference path="../../kite.d.ts" />
//
// and put `/** @type {Kite.Execute<{ name: string }>} */` above `execute`. Editors already know
// `fetch`, `URL` and the other web globals; docs/deno.md says how much of them there is.

declare namespace Kite {
  /** Any JSON may be returned. */
  type Execute<Args = any> = (args: Args, context: Context) => unknown;
  /** A reason or `false` refuses the call. */
  type CheckPermission<Args = any> = (args: Args, context: Context) => Awaitable<string | boolean | void>;
  /** The context is `null` for a step that is taken for nobody. */
  type Handle<Data = any> = (data: Data, context: HookContext | null) => Awaitable<Changes | void>;
  type Awaitable<T> = T | Promise<T>;

  interface Changes {
    messages?: unknown[];
    model_override?: string;
    args?: unknown;
    content?: string;
    block?: boolean;
    reason?: string;
  }

  /** Whom a call is for, and where. */
  interface HookContext {
    peer_identity: string;
    agent_identity: string;
    role: string;
    is_owner: boolean;
    channel: string;
    account: string | null;
    chat: { id: string; type: string; thread?: string | null; space?: string | null } | null;
    session: { id: string } | null;
    sender: string | null;
    message_id?: string;
    /** The folder that module.md grants as `$workspace`. */
    workspace: string;
    module: Module;
  }

  interface Context extends HookContext {
    call_id: string;
    /** From the tool's file under `permissions/`. */
    settings: Record<string, any>;
  }

  interface Module {
    id: string;
    /** The values of the settings that module.md declares. */
    settings: Record<string, any>;
    /** The folder that module.md grants as `$data`. */
    dataDir: string;
    /** The peers who count as owners for an agent, by default this call's. */
    owners(agent?: string): Promise<string[]>;
  }
}

/** Thrown, it reaches the caller as it is. */
declare class RpcError extends Error {
  constructor(code: number, message: string, data?: unknown);
  code: number;
  data: unknown;
}

/** A relative path starts at the module's folder. Writing creates the folders on the way. */
declare namespace Deno {
  type Path = string | URL;

  interface DirEntry {
    name: string;
    isFile: boolean;
    isDirectory: boolean;
    isSymlink: boolean;
  }

  interface FileInfo {
    isFile: boolean;
    isDirectory: boolean;
    size: number;
    mtime: Date;
  }

  function readFile(path: Path): Promise<Uint8Array>;
  function readTextFile(path: Path): Promise<string>;
  function writeFile(path: Path, data: Uint8Array, options?: { append?: boolean }): Promise<void>;
  function writeTextFile(path: Path, text: string, options?: { append?: boolean }): Promise<void>;
  function readDir(path: Path): AsyncIterable<DirEntry>;
  function stat(path: Path): Promise<FileInfo>;
  function mkdir(path: Path, options?: { recursive?: true }): Promise<void>;
  function remove(path: Path, options?: { recursive?: boolean }): Promise<void>;

  const env: { get(name: string): string | undefined };

  namespace errors {
    class NotFound extends Error {}
    /** What module.md does not grant. */
    class PermissionDenied extends Error {}
  }
}
