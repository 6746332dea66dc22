// The plugin SDK of OpenClaw 2026.9.6, under every name that plugins have known it by.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire, registerHooks, type ResolveHookContext } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { namedImports, SDK_MODULE } from "../imports.ts";
import { checkVersion, Chunks, exportedNames, hookModules, substitute } from "../modules.ts";
import { Names } from "./names.ts";

const VERSION = "2026.9.6";

export class Sdk {
  readonly root: string;
  /** None of them is loaded yet. */
  readonly chunks: Chunks;
  /** Resolves as the host itself would. */
  readonly require: NodeJS.Require;
  readonly transpiling: object;
  readonly #names: Names;
  #facades = 0;

  /** From here on, any import of the SDK reaches the one copy in `root`. */
  constructor(root: string) {
    this.root = realpathSync(root);
    checkVersion(this.root, "OpenClaw", VERSION);
    hookModules("openclaw", this.root);
    this.chunks = new Chunks(join(this.root, "dist"));
    this.#names = new Names(join(this.root, "dist"));
    this.require = createRequire(join(this.root, "package.json"));

    const virtualModules = new Proxy({}, {
      has: (_, specifier: string) => SDK_MODULE.test(specifier),
      get: (_, specifier: string) => this.#module(specifier),
    });
    this.transpiling = { virtualModules };
    registerHooks({
      resolve: (specifier, context, next) => {
        if (!SDK_MODULE.test(specifier)) return next(specifier, context);
        const file = this.#file(specifier);
        return { url: file ? pathToFileURL(file).href : this.#facade(specifier, context), shortCircuit: true };
      },
    });
    // An official entry names the rest of its plugin, which the host would load several times slower.
    this.chunks.intercept({
      chunk: "channel-entry-contract",
      name: "loadBundledEntryModuleSync",
      wrap: (load) => (entry, specifier, options) =>
        entry.endsWith(".ts") ? load(entry, specifier, options) : createRequire(entry)(specifier),
    });
  }

  offers(specifier: string, name: string): boolean {
    return specifier.endsWith("/zod") || this.#names.find(name) !== undefined;
  }

  /** Clawdbot's SDK was one module. What is now scattered far from that one may have changed on the way. */
  keeps(specifier: string, name: string): boolean {
    const isIn = (subpath: string) => exportedNames(readFileSync(this.#file(`${specifier}/${subpath}`)!, "utf8")).has(name);
    return specifier.endsWith("/plugin-sdk") ? ["core", "setup"].some(isIn) : this.offers(specifier, name);
  }

  /** Nothing if OpenClaw has removed the module. */
  #file(specifier: string): string | undefined {
    const subpath = SDK_MODULE.exec(specifier)?.groups?.subpath;
    if (subpath === "zod") return this.require.resolve("zod");
    const file = join(this.root, "dist/plugin-sdk", `${subpath}.js`);
    return existsSync(file) ? file : undefined;
  }

  /** The module's exports, and any other name from wherever it is now, loaded when it is first used. */
  #module(specifier: string): object {
    const file = this.#file(specifier);
    const moved = (name: string | symbol) => (typeof name === "string" ? this.#names.find(name) : undefined);
    return new Proxy({ ...(file && this.require(file)), __esModule: true }, {
      has: (own, name) => name in own || moved(name) !== undefined,
      get: (own, name) => {
        const found = name in own ? undefined : moved(name);
        return found ? (own[name] = this.require(found.file)[found.exported]) : own[name];
      },
    });
  }

  /** Stands in for a removed module. `import` takes no name that is not declared beforehand. */
  #facade(specifier: string, { conditions, parentURL }: ResolveHookContext): string {
    const url = pathToFileURL(join(this.root, `facade-${++this.#facades}.mjs`)).href;
    if ([...conditions].includes("require")) {
      substitute(url, new Map([["sdk", '"module.exports"']]), () => this.#module(specifier));
      return url;
    }
    const wanted = namedImports(readFileSync(new URL(parentURL!), "utf8")).filter(({ from }) => from === specifier);
    const lines = [...new Set(wanted.map(({ name }) => name))].flatMap((name) => {
      const found = this.#names.find(name);
      return found ? `export { ${found.exported} as ${name} } from "${pathToFileURL(found.file)}";` : [];
    });
    // With no names it is imported whole, and `core` is what is left of the old SDK's middle.
    substitute(url, new Map(), () => {}, wanted.length > 0 ? lines : ['export * from "openclaw/plugin-sdk/core";']);
    return url;
  }
}
