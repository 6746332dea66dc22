// The `runtime` object that the gateway would hand to a plugin.

import type { Chunks, HostFunction } from "../../../plugin-host/node/modules.ts";
import type { Manager } from "../wire.ts";
import { dispatchTo } from "./divert.ts";

export interface Runtime {
  channel: object;
}

/** A module of the host's public plugin SDK. */
export const sdk = (subpath: string) => import(`openclaw/plugin-sdk/${subpath}`);

export const logger = { debug() {}, info() {}, warn: console.warn, error: console.error };

export async function runtimeFactory(host: Chunks, config: object, manager: Manager) {
  const { buildChannelInboundEventContext } = await sdk("channel-inbound");
  const { createChannelIngressResolver } = await sdk("channel-ingress-runtime");
  const { createPluginStateKeyedStore, createPluginStateSyncKeyedStore } = await sdk("plugin-state-store-runtime");
  // Telegram hears that an update arrived once this queue has it, so it must be the durable one.
  const createQueue = await host.import({ chunk: "ingress-queue", name: "createChannelIngressQueue" });

  return (pluginId: string) => ({
    config: { current: () => config },
    logging: { shouldLogVerbose: () => false, getChildLogger: () => logger },
    channel: {
      reply: { dispatchReplyFromConfig: dispatchTo(manager) },
      inbound: {
        buildContext: buildChannelInboundEventContext,
        ingress: { createResolver: createChannelIngressResolver },
      },
    },
    state: {
      openKeyedStore: (options: object) => ({
        ...createPluginStateKeyedStore(pluginId, options),
        ...("retention" in options ? {} : promisified(createPluginStateSyncKeyedStore(pluginId, options))),
      }),
      openSyncKeyedStore: (options: object) => createPluginStateSyncKeyedStore(pluginId, options),
      openChannelIngressQueue: (options: object) => createQueue({ ...options, channelId: pluginId }),
    },
  });
}

/** The same store, for a plugin that awaits it. The host's own would start a 70 MB worker thread. */
function promisified(store: Record<string, HostFunction>): Record<string, HostFunction> {
  return Object.fromEntries(
    Object.entries(store).map(([name, method]) => [name, async (...args: unknown[]) => method(...args)]),
  );
}
