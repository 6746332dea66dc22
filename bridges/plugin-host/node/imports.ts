// Finds what a plugin imports from the SDK and would not get. The transpiler makes such a name
// `undefined`, so the plugin would load, and fail only when it is used.

import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Sdk } from "./loader.ts";
import { describe } from "./pipe.ts";

export const SDK_MODULE = /^(?:openclaw|moltbot|clawdbot)\/plugin-sdk(?:\/(?<subpath>[\w-]+)(?:\.js)?)?$/;

const SOURCES = "**/*.{js,mjs,cjs,ts,mts,cts}";
const NOT_RUN = ["**/node_modules", "**/*.d.ts", "**/*.test.*"];
const NAMED_IMPORT = /(?:import|export|const)\s*\{(?<names>[^{}]*)\}\s*(?:from|=\s*require\()\s*["'](?<from>[^"']+)["']/g;

/** Those from the SDK, without types. */
export function namedImports(source: string): { name: string; from: string }[] {
  return [...source.matchAll(NAMED_IMPORT)].flatMap(({ groups }) => {
    const { names, from } = groups as { names: string; from: string };
    const wanted = names.split(",").map((entry) => /^\s*(\w+)/.exec(entry)?.[1] ?? "type");
    return SDK_MODULE.test(from) ? wanted.filter((name) => name !== "type").map((name) => ({ name, from })) : [];
  });
}

/** The imports for which a plugin that was written for Clawdbot is better run there. */
export function missingImports(folder: string, sdk: Sdk): string[] {
  return importsBeyond(folder, (from, name) => sdk.keeps?.(from, name) ?? true);
}

function importsBeyond(folder: string, has: (from: string, name: string) => boolean): string[] {
  const files = globSync(SOURCES, { cwd: folder, exclude: NOT_RUN, withFileTypes: true }).filter((it) => it.isFile());
  const imports = files.flatMap((it) => namedImports(readFileSync(join(it.parentPath, it.name), "utf8")));
  const missing = imports.filter(({ name, from }) => !has(from, name));
  return [...new Set(missing.map(({ name, from }) => `${name} of ${from}`))];
}

/** Runs a plugin's load, and adds to its error the imports that may be at fault. */
export async function blamingImports<T>(folder: string, sdk: Sdk, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (cause) {
    const missing = importsBeyond(folder, (from, name) => sdk.offers(from, name));
    if (missing.length === 0) throw cause;
    throw new Error(`the SDK has no ${missing.join(", ")}. It failed with: ${describe(cause)}`, { cause });
  }
}
