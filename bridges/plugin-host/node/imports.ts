// Finds what a plugin imports from the SDK and would not get. The transpiler makes such a name
// `undefined`, so the plugin would load, and fail only when it is used.

import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Sdk } from "./loader.ts";

const SOURCES = "**/*.{js,mjs,cjs,ts,mts,cts}";
const NOT_RUN = ["**/node_modules", "**/*.d.ts", "**/*.test.*"];
const NAMED_IMPORT = /(?:import|const)\s*\{(?<names>[^{}]*)\}\s*(?:from|=\s*require\()\s*["'](?<from>[^"']+)["']/g;

export function missingImports(folder: string, sdk: Sdk): string[] {
  const files = globSync(SOURCES, { cwd: folder, exclude: NOT_RUN, withFileTypes: true }).filter((it) => it.isFile());
  const imports = files.flatMap((it) => [...readFileSync(join(it.parentPath, it.name), "utf8").matchAll(NAMED_IMPORT)]);
  const missing = imports.flatMap(({ groups }) => {
    const { names, from } = groups as { names: string; from: string };
    if (!Object.hasOwn(sdk.aliases, from)) return [];
    const module = sdk.require(sdk.aliases[from]!);
    const wanted = names.split(",").map((entry) => /^\s*(\w+)/.exec(entry)?.[1] ?? "type");
    return wanted.filter((name) => name !== "type" && !(name in module));
  });
  return [...new Set(missing)];
}
