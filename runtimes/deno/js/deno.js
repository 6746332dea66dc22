// Files and variables, under the names that Deno gives them.

import { core } from "ext:core/mod.js";
import { ask, errors, unwrap } from "ext:kite/ask.js";
import { bytesOf } from "ext:kite/text.js";
import { URL } from "ext:kite/url.js";

function act(action, path, bytes) {
  if (path instanceof URL && path.protocol === "file:") path = decodeURIComponent(path.pathname);
  if (typeof path !== "string") throw new TypeError("a path must be a string or a file: URL");
  return ask({ file: { path, action } }, bytes);
}

async function writeFile(path, data, { append } = {}) {
  await act(append ? "append" : "write", path, bytesOf(data));
}

export const Deno = {
  errors,
  env: { get: (name) => unwrap(core.ops.op_variable(String(name))).value ?? undefined },
  readFile: async (path) => (await act("read", path)).bytes,
  readTextFile: async (path) => core.decode((await act("read", path)).bytes),
  writeFile,
  writeTextFile: (path, text, options) => writeFile(path, String(text), options),

  readDir(path) {
    // Asked now, while the stack holds the handler's line.
    const listed = act("list", path);
    return (async function* () {
      yield* (await listed).value;
    })();
  },

  async stat(path) {
    const { value } = await act("stat", path);
    return { ...value, mtime: new Date(value.mtime) };
  },

  async mkdir(path) {
    await act("make_folder", path);
  },

  async remove(path, { recursive } = {}) {
    await act(recursive ? "remove_all" : "remove", path);
  },
};
