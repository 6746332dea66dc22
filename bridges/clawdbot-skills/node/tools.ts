// A plugin's tools, each registered as an object or made by a factory for every call.

import { describe } from "../../plugin-host/node/pipe.ts";
import type { ToolInfo } from "./wire.ts";

interface Tool {
  name: string;
  description?: string;
  parameters?: unknown;
  prepareArguments?(args: unknown): unknown;
  execute(callId: string, args: unknown, signal: AbortSignal, onUpdate: () => void): unknown;
}

type Factory = (context: object) => Tool | Tool[] | null | undefined;
export type Source = Tool | Factory | { contextVersion: 2; create: Factory };

export interface Options {
  name?: string;
  names?: string[];
  optional?: boolean;
}

export class Tools {
  readonly #registered: [Source, Options][] = [];
  readonly #byName = new Map<string, Source>();

  add(source: Source, options?: Options): void {
    this.#registered.push([source, options ?? {}]);
  }

  /** Learns each tool's name and schema, for which a factory is called with `probe`. */
  async survey(probe: () => object, strict: boolean): Promise<{ tools: ToolInfo[]; unserved: string[] }> {
    const tools: ToolInfo[] = [];
    const unserved: string[] = [];
    for (const [source, { name: label, names, optional }] of this.#registered) {
      const skip = (why: string, name = label ?? names?.join(", ")) => unserved.push(`tool ${name || "?"} (${why})`);
      try {
        const made = await make(source, probe);
        if (made.length === 0) skip("its factory gives none");
        for (const { name, description, parameters, execute } of made) {
          if (typeof name !== "string" || !name || typeof execute !== "function") skip("no name or no execute", name);
          else if (this.#byName.has(name)) skip("registered a second time", name);
          else {
            this.#byName.set(name, source);
            const fromFactory = factoryOf(source) !== undefined;
            tools.push({ name, description: String(description ?? ""), parameters, optional: !!optional, fromFactory });
          }
        }
      } catch (error) {
        // What a call to something that this host lacks looks like.
        if (strict && error instanceof TypeError) throw error;
        skip(`its factory threw: ${describe(error)}`);
      }
    }
    return { tools, unserved };
  }

  async execute(name: string, callId: string, args: unknown, context: () => object, signal: AbortSignal) {
    const tool = (await make(this.#byName.get(name), context)).find((made) => made.name === name);
    if (!tool) throw new Error(`the plugin does not offer ${name} to this person or in this chat`);
    return tool.execute(callId, tool.prepareArguments?.(args) ?? args, signal, () => {});
  }
}

function factoryOf(source: Source | undefined): Factory | undefined {
  if (typeof source === "function") return source;
  return source && "contextVersion" in source ? source.create : undefined;
}

async function make(source: Source | undefined, context: () => object): Promise<Tool[]> {
  const factory = factoryOf(source);
  const made = factory ? await factory(context()) : (source as Tool | undefined);
  return [made].flat().filter((tool) => tool != null);
}
