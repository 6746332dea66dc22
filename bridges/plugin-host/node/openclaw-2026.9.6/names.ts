// Where each of the host's names is now. OpenClaw moves them between the SDK's modules, and out of
// the SDK, more often than it drops them.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { exportedNames } from "../modules.ts";

export interface Export {
  file: string;
  /** The name that `file` exports it as. */
  exported: string;
}

export class Names {
  readonly #dist: string;
  #public?: Map<string, Export>;
  #private?: Map<string, Export>;

  constructor(dist: string) {
    this.#dist = dist;
  }

  find(name: string): Export | undefined {
    this.#public ??= index(join(this.#dist, "plugin-sdk"), ".js", "exported");
    if (this.#public.has(name)) return this.#public.get(name);
    // This reads all of the host's source, so it is not done for what is merely tried on a module.
    if (name in Object.prototype || ["default", "then", "toJSON"].includes(name)) return undefined;
    return (this.#private ??= index(this.#dist, ".mjs", "local")).get(name);
  }
}

/** Of the files that export a name, the one with the fewest exports wins, as the quickest to load. */
function index(folder: string, extension: string, by: "local" | "exported"): Map<string, Export> {
  const files = readdirSync(folder).filter((name) => name.endsWith(extension));
  const modules = files.map((name) => join(folder, name)).map((file) => ({ file, names: exportedNames(readFileSync(file, "utf8")) }));
  const entries = modules
    .toSorted((one, other) => other.names.size - one.names.size)
    .flatMap(({ file, names }) => [...names].map(([local, exported]) => [by === "local" ? local : exported, { file, exported }] as const));
  return new Map(entries);
}
