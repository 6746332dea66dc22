// The plugins' HTTP routes. The manager listens, and picks the route. Here a request becomes Node's
// own `req` and `res` again, over a connection that exists only in memory.

import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { duplexPair } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { HttpMessage, Manager, Webhook } from "./wire.ts";

/** Returns `false` to pass on a request. */
export type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

export interface HttpRoute {
  path?: string;
  fallbackPath?: string;
  match?: "exact" | "prefix";
  /** "gateway" is for routes that leave authentication to the host. */
  auth?: string;
  pluginId?: string;
  handler: Handler;
}

export class Webhooks {
  readonly #manager: Manager;
  readonly #routes = new Map<number, HttpRoute & { channel: string }>();
  #lastId = 0;

  constructor(manager: Manager) {
    this.#manager = manager;
  }

  add(channel: string, route: HttpRoute): () => void {
    if (route.auth === "gateway") return () => {};
    const id = ++this.#lastId;
    this.#routes.set(id, { ...route, channel });
    this.#announce(channel);
    return () => {
      if (this.#routes.delete(id)) this.#announce(channel);
    };
  }

  /** Gives a handler that has no path the one that its account reports, for the operator to see. */
  name(channel: string, path: string): void {
    const routes = this.#of(channel).map(([, route]) => route);
    const nameless = routes.find((route) => route.path === undefined);
    if (nameless && !routes.some((route) => route.path === path)) this.add(channel, { ...nameless, path });
  }

  has(channel: string): boolean {
    return this.#of(channel).length > 0;
  }

  channelOf(route: number): string | undefined {
    return this.#routes.get(route)?.channel;
  }

  /** The response, or nothing if the handler passed. */
  async serve({ route, method, target, headers, body, client }: Webhook, signal: AbortSignal) {
    const { handler } = this.#routes.get(route)!;
    const [near, far] = duplexPair().map((end) => Object.assign(end, { remoteAddress: client, setTimeout: () => end }));
    const passed = Promise.withResolvers<undefined>();
    const server = createServer(async (req, res) => {
      try {
        if ((await handler(req, res)) === false && !res.headersSent) passed.resolve(undefined);
      } catch (error) {
        passed.reject(error);
      }
    });
    server.emit("connection", far);

    const createConnection = () => near as unknown as Socket;
    const asked = request({ method, path: target, headers: headers.flat(), createConnection, signal });
    asked.end(Buffer.from(body, "base64"));
    const answered = once(asked, "response").then(([response]) => read(response));
    return Promise.race([answered, passed.promise]).finally(() => near!.end());
  }

  #of(channel: string) {
    return [...this.#routes].filter(([, route]) => route.channel === channel);
  }

  #announce(channel: string): void {
    const routes = this.#of(channel).map(([id, { path, fallbackPath, match }]) => ({
      id,
      path: path?.trim() || fallbackPath,
      prefix: match === "prefix",
    }));
    this.#manager.routes(channel, routes);
  }
}

async function read(response: IncomingMessage): Promise<HttpMessage & { status: number }> {
  const headers = Object.entries(response.headersDistinct).flatMap(([name, values = []]) =>
    values.map((value): [string, string] => [name, value]),
  );
  return { status: response.statusCode!, headers, body: (await buffer(response)).toString("base64") };
}
