import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { Blame } from "../dist/blame.js";
import { loadLayout } from "../dist/handlers.js";
import { ErrorCode, Module, RpcError } from "../dist/index.js";
import { Router } from "../dist/router.js";
import { scratch } from "./scratch.js";

/** Writes and loads a module's files, and returns a function that calls its tools. */
async function load(t, files) {
  t.mock.method(console, "error", () => {});
  const [folder, tools] = [scratch(t), {}];
  for (const [name, text] of Object.entries(files)) {
    const file = join(folder, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    if (name.includes("/handler.")) tools[name.split("/")[1]] = { offer: {}, handler: file };
  }
  const blame = new Blame(folder);
  const router = new Router(new Module(), blame);
  await loadLayout({ tools, hooks: [] }, router, blame);
  const invocation = { args: {}, call_id: "c", context: { role: "owner" } };
  const call = { caller: { kind: "kernel" }, signal: new AbortController().signal };
  return (tool) => router.answer(tool, invocation, call);
}

for (const manifest of [{}, { "package.json": "{}" }]) {
  test(`both kinds of handler load, beside [${Object.keys(manifest)}]`, async (t) => {
    t.mock.method(process, "emitWarning", () => {});
    const call = await load(t, {
      ...manifest,
      "common.js": "export default 'common'",
      "tools/esm/handler.js": "import it from '../../common.js'; export const execute = () => it",
      "tools/cjs/helper.js": "module.exports = { execute: (_, it) => JSON.stringify(it) }",
      "tools/cjs/handler.js": "const helper = require('./helper'); module.exports = helper",
    });
    assert.equal(await call("esm"), "common");
    assert.deepEqual(JSON.parse(await call("cjs")), { role: "owner", call_id: "c", settings: {} });
  });
}

test("an error names the line", async (t) => {
  const call = await load(t, {
    "tools/syntax/handler.mjs": "import './helper.mjs'",
    "tools/syntax/helper.mjs": "\n\nexport function (",
    "tools/package/handler.mjs": "// there\nimport it from '@not/there/part'",
    "tools/file/handler.mjs": "\n\nimport './gone.mjs'",
    "tools/library/handler.cjs": "exports.execute = () => {\n  require('library')()\n}",
    "node_modules/library/index.js": "module.exports = () => null.member",
    "tools/later/handler.mjs": `import { readFile } from "node:fs/promises";
      export const execute = async () => [await readFile("/no/such/file")]`,
    "tools/empty/handler.mjs": "",
  });
  await assert.rejects(call("syntax"), /SyntaxError: .* \(tools\/syntax\/helper.mjs:3\)$/);
  await assert.rejects(call("package"), /@not\/there.* \(tools\/package\/handler.mjs:2\)$/);
  await assert.rejects(call("file"), /gone.mjs.* \(tools\/file\/handler.mjs:3\)$/);
  await assert.rejects(call("library"), /TypeError: .* \(tools\/library\/handler.cjs:2\)$/);
  await assert.rejects(call("later"), /ENOENT.* \(tools\/later\/handler.mjs:2\)$/);
  await assert.rejects(call("empty"), /add `export function execute/);
});

test("a handler that this Node cannot read says how to mend it", async (t) => {
  t.mock.method(process, "emitWarning", () => {});
  const call = await load(t, {
    "package.json": '{ "type": "commonjs" }',
    "tools/esm/handler.js": "export function execute() {}",
    "tools/typed/handler.mts": "export const execute = (): number => 1",
  });
  await assert.rejects(call("esm"), /name it .mjs/);
  if (process.features.typescript) assert.equal(await call("typed"), 1);
  else await assert.rejects(call("typed"), /cannot run TypeScript/);
});

test("an unclear verdict refuses, under either name", async (t) => {
  const verdicts = ["''", "0", "1", "({ allowed: false })"];
  const files = verdicts.map((verdict, n) => [
    `tools/${n}/handler.mjs`,
    `export const ${n % 2 ? "checkPermission" : "check_permission"} = () => ${verdict};
     export const execute = () => "ran"`,
  ]);
  const call = await load(t, Object.fromEntries(files));
  for (const n of verdicts.keys())
    await assert.rejects(call(`${n}`), { code: ErrorCode.FORBIDDEN });
});

test("misuse teaches the fix", async () => {
  const kite = new Module();
  assert.throws(() => kite.tool("t", () => {}), /tool\(name, options, /);
  assert.throws(() => kite.tool("t", { check_permission() {} }, () => {}), /checkPermission/);
  assert.throws(() => new RpcError("why"), /the code comes first/);
  await assert.rejects(kite.publish("too.soon"), /in `background`/);
});
