// What the bridge needs of a host. Each version of a host has a folder that provides it.

import type { Register, Sdk } from "../../plugin-host/node/loader.ts";
import type { ChannelPlugin } from "./contract.ts";
import type { Dispatcher } from "./inbound.ts";
import type { Outbound } from "./messages.ts";
import type { HttpRoute } from "./webhooks.ts";
import type { Code, Manager, Setup } from "./wire.ts";

/** What a host is given to put in the place of its gateway and its agent. */
export interface Kite {
  manager: Manager;
  /** Kite's `dispatchReplyFromConfig`. */
  dispatch: Dispatcher;
  /** Kite's `registerPluginHttpRoute`. Returns what removes the route. */
  addRoute(route: HttpRoute): () => void;
}

/** Making one sets every hook, since plugins share the host's modules. */
export type HostClass = new (setup: Setup, kite: Kite) => Host;

export interface Host {
  /** The host's config, with the block of each channel. */
  readonly config: object;
  readonly sdk: Sdk;
  /** Imports a plugin. Throws unless every hook that keeps it from the host's agent is in place. */
  open(code: Code): Promise<Opened>;
  /** Enters a channel in the host's own registry, where plugins look themselves up to send. */
  enlist(code: Code, plugin: ChannelPlugin): void;
}

export interface Opened {
  registers: Register[];
  /** `api.runtime`. */
  runtime: { channel: object };
  /** `api.registrationMode`. */
  mode: string;
  /** Whether Kite is told when an account connects. Otherwise one that starts is taken to have. */
  reportsConnection: boolean;
  platform?: Platform;
}

/** What Kite knows of a plugin that comes with it. */
export interface Platform {
  /** The plugin's name for a chat. */
  target(message: Outbound): string;
  /** A payload for `outbound.sendPayload`, where the plugin's own buttons will not do. */
  withButtons?(text: string, labels: string[]): object;
  /** Returns the reply's id if the platform had a place waiting for it. */
  answerInPlace?(message: Outbound): Promise<string | undefined>;
}
