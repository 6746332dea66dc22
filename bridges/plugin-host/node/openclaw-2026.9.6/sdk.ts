// The plugin SDK of OpenClaw 2026.9.6, under every name that plugins have known it by.

import { realpathSync } from "node:fs";
import { createRequire, registerHooks } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Chunks } from "../modules.ts";
import { openHost } from "./open.ts";

const HOST_NAMES = ["openclaw", "moltbot", "clawdbot"];

const removed = (name: string) => join(import.meta.dirname, "removed", `${name}.mjs`);

export class Sdk {
  readonly root: string;
  readonly chunks: Chunks;
  /** Resolves as the host itself would. */
  readonly require: NodeJS.Require;
  /** The file or folder behind each name. */
  readonly aliases: Record<string, string>;

  /** From here on, any import of the SDK reaches the one copy in `root`. */
  constructor(root: string) {
    this.root = realpathSync(root);
    this.chunks = openHost(this.root);
    this.require = createRequire(join(this.root, "package.json"));
    // An official entry names the rest of its plugin, which the host would load several times slower.
    this.chunks.intercept({
      chunk: "channel-entry-contract",
      name: "loadBundledEntryModuleSync",
      wrap: (load) => (entry, specifier, options) =>
        entry.endsWith(".ts") ? load(entry, specifier, options) : createRequire(entry)(specifier),
    });

    const paths = Object.entries(this.#paths());
    this.aliases = Object.fromEntries(
      HOST_NAMES.flatMap((host) => paths.map(([subpath, path]) => [`${host}/${subpath}`, path])),
    );
    registerHooks({
      resolve: (specifier, context, next) => {
        const path = this.#locate(specifier);
        return path ? { url: pathToFileURL(path).href, shortCircuit: true } : next(specifier, context);
      },
    });
  }

  #paths(): Record<string, string> {
    const { exports } = this.require("./package.json");
    const current = Object.keys(exports).filter((subpath) => subpath.startsWith("./plugin-sdk/"));
    const file = (subpath: string) => join(this.root, "dist", `${subpath}.js`);
    return {
      ...Object.fromEntries(current.map((subpath) => [subpath.slice(2), file(subpath)])),
      "plugin-sdk": removed("plugin-sdk"),
      "plugin-sdk/channel-streaming": file("plugin-sdk/channel-outbound"),
      "plugin-sdk/text-runtime": removed("text-runtime"),
      "plugin-sdk/webhook-path": file("plugin-sdk/webhook-ingress"),
      "plugin-sdk/zod": this.require.resolve("zod"),
      dist: join(this.root, "dist"),
    };
  }

  #locate(specifier: string): string | undefined {
    if (specifier.startsWith("openclaw/dist/")) return join(this.root, specifier.slice("openclaw".length));
    return Object.hasOwn(this.aliases, specifier) ? this.aliases[specifier] : undefined;
  }
}
