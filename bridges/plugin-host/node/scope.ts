// Which plugin's code is running, and for whom. It follows timers and promises.

import { AsyncLocalStorage } from "node:async_hooks";
import { describe } from "./pipe.ts";

export const scope = new AsyncLocalStorage<{ plugin: string; config: object }>();

/** Keeps one plugin's stray exception or `process.exit` from ending the others. */
export function contain(report: (plugin: string, message: string) => void): void {
  // Unhandled rejections arrive here too.
  process.on("uncaughtException", (error) => {
    console.error(error);
    const plugin = scope.getStore()?.plugin;
    if (plugin) report(plugin, describe(error));
  });
  const exit = process.exit;
  process.exit = (code) => {
    if (scope.getStore()) throw new Error(`it called process.exit(${code ?? ""})`);
    return exit(code);
  };
}
