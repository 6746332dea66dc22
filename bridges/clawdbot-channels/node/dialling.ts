// Many plugins retry in silence while their platform is out of reach. Their sockets tell.

import { AsyncLocalStorage } from "node:async_hooks";
import { subscribe } from "node:diagnostics_channel";
import { errorMonitor } from "node:events";
import type { Socket } from "node:net";

const watcher = new AsyncLocalStorage<(socket: Socket) => void>();
subscribe("net.client.socket", (message) => watcher.getStore()?.((message as { socket: Socket }).socket));

/** Runs `work`, and reports each connection that it makes, or fails to make while it has no other. */
export function watchingSockets<T>(report: (error?: Error) => void, work: () => T): T {
  const open = new Set<Socket>();
  const fail = (error: Error) => open.size === 0 && report(error);
  const watch = (socket: Socket) => {
    socket.once(errorMonitor as unknown as "error", fail).once("close", () => open.delete(socket));
    socket.once("connect", () => {
      open.add(socket);
      report();
    });
  };
  return watcher.run(watch, work);
}
