// The channels of this process, on whichever host.

import { blamingImports, missingImports } from "../../plugin-host/node/imports.ts";
import { scope } from "../../plugin-host/node/scope.ts";
import { Channel } from "./channel.ts";
import type { Host, HostClass, Opened } from "./host.ts";
import { type Dispatch, dispatch } from "./inbound.ts";
import { offer, type Registered, register } from "./register.ts";
import { type HttpRoute, Webhooks } from "./webhooks.ts";
import type { AccountRef, Code, Manager, Offer, Plugin, Setup, Webhook } from "./wire.ts";

export class Channels {
  readonly #manager: Manager;
  readonly #host: Host;
  readonly #webhooks: Webhooks;
  readonly #planned: Plugin[];
  readonly #loaded = new Map<string, Channel>();
  /** By folder: a package that offers two channels registers once. */
  readonly #packages = new Map<string, Promise<Opened & Registered>>();

  constructor(Adapter: HostClass, setup: Setup, manager: Manager) {
    this.#manager = manager;
    this.#planned = setup.plugins;
    this.#webhooks = new Webhooks(manager);
    this.#host = new Adapter(setup, {
      manager,
      dispatch: (request) => this.#dispatch(request),
      addRoute: (route) => this.#addRoute(route),
    });
  }

  async inspect(code: Code): Promise<{ offers: Offer[]; missing: string[] }> {
    const offers = (await this.#register(code)).channels.map(offer);
    return { offers, missing: code.official ? [] : missingImports(code.folder, this.#host.sdk) };
  }

  async load(channel: string): Promise<Offer> {
    const planned = this.#planned.find((it) => it.channel === channel)!;
    const { channels, routes, ...opened } = await this.#within(channel, () => this.#register(planned.code));
    const plugin = channels.find(({ id }) => id === channel);
    if (!plugin) throw new Error(`it registers no channel \`${channel}\``);

    // The host reads these of every channel, so one without them would break the others.
    Object.assign(plugin, { meta: { id: channel, label: channel, ...plugin.meta }, capabilities: plugin.capabilities ?? {} });
    this.#host.enlist(planned.code, plugin);
    const shared = { cfg: this.#host.config, manager: this.#manager, webhooks: this.#webhooks };
    this.#loaded.set(channel, new Channel({ ...planned, ...opened, ...shared, plugin }));
    for (const route of routes.splice(0)) this.#within(channel, () => this.#addRoute(route));
    return offer(plugin);
  }

  /** Has the channel that a request names work on it. */
  use<R extends AccountRef, T>(request: R, work: (channel: Channel, request: R) => T): T {
    return this.#on(request.channel, (channel) => work(channel, channel.alias.toPlugin(request)));
  }

  /** What `work` starts is known to be this channel's. */
  #on<T>(channel: string, work: (channel: Channel) => T): T {
    const loaded = this.#loaded.get(channel);
    if (!loaded) throw new Error(`the ${channel} plugin is not loaded`);
    return this.#within(channel, () => work(loaded));
  }

  async serve(webhook: Webhook, signal: AbortSignal): Promise<unknown> {
    const channel = this.#webhooks.channelOf(webhook.route);
    if (!channel) return undefined;
    return this.#on(channel, async ({ committing }) => {
      const response = await this.#webhooks.serve(webhook, signal);
      // Many plugins answer the platform without waiting for the message to be taken.
      await Promise.all(committing);
      return response;
    });
  }

  #register(code: Code): Promise<Opened & Registered> {
    const start = async () => {
      const opened = await this.#host.open(code);
      return { ...opened, ...(await register(code, opened, this.#host.config)) };
    };
    if (!this.#packages.has(code.folder)) this.#packages.set(code.folder, blamingImports(code.folder, this.#host.sdk, start));
    return this.#packages.get(code.folder)!;
  }

  #dispatch(request: Dispatch): Promise<object> {
    const { OriginatingChannel, Provider } = request.ctx;
    const names = [OriginatingChannel, Provider, scope.getStore()?.plugin];
    const channel = names.find((name) => name && this.#loaded.has(name)) ?? String(OriginatingChannel);
    return this.#on(channel, (it) => dispatch(it, this.#webhooks.has(channel), request));
  }

  #addRoute(route: HttpRoute): () => void {
    const running = scope.getStore()?.plugin;
    const owner = this.#planned.find(({ channel, code }) => (running ? channel === running : code.id === route.pluginId));
    return owner?.listens ? this.#webhooks.add(owner.channel, route) : () => {};
  }

  #within<T>(channel: string, work: () => T): T {
    return scope.run({ plugin: channel, config: this.#host.config }, work);
  }
}
