// The first step of every process that runs this host's code.

import { join } from "node:path";
import { checkVersion, Chunks, hookModules } from "../modules.ts";

export const VERSION = "2026.9.6";

/** Checks the package in `root`, and hooks its modules. Returns its chunks, none of them loaded. */
export function openHost(root: string): Chunks {
  checkVersion(root, "OpenClaw", VERSION);
  hookModules("openclaw", root);
  return new Chunks(join(root, "dist"));
}
