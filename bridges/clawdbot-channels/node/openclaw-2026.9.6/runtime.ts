// The `runtime` object that the gateway would hand to a channel plugin.

import type { HostFunction } from "../../../plugin-host/node/modules.ts";
import { runtimeFactory } from "../../../plugin-host/node/openclaw-2026.9.6/runtime.ts";
import type { Sdk } from "../../../plugin-host/node/openclaw-2026.9.6/sdk.ts";
import { logger } from "../contract.ts";
import type { Kite } from "../host.ts";

/** A module of the host's public plugin SDK. */
export const sdk = (subpath: string) => import(`openclaw/plugin-sdk/${subpath}`);

const nothing = async () => undefined;

export class Runtimes {
  readonly #sdk: Sdk;
  readonly #config: object;
  readonly #kite: Kite;
  readonly #common: ReturnType<typeof runtimeFactory>;

  /** Make it before any plugin loads. */
  constructor(host: Sdk, config: object, kite: Kite) {
    this.#sdk = host;
    this.#config = config;
    this.#kite = kite;
    this.#common = runtimeFactory(host, process.cwd());
  }

  /** Only what Telegram and Discord use. The rest would load much of the host. */
  async lean(pluginId: string) {
    const { buildChannelInboundEventContext } = await sdk("channel-inbound");
    const { createChannelIngressResolver } = await sdk("channel-ingress-runtime");
    const { config, state } = this.#common(pluginId, () => this.#config);
    // A platform hears that a message arrived once this queue has it, so it must be the durable one.
    const createQueue = await this.#sdk.chunks.import({ chunk: "ingress-queue", name: "createChannelIngressQueue" });
    return {
      config,
      logging: { shouldLogVerbose: () => false, getChildLogger: () => logger },
      channel: {
        reply: { dispatchReplyFromConfig: this.#kite.dispatch },
        inbound: {
          buildContext: buildChannelInboundEventContext,
          ingress: { createResolver: createChannelIngressResolver },
        },
      },
      state: {
        ...state,
        openKeyedStore: (options: object) => ({
          ...state.openKeyedStore(options),
          ...("retention" in options ? {} : promisified(state.openSyncKeyedStore(options))),
        }),
        openChannelIngressQueue: (options: object) => createQueue({ ...options, channelId: pluginId }),
      },
    };
  }

  /** All of it. The parts that channels seldom use load when one does. */
  async whole(pluginId: string) {
    const lean = await this.lean(pluginId);
    const createChannel = await this.#sdk.chunks.import({ chunk: "runtime-channel", name: "createRuntimeChannel" });
    const channel = createChannel({ dispatchReplyFromConfig: this.#kite.dispatch });
    // The host has since dropped this one, which older plugins call.
    channel.reply.formatInboundEnvelope = (await sdk("channel-inbound")).formatInboundEnvelope;
    // Each would leave a record of every stranger.
    Object.assign(channel.session, { readSessionUpdatedAt() {}, recordSessionMetaFromInbound: nothing, updateLastRoute: nothing });

    const common = this.#common(pluginId, () => this.#config);
    // System events are for the host's agent, and would pile up.
    const system = withFallback({ enqueueSystemEvent: () => false }, () => Reflect.get(common, "system"));
    return withFallback({ ...lean, channel, system }, () => common);
  }
}

function withFallback<Own extends object>(own: Own, rest: () => object): Own {
  return new Proxy(own, { get: (_, key) => Reflect.get(key in own || key === "then" ? own : rest(), key) });
}

/** The same store, for a plugin that awaits it. The host's own would start a 70 MB worker thread. */
function promisified(store: Record<string, HostFunction>): Record<string, HostFunction> {
  return Object.fromEntries(
    Object.entries(store).map(([name, method]) => [name, async (...args: unknown[]) => method(...args)]),
  );
}
