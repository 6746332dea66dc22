// The plugin process: hosts channel plugins, and relays between them and the Rust manager.

import { flushCompileCache } from "node:module";
import { Pipe } from "../../plugin-host/node/pipe.ts";
import { Host } from "./openclaw-2026.9.6/host.ts";
import type { AccountRef, Manager, Outbound, Setup } from "./wire.ts";

const pipe = new Pipe();
const manager: Manager = {
  receive: (message) => pipe.call("receive", message),
  link(link) {
    // Node writes the cache on a clean exit only, and by now the code that matters has loaded.
    if (link.connected) flushCompileCache();
    pipe.notify("link", link);
  },
};

// Plugins leave promises unhandled when a request is aborted. That must not end the other channels.
process.on("unhandledRejection", (reason) => console.error("unhandled rejection:", reason));

let host: Host;
pipe.serve({
  setup(setup: Setup) {
    host = new Host(setup, manager);
  },
  load: ({ channel }: { channel: string }) => host.load(channel),
  probe: (account: AccountRef) => host.channel(account).probe(account.account),
  run: (account: AccountRef) => host.channel(account).run(account.account),
  halt: (account: AccountRef) => host.channel(account).halt(account.account),
  send: (message: Outbound) => host.channel(message).send(message),
});
