// Writes to the module's log.

import { core } from "ext:core/mod.js";

/** Characters for each call, so that a loop cannot push all else out of the log. */
const ALLOWANCE = 64 * 1024;
let left = ALLOWANCE;

export function renewLogAllowance() {
  left = ALLOWANCE;
}

function log(...values) {
  if (left <= 0) return;
  const line = values.map(show).join(" ").slice(0, left);
  left -= line.length + 1;
  core.print(left > 0 ? `${line}\n` : `${line}\n[The rest of this call's output is left out.]\n`, true);
}

function show(value) {
  if (value instanceof Error) return value.stack ?? String(value);
  if (typeof value !== "object") return String(value);
  try {
    return JSON.stringify(value, plain);
  } catch {
    return "[an object that holds itself]";
  }
}

function plain(_key, value) {
  if (value instanceof Map || value instanceof Set) return [...value];
  return typeof value === "bigint" || value instanceof Error ? String(value) : value;
}

export const console = { log, debug: log, info: log, warn: log, error: log };
