// Runs the plugin's own polling loop on the main thread. The plugin would give each account a
// worker thread, which loads a second copy of its HTTP stack, and hides failed polls.

import { EventEmitter } from "node:events";
import type { Manager } from "../wire.ts";

interface PollEvent {
  type: string;
  message?: string;
}

/** Stands in for `createTelegramIngressWorker`. */
export function pollerFactory(loop: URL, manager: Manager) {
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
