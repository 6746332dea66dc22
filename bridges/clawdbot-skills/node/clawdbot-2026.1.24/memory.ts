// The host's memory index, which is behind the tools of memory-core.

import { realpath } from "node:fs/promises";
import { resolve, sep } from "node:path";
import type { Dist } from "../../../plugin-host/node/clawdbot-2026.1.24/dist.ts";

const KEYWORDS_ONLY = "none";

/** Embeds nothing. The index takes an empty vector to mean that only keywords count. */
const NO_EMBEDDINGS = {
  id: KEYWORDS_ONLY,
  model: KEYWORDS_ONLY,
  embedQuery: async () => [],
  embedBatch: async (texts: string[]) => texts.map(() => []),
};

interface Index {
  workspaceDir: string;
  dirty: boolean;
  sync(): Promise<void>;
  search(query: string, options: object): Promise<unknown>;
  readFile(params: { relPath: string }): Promise<unknown>;
  status(): object;
}

export function hookMemory(dist: Dist): void {
  // Without a model's key the host would neither search nor read.
  dist.intercept("memory/embeddings.js", "createEmbeddingProvider", (create) => (options) =>
    options.provider === KEYWORDS_ONLY ? { provider: NO_EMBEDDINGS } : create(options),
  );
  dist.intercept("agents/memory-search.js", "resolveMemorySearchConfig", (read) => (config, agentId) => {
    const settings = read(config, agentId);
    if (settings?.provider === KEYWORDS_ONLY) Object.assign(settings.query.hybrid, { vectorWeight: 0, textWeight: 1 });
    return settings;
  });

  dist.intercept("memory/internal.js", "listMemoryFiles", (list) => async (workspace: string) => {
    const files: string[] = await list(workspace);
    const inside = await Promise.all(files.map((file) => isInside(workspace, file)));
    return files.filter((_, index) => inside[index]);
  });
  dist.intercept("memory/search-manager.js", "getMemorySearchManager", (get) => async (params) => {
    const { manager, error } = await get(params);
    return { manager: manager && guarded(manager, dist), error };
  });
}

function guarded(index: Index, dist: Dist): Pick<Index, "search" | "readFile" | "status"> {
  return {
    status: () => index.status(),
    async search(query, options) {
      // The host would answer from the index as it was, which at first is empty.
      index.dirty = true;
      await index.sync();
      return index.search(query, options);
    },
    async readFile(params) {
      // The host follows links, and lets `..` into any folder whose name begins like this one.
      const path = dist.require("memory/internal.js").normalizeRelPath(params.relPath);
      if (!(await isInside(index.workspaceDir, path))) throw new Error("there is no such memory file");
      return index.readFile(params);
    },
  };
}

async function isInside(workspace: string, path: string): Promise<boolean> {
  const file = await realpath(resolve(workspace, path)).catch(() => undefined);
  return file !== undefined && file.startsWith((await realpath(workspace)) + sep);
}
