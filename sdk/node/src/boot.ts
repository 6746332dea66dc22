// What the launcher gives a module: its layout, its data folder and its credentials.

import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import type { Credentials, Layout } from "./protocol.ts";

export function notLaunched(cause: string): Error {
  return new Error(
    `this module got no credentials (${cause}). Kite's launcher gives them: put the module's` +
      " folder under `extensions/` in the home and start Kite",
  );
}

export function readLayout(): Layout {
  const file = process.env.KITE_MODULE_LAYOUT;
  const given = file ? JSON.parse(readFileSync(file, "utf8")) : {};
  const folder = given.folder || dirname(process.argv[1] ?? ".");
  return { tools: {}, hooks: [], settings: null, ...given, folder };
}

export function dataDir(): string {
  const folder = process.env.KITE_MODULE_DATA;
  if (!folder) throw notLaunched("KITE_MODULE_DATA is not set");
  return folder;
}

/** Takes them from the environment if they are there, or else from each boot line on stdin. */
export function followCredentials(onGiven: (given: Credentials) => void, onEnd: () => void): void {
  const { KITE_TOKEN: token, KITE_KERNEL_PORT: port, KITE_MODULE_ID: id } = process.env;
  if (token && id && Number(port)) {
    return onGiven({ token, kernel_port: Number(port), module_id: id });
  }
  if (process.stdin.isTTY) throw notLaunched("stdin is a terminal");
  const lines = createInterface({ input: process.stdin }).on("close", onEnd);
  lines.on("line", (line) => {
    const given = parse(line);
    if (given?.token && given.kernel_port && given.module_id) onGiven(given as Credentials);
  });
}

function parse(line: string): Partial<Credentials> | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
