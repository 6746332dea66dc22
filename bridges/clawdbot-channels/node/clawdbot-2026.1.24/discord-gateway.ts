// The Discord plugin's connection, which its library Carbon makes, and the slash commands on it.

import { AsyncLocalStorage } from "node:async_hooks";
import type { EventEmitter } from "node:events";
import type { HostFunction } from "../../../plugin-host/node/modules.ts";
import { describe } from "../../../plugin-host/node/pipe.ts";
import { slashCommand } from "../discord-commands.ts";
import type { Surroundings } from "./host.ts";

const PROVIDER = "discord/monitor/provider.js";
/** By its path, since the package names it for `import` only. */
const CARBON_GATEWAY = "../@buape/carbon/dist/src/plugins/gateway/index.js";
const APPLICATION_COMMAND = 2;
const DEFERRED_MESSAGE = 5;
const EPHEMERAL = 1 << 6;

/** The options of `monitorDiscordProvider`. */
interface Run {
  accountId: string;
  abortSignal: AbortSignal;
}

interface Client {
  options: { clientId: string };
  listeners: object[];
  rest: Record<"get" | "put" | "post" | "patch" | "delete", HostFunction>;
}

interface Gateway {
  client: Client;
  emitter: EventEmitter;
  connect(): void;
  gatewayInfo?: object;
}

type Command = ReturnType<typeof slashCommand>;
type Use = Parameters<Command["run"]>[0];
type RawUse = Use["rawData"] & { type: number; token: string; data: { name: string } };

export function hookGateway(surroundings: Surroundings): void {
  const { sdk, dist } = surroundings;
  const running = new AsyncLocalStorage<Run>();
  dist.intercept(PROVIDER, "monitorDiscordProvider", (monitor) => (run: Run) => {
    // Carbon would connect before the plugin listens, and hand interactions to Clawdbot's handlers.
    sdk.require(CARBON_GATEWAY).GatewayPlugin.prototype.registerClient = function (client: Client) {
      this.client = client;
    };
    return running.run(run, monitor, run).catch((error: Error) => Promise.reject(error.cause ?? error));
  });
  dist.replace("discord/monitor/native-command.js", { createDiscordCommandArgFallbackButton: () => ({}) });
  dist.intercept(PROVIDER, "clearDiscordNativeCommands", () => () => {});

  // The plugin asks for this once its listeners are in place.
  dist.intercept("discord/monitor.gateway.js", "getDiscordGatewayEmitter", () => (gateway: Gateway) => {
    connect(gateway, running.getStore()!, surroundings).catch((error: unknown) => {
      // These words make the plugin give up, so that Kite starts the account afresh.
      gateway.emitter.emit("error", new Error(`Fatal Gateway error: ${describe(error)}`, { cause: error }));
    });
    return gateway.emitter;
  });
}

async function connect(gateway: Gateway, { accountId: account, abortSignal }: Run, { manager, commands }: Surroundings) {
  const { client, emitter } = gateway;
  const listen = (type: string, handle: HostFunction) => client.listeners.push({ type, handle, parseRawData: (it: object) => it });
  const link = (connected: boolean) => abortSignal.aborted || manager.link({ channel: "discord", account, connected });
  listen("READY", () => link(true));
  listen("RESUMED", () => link(true));
  emitter.on("debug", (text: string) => text.includes("with backoff") && link(false));

  const ours = commands.map((item) => slashCommand(item, account, manager));
  listen("INTERACTION_CREATE", (raw: RawUse) => {
    const command = raw.type === APPLICATION_COMMAND ? ours.find(({ name }) => name === raw.data.name) : undefined;
    return command?.run(use(raw, client));
  });

  gateway.gatewayInfo = await client.rest.get("/gateway/bot");
  if (abortSignal.aborted) return;
  gateway.connect();
  // One call, which also removes what a Clawdbot left on this bot.
  await client.rest
    .put(`/applications/${client.options.clientId}/commands`, { body: ours.map((it) => it.serialize()) })
    .catch((error: unknown) => console.warn(`discord/${account} has no slash commands: ${describe(error)}`));
}

function use(rawData: RawUse, { rest, options }: Client): Use {
  const reply = `/webhooks/${options.clientId}/${rawData.token}/messages/@original`;
  return {
    rawData,
    defer: ({ ephemeral }) =>
      rest.post(`/interactions/${rawData.id}/${rawData.token}/callback`, {
        body: { type: DEFERRED_MESSAGE, data: { flags: ephemeral ? EPHEMERAL : 0 } },
      }),
    editReply: (body) => rest.patch(reply, { body }),
    deleteReply: () => rest.delete(reply),
  };
}
