// Clawdbot's `dist` folder, which has a module for each of its source files.
//
// Importing nearly any of them would load all, with the agent and every platform's library. So one
// that exports only functions is loaded when one of those is first called.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { deferred, hookModules, type HostFunction, type Intercept, rebind, substitute } from "../modules.ts";

const EXPORT = /^export .*/gm;
/** What only the host's gateway and tests import, and which would load a large library. */
const UNUSED = /^export (const (_|OPENAI_TTS_|TTS_PROVIDERS)|\{ registerDiscordListener \})/;
const RE_EXPORT = /^export (\*|\{.*\}) from "/;
const LIST = /^export \{(.*)\};$/;
const FUNCTION = /^(?:export )?(?:(?:async )?function (\w+)\(|const (\w+) = (?:async )?\([^()]*\) =>)/;

const functionName = (line: string) => FUNCTION.exec(line)?.slice(1).find(Boolean);
const functionsIn = (source: string) => new Set(source.split("\n").map(functionName).filter(Boolean));
const read = (url: string) => readFileSync(new URL(url), "utf8");

/** Change a module before anything imports it. Each change throws if its function is not there. */
export class Dist {
  readonly #folder: string;
  readonly #replaced = new Map<string, Record<string, HostFunction>>();

  /** `root` is the package's real path. */
  constructor(root: string) {
    this.#folder = join(root, "dist");
    hookModules("clawdbot", root, { extension: ".js", prepare: (url) => this.#defer(url) });
  }

  /** Wraps a function for every caller, those in its own module too. */
  intercept(file: string, name: string, wrap: Intercept["wrap"]): void {
    const url = this.#url(file);
    if (!functionsIn(read(url)).has(name)) {
      throw new Error(`Kite must hook ${name}, but ${fileURLToPath(url)} does not have it`);
    }
    rebind(url, name, wrap);
  }

  /** Like `intercept`, where the originals are not wanted. Calling a stand-in loads nothing. */
  replace(file: string, standIns: Record<string, HostFunction>): void {
    for (const [name, standIn] of Object.entries(standIns)) this.intercept(file, name, () => standIn);
    const url = this.#url(file);
    this.#replaced.set(url, { ...this.#replaced.get(url), ...standIns });
  }

  require(file: string) {
    return createRequire(this.#url(file))(join(this.#folder, file));
  }

  #url(file: string): string {
    return pathToFileURL(join(this.#folder, file)).href;
  }

  #defer(url: string): void {
    const source = read(url);
    const lines = source.match(EXPORT)?.filter((line) => !UNUSED.test(line)) ?? [];
    const passedOn = lines.filter((line) => RE_EXPORT.test(line));
    const own = lines.filter((line) => !passedOn.includes(line));
    const names = own.flatMap((line) => LIST.exec(line)?.[1]?.match(/\w+/g) ?? [functionName(line)]);
    const functions = functionsIn(source);
    if (lines.length === 0 || !names.every((name) => functions.has(name))) return;

    const exports = new Map(names.map((name) => [name!, name!]));
    substitute(url, exports, (name) => this.#replaced.get(url)?.[name] ?? deferred(url, name), passedOn);
  }
}
