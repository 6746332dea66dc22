// Runs the plugin's own polling loop on the main thread. The plugin would give each account a
// worker thread, which loads a second copy of its HTTP stack, and hides failed polls.

import { EventEmitter } from "node:events";
import type { Chunks, HostFunction } from "../../../plugin-host/node/modules.ts";
import type { Manager } from "../wire.ts";

const LOOP = "telegram-ingress-worker.runtime.js";

interface PollEvent {
  type: string;
  message?: string;
}

export function pollOnMainThread(host: Chunks, dist: URL, manager: Manager): void {
  const createPoller = pollerFactory(new URL(LOOP, dist), manager);
  host.replace({ chunk: "telegram-ingress-worker", name: "stopTelegramIngressWorker" }, () => createPoller);
  host.intercept({ chunk: LOOP, name: "fetchJson", wrap: withQuickRecovery });
}

/** Makes the poll after a failed one return at once. An idle bot would look down until it did. */
function withQuickRecovery(poll: HostFunction): HostFunction {
  const failing = new Set<string>();
  return async (request) => {
    const body = failing.has(request.url) ? { ...request.body, timeout: 0 } : request.body;
    failing.add(request.url);
    const updates = await poll({ ...request, body });
    failing.delete(request.url);
    return updates;
  };
}

/** Stands in for `createTelegramIngressWorker`. */
function pollerFactory(loop: URL, manager: Manager) {
  return (options: { accountId: string }) => {
    const events = new EventEmitter<{ toPlugin: [PollEvent]; toLoop: [object] }>();
    let stopped = false;

    const port = {
      onMessage: (listener: (command: object) => void) => events.on("toLoop", listener),
      postMessage(event: PollEvent) {
        // The loop retries most failures without the plugin's status ever changing.
        if (event.type === "poll-error") {
          manager.link({ channel: "telegram", account: options.accountId, connected: false, error: event.message });
        }
        events.emit("toPlugin", event);
      },
    };
    const task = import(loop.href).then(({ runTelegramIngressWorkerRuntime: poll }) =>
      stopped ? undefined : poll({ options, port }),
    );

    return {
      task: () => task,
      onMessage(listener: (event: PollEvent) => void) {
        events.on("toPlugin", listener);
        return () => events.off("toPlugin", listener);
      },
      ackSpooledUpdate(requestId: string, result: object) {
        events.emit("toLoop", { type: "spool-ack", requestId, result });
      },
      stop() {
        stopped = true;
        events.emit("toLoop", { type: "stop" });
        return task;
      },
    };
  };
}
