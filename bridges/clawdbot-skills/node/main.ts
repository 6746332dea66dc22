// The plugin process: hosts tool plugins, and relays between them and the Rust manager.

import { flushCompileCache } from "node:module";
import { Loader } from "../../plugin-host/node/loader.ts";
import { runtimeFactory } from "../../plugin-host/node/openclaw-2026.9.6/runtime.ts";
import { Sdk } from "../../plugin-host/node/openclaw-2026.9.6/sdk.ts";
import { Pipe } from "../../plugin-host/node/pipe.ts";
import { type Host, Plugin } from "./plugin.ts";
import { contain } from "./scope.ts";
import type { Execute, Load, RunHook, Setup } from "./wire.ts";

const pipe = new Pipe();
const report = (plugin: string, message: string) => pipe.notify("fault", { plugin, message });
contain(report);

let host: Host;
const plugins = new Map<string, Plugin>();
pipe.serve({
  setup({ host: root, stateDir }: Setup) {
    const sdk = new Sdk(root);
    host = { loader: new Loader(sdk), runtime: runtimeFactory(sdk, stateDir), stateDir, report };
  },
  load(load: Load) {
    const plugin = new Plugin(host, load);
    plugins.set(load.id, plugin);
    return plugin.load().finally(flushCompileCache);
  },
  execute: (call: Execute, signal) => plugins.get(call.plugin)!.execute(call, signal),
  hook: (call: RunHook, signal) => plugins.get(call.plugin)!.runHook(call, signal),
  ping() {},
  async stop() {
    await Promise.all([...plugins.values()].map((plugin) => plugin.stop()));
  },
});
