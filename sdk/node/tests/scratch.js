import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A folder that lasts as long as the test. */
export function scratch(t) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "kite sdk (é) ")));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Whole numbers below a bound, the same ones for each seed. */
export function chance(seed) {
  return (bound) => (seed = (seed * 48_271) % 2_147_483_647) % bound;
}
