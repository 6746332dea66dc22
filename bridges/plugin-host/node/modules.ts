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
const registry: HostFunction[] = [];
Object.defineProperty(globalThis, Symbol.for(REGISTRY), { value: registry });

function expose(callback: HostFunction): string {
  return `globalThis[Symbol.for("${REGISTRY}")][${registry.push(callback) - 1}]`;
}

const preludes = new Map<string, string>();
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
    const { url } = this.#find(site);
    // A function declaration is hoisted and assignable, so line 1 can rebind it.
    preludes.set(url, `${preludes.get(url) ?? ""}${site.name} = ${expose(site.wrap)}(${site.name});`);
  }

  /** Never loads the chunk that holds `site`: each of its exports is `standIn(name)`. */
  replace(site: Site, standIn: (name: string) => HostFunction): void {
    const { url, exports } = this.#find(site);
    substitute(url, exports, standIn);
  }

  /** Loads the chunk that holds `site`, which exports only functions, when one is first called. */
  defer(site: Site): void {
    const { url, exports } = this.#find(site);
    substitute(url, exports, (name) => (...args) => require(url + REAL)[exports.get(name)!](...args));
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
function exportedNames(source: string): Map<string, string> {
  const names = EXPORT_LIST.exec(source)?.groups?.names?.split(", ") ?? [];
  return new Map(
    names.map((entry) => {
      const [local = entry, exported = local] = entry.split(" as ");
      return [local, exported];
    }),
  );
}

function substitute(url: string, exports: Map<string, string>, standIn: (name: string) => HostFunction): void {
  const lines = [...exports].map(
    ([local, exported]) => `const ${local} = ${expose(standIn(local))}; export { ${local} as ${exported} };`,
  );
  substitutes.set(url, lines.join("\n"));
}

/**
 * Applies the changes made through `Chunks`, and makes every import of the package `name`, from
 * wherever a plugin is installed, reach the one copy in `root`.
 */
export function hookModules(name: string, root: string): void {
  const rootUrl = `${pathToFileURL(realpathSync(root)).href}/`;
  const isChunk = (url: string) => url.startsWith(`${rootUrl}dist/`) && url.endsWith(".mjs");
  registerHooks({
    resolve(specifier, context, next) {
      if (specifier.endsWith(REAL)) return { url: specifier, format: "module", shortCircuit: true };
      if (specifier.startsWith(`${name}/`) || specifier === name) {
        return next(specifier, { ...context, parentURL: `${rootUrl}package.json` });
      }
      // Tens of thousands of imports go from chunk to chunk, and need none of Node's look-ups.
      const sibling = specifier.startsWith("./") && context.parentURL && new URL(specifier, context.parentURL).href;
      if (sibling && isChunk(sibling)) return { url: sibling, format: "module", shortCircuit: true };
      return next(specifier, context);
    },
    load(url, context, next) {
      const substituted = substitutes.get(url);
      if (substituted !== undefined) return { format: "module", source: substituted, shortCircuit: true };
      const file = url.replace(REAL, "");
      if (file === url && !preludes.has(url)) return next(url, context);
      const source = (preludes.get(file) ?? "") + readFileSync(new URL(file), "utf8");
      return { format: "module", source, shortCircuit: true };
    },
  });
}
