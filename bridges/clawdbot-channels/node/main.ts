// The plugin process: hosts channel plugins, and relays between them and the Rust manager.

import { flushCompileCache } from "node:module";
import { Pipe } from "../../plugin-host/node/pipe.ts";
import { contain } from "../../plugin-host/node/scope.ts";
import { abilities, act, showTyping } from "./actions.ts";
import { discardUnclaimed } from "./attachments.ts";
import { Channels } from "./channels.ts";
import type { HostClass } from "./host.ts";
import type { Action, Outbound, Typing } from "./messages.ts";
import { send } from "./outbound.ts";
import type { AccountRef, Code, Manager, Setup, Webhook } from "./wire.ts";

const ADAPTERS = { openclaw: "./openclaw-2026.9.6/host.ts", clawdbot: "./clawdbot-2026.1.24/host.ts" };

const pipe = new Pipe();
const manager: Manager = {
  receive: (message) => pipe.call("receive", message),
  allowance: (message) => pipe.call("allowance", message) as Promise<number | null>,
  answered: (message) => pipe.call("answered", message),
  link(link) {
    // Node writes the cache on a clean exit only, and by now the code that matters has loaded.
    if (link.connected) flushCompileCache();
    pipe.notify("link", link);
  },
  routes: (channel, routes) => pipe.notify("routes", { channel, routes }),
  say: (text) => pipe.notify("say", { text }),
};
contain((channel) => console.error(`that came from the ${channel} plugin, which goes on`));
void discardUnclaimed();

let channels: Channels;
pipe.serve({
  async setup(setup: Setup) {
    const { Adapter }: { Adapter: HostClass } = await import(ADAPTERS[setup.dialect]);
    channels = new Channels(Adapter, setup, manager);
  },
  inspect: (code: Code) => channels.inspect(code).finally(flushCompileCache),
  load: ({ channel }: { channel: string }) => channels.load(channel),
  obstacle: (of: AccountRef) => channels.use(of, (it, { account }) => it.obstacle(account)),
  probe: (of: AccountRef) => channels.use(of, (it, { account }) => it.probe(account)),
  run: (of: AccountRef) => channels.use(of, (it, { account }) => it.run(account)),
  halt: (of: AccountRef) => channels.use(of, (it, { account }) => it.halt(account)),
  log_in: (of: AccountRef) => channels.use(of, (it, { account }) => it.logIn(account)),
  send: (message: Outbound) => channels.use(message, send),
  abilities: (of: AccountRef) => channels.use(of, (it, { account }) => abilities(it, account)),
  act: (action: Action) => channels.use(action, act),
  typing: (typing: Typing) => channels.use(typing, showTyping),
  webhook: (webhook: Webhook, signal) => channels.serve(webhook, signal),
  ping() {},
});
