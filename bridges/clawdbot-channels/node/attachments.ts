// The files that come with a message. A plugin would download each before anyone has seen the
// sender, so where a host lets Kite step in, the plugin gets a path that only stands for the file.

import { randomUUID } from "node:crypto";
import { readdir, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve, sep } from "node:path";
import { describe } from "../../plugin-host/node/pipe.ts";
import type { Attachment } from "./messages.ts";

/** Where both hosts save what plugins download. */
const DOWNLOADS = join(process.env.OPENCLAW_STATE_DIR!, "media", "inbound");
const DOWNLOAD_MS = 120_000;
/** By then a file that no message has claimed belongs to one that its plugin dropped. */
const UNCLAIMED_MS = 3_600_000;
const MAX_DEFERRED = 1000;

type Download = (maxBytes: number, signal: AbortSignal) => Promise<{ path: string; contentType?: string } | null>;

/** By the path that stands for it. */
const deferred = new Map<string, { known: Attachment; download: Download }>();

/** Returns a path to give the plugin in place of the file's. */
export function defer(known: Attachment, download: Download): string {
  const path = join(DOWNLOADS, randomUUID());
  deferred.set(path, { known, download });
  if (deferred.size > MAX_DEFERRED) deferred.delete(deferred.keys().next().value!);
  return path;
}

/** Has `use` take the files while they are on disk. With no `maxBytes` they are not wanted. */
export async function withFiles(offered: Attachment[], maxBytes: number | null, use: (files: Attachment[]) => Promise<unknown>) {
  const files = maxBytes === null ? [] : await Promise.all(offered.map((it) => fetchFile(it, maxBytes)));
  await use(files);
  await Promise.all([...offered, ...files].map(discard));
}

async function fetchFile(offered: Attachment, maxBytes: number): Promise<Attachment> {
  const waiting = offered.path ? deferred.get(offered.path) : undefined;
  if (!waiting) return offered;
  deferred.delete(offered.path!);
  const { known, download } = waiting;
  const file = { kind: known.kind ?? offered.kind, type: offered.type ?? known.type, name: offered.name ?? known.name };
  if ((known.size ?? 0) > maxBytes) return { ...file, size: known.size };
  try {
    const saved = await download(maxBytes, AbortSignal.timeout(DOWNLOAD_MS));
    // That download may have been deferred in its turn.
    return await fetchFile({ ...file, path: saved?.path, type: saved?.contentType ?? file.type }, maxBytes);
  } catch (error) {
    return { ...file, error: describe(error) };
  }
}

/** Some plugins name a file that is not theirs, such as the original in a chat app's own folder. */
async function discard({ path }: Attachment): Promise<void> {
  if (!path || deferred.delete(path)) return;
  const isScratch = [DOWNLOADS, tmpdir()].some((folder) => resolve(path).startsWith(folder + sep));
  if (isScratch) await rm(path, { force: true }).catch(console.warn);
}

export async function discardUnclaimed(): Promise<void> {
  setTimeout(discardUnclaimed, UNCLAIMED_MS).unref();
  for (const name of await readdir(DOWNLOADS).catch(() => [])) {
    const path = join(DOWNLOADS, name);
    const changed = await stat(path).then(({ mtimeMs }) => mtimeMs, Date.now);
    if (Date.now() - changed > UNCLAIMED_MS) await discard({ path });
  }
}
