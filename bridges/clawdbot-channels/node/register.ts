// The API with which a plugin registers its channels. What else it registers is left unserved.

import { resolve } from "node:path";
import { runRegister } from "../../plugin-host/node/loader.ts";
import { type ChannelPlugin, logger } from "./contract.ts";
import type { Opened } from "./host.ts";
import type { Handler, HttpRoute } from "./webhooks.ts";
import type { Code, Offer } from "./wire.ts";

export interface Registered {
  channels: ChannelPlugin[];
  routes: HttpRoute[];
}

export async function register(code: Code, { registers, runtime, mode }: Opened, config: object): Promise<Registered> {
  let registered: Registered = { channels: [], routes: [] };
  const newApi = () => {
    const { channels, routes } = (registered = { channels: [], routes: [] } as Registered);
    return {
      id: code.id,
      name: code.name,
      version: code.version,
      rootDir: code.folder,
      source: code.entries[0],
      registrationMode: mode,
      config,
      pluginConfig: {},
      logger,
      runtime,
      resolvePath: (path: string) => resolve(path.replace(/^~(?=\/|$)/, ".")),
      // A plugin ends only with its process.
      lifecycle: { signal: new AbortController().signal, onDispose: () => () => {}, registerRuntimeLifecycle() {} },
      on() {},
      registerChannel: (it: ChannelPlugin | { plugin: ChannelPlugin }) => void channels.push("plugin" in it ? it.plugin : it),
      registerHttpRoute: (route: HttpRoute) => void routes.push(route),
      // Such a handler says that a request is not its own by returning anything but true.
      registerHttpHandler: (handle: Handler) => void routes.push({ handler: async (...it) => Boolean(await handle(...it)) }),
    };
  };
  await runRegister(registers, newApi);
  return registered;
}

export function offer({ id, configSchema, outbound, auth }: ChannelPlugin): Offer {
  return {
    channel: id,
    schema: configSchema?.schema,
    ui_hints: configSchema?.uiHints,
    text_limit: outbound?.textChunkLimit,
    logs_in: auth?.login !== undefined,
  };
}
