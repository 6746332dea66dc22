// The first step of every process that runs this host's code.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Chunks, hookModules } from "../modules.ts";

export const VERSION = "2026.9.6";

/** Checks the package in `root`, and hooks its modules. Returns its chunks, none of them loaded. */
export function openHost(root: string): Chunks {
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  if (version !== VERSION) throw new Error(`${root} holds OpenClaw ${version}, and Kite needs ${VERSION}`);
  hookModules("openclaw", root);
  return new Chunks(join(root, "dist"));
}
