// The files that plugins fetch and send through the host.

import type { Dist } from "../../../plugin-host/node/clawdbot-2026.1.24/dist.ts";
import { describe } from "../../../plugin-host/node/pipe.ts";
import { defer } from "../attachments.ts";

type Fetch = (maxBytes: number, signal: AbortSignal) => Promise<{ buffer: Buffer; contentType?: string }>;

/**
 * Plugins fetch a file and then save it, before Kite has seen the sender. So a fetch gives an empty
 * buffer, and saving that gives a path that only stands for the file.
 */
export function deferDownloads(dist: Dist): void {
  const unfetched = new WeakMap<Buffer, Fetch>();
  dist.intercept("media/fetch.js", "fetchRemoteMedia", (fetchMedia) => async (options) => {
    const buffer = Buffer.alloc(0);
    unfetched.set(buffer, async (maxBytes, signal) => {
      const fetchImpl = (url: string) => (options.fetchImpl ?? fetch)(url, { signal });
      return fetchMedia({ ...options, fetchImpl, maxBytes }).catch((error: unknown) => {
        // An address may hold a token, and the model is told why a file is missing.
        throw new Error(describe(error).replaceAll(options.url, "the platform"));
      });
    });
    return { buffer };
  });

  dist.intercept("media/store.js", "saveMediaBuffer", (save) => async (buffer, type, folder, limit, name) => {
    const fetchNow = unfetched.get(buffer);
    if (!fetchNow) return save(buffer, type, folder, limit, name);
    const path = defer({ name, type }, async (maxBytes, signal) => {
      const fetched = await fetchNow(maxBytes, signal);
      return save(fetched.buffer, fetched.contentType ?? type, "inbound", maxBytes, name);
    });
    return { id: path, path, size: 0, contentType: type };
  });

  // What is sent would come from such a fetch, and Kite hands over files, not addresses.
  dist.intercept("web/media.js", "loadWebMediaInternal", (load) => async (source: string, options) => {
    if (/^https?:/i.test(source)) throw new Error("give a file, not an address");
    return load(source, options);
  });
}
