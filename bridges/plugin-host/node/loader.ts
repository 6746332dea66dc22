// Kite's own plugin loader. Unlike the hosts', it takes plugins of every generation, and lets one
// register what nobody serves.

import { join } from "node:path";
import { describe } from "./pipe.ts";

/** A host's plugin SDK. */
export interface Sdk {
  /** The host's package. */
  readonly root: string;
  /** Resolves as the host itself would. */
  readonly require: NodeJS.Require;
  /** The options with which jiti reaches it. */
  readonly transpiling: object;
  /** Whether plugins may import this name. */
  offers(specifier: string, name: string): boolean;
  /** Whether it is also sure to be what a plugin for Clawdbot means by it. If left out, all are. */
  keeps?(specifier: string, name: string): boolean;
}

export type Register = (api: object) => unknown;

/** Groups of further methods on the API. */
const FACADES = ["agent", "lifecycle", "runContext", "session"];
/** Plugins that do not find this fall back on hooks, which Kite serves. */
const BETTER_ABSENT = "registerContextEngine";

export class Loader {
  readonly #sdk: Sdk;
  #jiti?: { import(path: string): Promise<unknown> };

  constructor(sdk: Sdk) {
    this.#sdk = sdk;
  }

  /** Imports a JavaScript or TypeScript entry, and returns its `register`. What the host's makers built runs as it is. */
  async import(entry: string, isBuilt = entry.startsWith(join(this.#sdk.root, "dist"))): Promise<Register> {
    const module = isBuilt ? this.#sdk.require(entry) : await this.#transpiler().import(entry);
    const definition = module?.default?.default ?? module?.default ?? module;
    const register = definition?.register ?? definition?.activate ?? definition;
    if (typeof register !== "function") throw new Error(`${entry} exports no function and no object with register()`);
    return register.bind(definition);
  }

  #transpiler() {
    return (this.#jiti ??= this.#sdk.require("jiti").createJiti(import.meta.filename, {
      ...this.#sdk.transpiling,
      nativeModules: ["openclaw", "clawdbot/dist"],
      fsCache: join(process.env.NODE_COMPILE_CACHE!, "jiti"),
    }));
  }
}

/**
 * Calls each entry's `register` with an API made of `served()`, which must start afresh each time. Returns the
 * names of the other methods that the plugin called.
 */
export async function runRegister(registers: Register[], served: () => object): Promise<Set<string>> {
  const attempt = async (absent?: string) => {
    const unserved = new Set<string>();
    const recorder = (name: string): unknown =>
      new Proxy(() => void unserved.add(name), {
        get: (target, key) => (key in target || key === "then" ? Reflect.get(target, key) : recorder(String(key))),
      });
    const isRecorded = (key: string) => key !== absent && (/^(register|on)[A-Z]/.test(key) || FACADES.includes(key));
    const get = (api: object, key: string | symbol) =>
      Reflect.get(api, key) ?? (typeof key === "string" && isRecorded(key) ? recorder(key) : undefined);
    const api = new Proxy(served(), { get });
    await Promise.all(registers.map((register) => register(api)));
    return unserved;
  };
  return attempt(BETTER_ABSENT).catch((error: unknown) => {
    if (describe(error).includes(BETTER_ABSENT)) return attempt();
    throw error;
  });
}
