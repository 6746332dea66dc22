// Loads the handlers in a module's folder.

import { readFileSync, realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { Blame, Place } from "./blame.ts";
import { ErrorCode, RpcError } from "./errors.ts";
import type { Layout } from "./protocol.ts";
import type { Router } from "./router.ts";
import type { Fields } from "./types.ts";

const CRASH_MS = 10_000;

/** Returns what did not load. That is still offered, and each call gets the error. */
export async function loadLayout(layout: Layout, router: Router, blame: Blame): Promise<string[]> {
  const problems: string[] = [];
  const failures = new Set<unknown>();

  async function load(what: string, file: string, name: string, given: string): Promise<Fields> {
    try {
      const exported = await import(pathToFileURL(file).href);
      // Node finds only some of a CommonJS file's exports by name.
      const members = { ...exported.default, ...exported };
      if (typeof members[name] === "function") return members;
      throw new TypeError(
        `there is no \`${name}\`; add \`export function ${name}(${given}, context)\``,
      );
    } catch (error) {
      failures.add(error);
      const place = blame.placeOf(error) ?? (await locate(error, file, blame));
      const problem = blame.report(`loading ${what}`, error, place) + adviceFor(error);
      problems.push(`${what} did not load: ${problem}`);
      return { [name]: () => Promise.reject(new RpcError(ErrorCode.FAILED, problem)) };
    }
  }

  // Node 20 also reports the throw of an imported CommonJS file as unhandled, which is fatal.
  const onStray = (error: unknown) => failures.has(error) || blame.report("a handler", error);
  process.on("unhandledRejection", onStray);
  for (const [name, { offer, handler }] of Object.entries(layout.tools)) {
    const tool = await load(`the tool \`${name}\``, handler, "execute", "args");
    router.addTool(name, offer, tool.execute, tool.check_permission ?? tool.checkPermission);
  }
  for (const { point, offer, handler } of layout.hooks) {
    const hook = await load(`the hook \`${point}\``, handler, "handle", "data");
    router.addHook(point, offer, hook.handle);
  }
  setImmediate(() => process.off("unhandledRejection", onStray));
  return problems;
}

/** The place of an error whose trace has none. */
async function locate(error: unknown, handler: string, blame: Blame): Promise<Place> {
  const found =
    error instanceof SyntaxError
      ? blame.placeIn(await crashReport(handler))
      : placeOfImport(String(error), blame);
  return found ?? { file: realpathSync(handler), line: 1 };
}

/** Node tells where an ES module's syntax is wrong only when that ends the process. */
async function crashReport(file: string): Promise<string> {
  const { spawnSync } = await import("node:child_process");
  return spawnSync(process.execPath, [file], { encoding: "utf8", timeout: CRASH_MS }).stderr ?? "";
}

function placeOfImport(message: string, blame: Blame): Place | undefined {
  const [, missing, file] = /'(.+)'.* imported from (\/.+)$/m.exec(message) ?? [];
  if (!missing || !file || !blame.owns(file)) return undefined;
  const name = missing.slice(missing.lastIndexOf("/") + 1);
  const lines = readFileSync(file, "utf8").split("\n");
  const imports = (line: string) =>
    /\b(?:from|import)\s*["'](.+?)["']/.exec(line)?.[1]?.split("/").includes(name);
  return { file, line: lines.findIndex(imports) + 1 || 1 };
}

function adviceFor(error: unknown): string {
  const message = String(error);
  if (/Unknown file extension "\.[cm]?ts"/.test(message)) {
    return `. Node ${process.versions.node} cannot run TypeScript: use Node 22.18 or later, or JavaScript`;
  }
  if (/import statement outside a module|Unexpected token 'export'/.test(message)) {
    return '. Node read it as CommonJS: name it .mjs, or put "type": "module" in package.json';
  }
  return "";
}
