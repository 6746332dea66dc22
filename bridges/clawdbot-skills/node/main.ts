// The plugin process: hosts tool plugins, and relays between them and the Rust manager.

import { flushCompileCache } from "node:module";
import { Loader } from "../../plugin-host/node/loader.ts";
import { Pipe } from "../../plugin-host/node/pipe.ts";
import { openHost } from "./hosts.ts";
import { type Host, Plugin } from "./plugin.ts";
import { contain } from "../../plugin-host/node/scope.ts";
import type { Execute, Load, RunHook, Setup } from "./wire.ts";

const pipe = new Pipe();
const report = (plugin: string, message: string) => pipe.notify("fault", { plugin, message });
contain(report);

let host: Host;
const plugins = new Map<string, Plugin>();
pipe.serve({
  setup(setup: Setup) {
    const opened = openHost(setup);
    host = { ...opened, loader: new Loader(opened.sdk), stateDir: setup.stateDir, report };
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
