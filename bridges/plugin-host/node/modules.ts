// Loads a host's modules with some of their functions intercepted. Source is changed in memory
// only, on its way into V8: the packages on disk stay as npm installed them.

import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { createRequire, registerHooks } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/** A function of the host. Its types are the host's, which is not installed beside this source. */
export type HostFunction = (...args: any[]) => any;

/** A top-level function in a bundler's chunk, whose file is `<chunk>-<hash>.mjs` or `<chunk>`. */
export interface Site {
  chunk: string;
  name: string;
}

export interface Intercept extends Site {
  wrap(original: HostFunction): HostFunction;
}

const REGISTRY = "kite.intercepts";
const HASHED_FILE = /^(?<chunk>.+)-[\w-]{8}\.mjs$/;
const EXPORT_LIST = /^export \{ (?<names>.*) \};$/m;
/** Ends the name of the real module behind a deferred one. `require` would drop a query. */
const REAL = ".real.mjs";

const require = createRequire(import.meta.url);
/** What the rewritten source calls, by index. */
const registry: unknown[] = [];
Object.defineProperty(globalThis, Symbol.for(REGISTRY), { value: registry });

function expose(callback: unknown): string {
  return `globalThis[Symbol.for("${REGISTRY}")][${registry.push(callback) - 1}]`;
}

const edits = new Map<string, ((source: string) => string)[]>();
const substitutes = new Map<string, string>();

/** A folder of bundled chunks. Change a chunk before anything imports it. */
export class Chunks {
  readonly #folder: string;
  readonly #files: Partial<Record<string, string[]>>;

  constructor(folder: string) {
    // Node names a module by its real path.
    this.#folder = realpathSync(folder);
    const scripts = readdirSync(folder).filter((file) => file.endsWith(".js") || file.endsWith(".mjs"));
    this.#files = Object.groupBy(scripts, (file) => HASHED_FILE.exec(file)?.groups?.chunk ?? file);
  }

  /** Wraps a function for every caller, those in its own chunk too. */
  intercept(site: Intercept): void {
    rebind(this.#find(site).url, site.name, site.wrap);
  }

  /** Never loads the chunk that holds `site`: each of its exports is `standIn(name)`. */
  replace(site: Site, standIn: (name: string) => HostFunction): void {
    const { url, exports } = this.#find(site);
    substitute(url, exports, standIn);
  }

  /** Loads the chunk that holds `site`, which exports only functions, when one is first called. */
  defer(site: Site): void {
    const { url, exports } = this.#find(site);
    substitute(url, exports, (name) => deferred(url, exports.get(name)!));
  }

  /** A function that its chunk exports under a minified name. */
  async import(site: Site): Promise<HostFunction> {
    const { url, exports } = this.#find(site);
    return (await import(url))[exports.get(site.name) ?? site.name];
  }

  /** Runs the chunk that holds `site`, unless it has run. */
  load(site: Site): void {
    require(fileURLToPath(this.#find(site).url));
  }

  #find({ chunk, name }: Site): { url: string; exports: Map<string, string> } {
    for (const file of this.#files[chunk] ?? []) {
      const path = join(this.#folder, file);
      const source = readFileSync(path, "utf8");
      if (source.includes(`\nfunction ${name}(`) || source.includes(`\nasync function ${name}(`)) {
        return { url: pathToFileURL(path).href, exports: exportedNames(source) };
      }
    }
    throw new Error(`Kite must hook ${name}, but no chunk ${chunk} in ${this.#folder} has it`);
  }
}

/** Maps each local name to the name that it is exported as. */
export function exportedNames(source: string): Map<string, string> {
  const names = EXPORT_LIST.exec(source)?.groups?.names?.split(", ") ?? [];
  return new Map(
    names.map((entry) => {
      const [local = entry, exported = local] = entry.split(" as ");
      return [local, exported];
    }),
  );
}

/** Makes a top-level function of the module at `url` be `wrap(original)`. */
export function rebind(url: string, name: string, wrap: Intercept["wrap"]): void {
  const assignment = `${name} = ${expose(wrap)}(${name});`;
  const constant = new RegExp(`^(export )?const (?=${name} = )`, "m");
  // A function declaration is hoisted and assignable, so line 1 can rebind it.
  const edit = (source: string) =>
    constant.test(source) ? `${source.replace(constant, "$1let ")}\n${assignment}` : assignment + source;
  edits.set(url, [...(edits.get(url) ?? []), edit]);
}

/** Serves, in place of the module at `url`, one whose `exports` are each `standIn(local name)`. */
export function substitute(
  url: string,
  exports: Map<string, string>,
  standIn: (name: string) => unknown,
  keptLines: string[] = [],
): void {
  const lines = [...exports].map(
    ([local, exported]) => `const ${local} = ${expose(standIn(local))}; export { ${local} as ${exported} };`,
  );
  substitutes.set(url, [...keptLines, ...lines].join("\n"));
}

/** A function of the module behind a substitute, which loads at the first call. */
export function deferred(url: string, exported: string): HostFunction {
  let real: HostFunction | undefined;
  return (...args) => (real ??= require(url + REAL)[exported] as HostFunction)(...args);
}

/** How a host's `dist` folder is made. */
interface Build {
  extension: string;
  /** Called before a module there loads, as the last chance to `substitute` it. */
  prepare?(url: string): void;
}

/**
 * Applies the changes made here, and makes every import of the package `name`, from wherever a
 * plugin is installed, reach the one copy in `root`.
 */
export function hookModules(name: string, root: string, build: Build = { extension: ".mjs" }): void {
  const rootUrl = `${pathToFileURL(realpathSync(root)).href}/`;
  const isChunk = (url: string) => url.startsWith(`${rootUrl}dist/`) && url.endsWith(build.extension);
  registerHooks({
    resolve(specifier, context, next) {
      if (specifier.endsWith(REAL)) return { url: specifier, format: "module", shortCircuit: true };
      if (specifier.startsWith(`${name}/`) || specifier === name) {
        return next(specifier, { ...context, parentURL: `${rootUrl}package.json` });
      }
      // Tens of thousands of imports go from chunk to chunk, and need none of Node's look-ups.
      const sibling = specifier.startsWith(".") && context.parentURL && new URL(specifier, context.parentURL).href;
      if (sibling && isChunk(sibling)) return { url: sibling, format: "module", shortCircuit: true };
      return next(specifier, context);
    },
    load(url, context, next) {
      if (isChunk(url)) build.prepare?.(url);
      const substituted = substitutes.get(url);
      if (substituted !== undefined) return { format: "module", source: substituted, shortCircuit: true };
      const file = url.replace(REAL, "");
      if (file === url && !edits.has(url)) return next(url, context);
      const source = (edits.get(file) ?? []).reduce((text, edit) => edit(text), readFileSync(new URL(file), "utf8"));
      return { format: "module", source, shortCircuit: true };
    },
  });
}

/** Throws unless the package in `root` is the version whose insides Kite knows. */
export function checkVersion(root: string, host: string, wanted: string): void {
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  if (version !== wanted) throw new Error(`${root} holds ${host} ${version}, and Kite needs ${wanted}`);
}
