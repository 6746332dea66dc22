// Sends every inbound message to Kite, whole and in order, and none to OpenClaw's agent.

import type { Chunks, HostFunction } from "../../../plugin-host/node/modules.ts";
import { defer } from "../attachments.ts";
import type { Kite } from "../host.ts";
import { THIS_BOT } from "../inbound.ts";

const DISPATCH = { chunk: "dispatch-from-config", name: "dispatchReplyFromConfig" };
/** The longest that a timer can wait. */
const FOREVER_MS = 2 ** 31 - 1;

export function divert(host: Chunks, kite: Kite): void {
  // The way into the agent is never loaded, so a plugin that ignores its runtime cannot reach it.
  host.replace(DISPATCH, (name) =>
    name === DISPATCH.name || name === "dispatchLowLevelChannelReplyFromConfig"
      ? kite.dispatch
      : refuse(`OpenClaw's agent does not run in Kite (${name})`),
  );
  host.intercept({
    chunk: "ingress-drain",
    name: "createChannelIngressDrain",
    wrap: (create) => (options) =>
      create({
        ...options,
        // Otherwise a /command drops the messages that wait before it.
        shouldSupersedePending: undefined,
        // Otherwise messages become dead letters while the kernel is away.
        adoptionStallTimeoutMs: FOREVER_MS,
      }),
  });
  // Otherwise forwards and very long messages are merged with their neighbours.
  host.intercept({
    chunk: "inbound-debounce",
    name: "createInboundDebouncer",
    wrap: (create) => (options) => create({ ...options, shouldDebounce: () => false }),
  });
  // Otherwise a group's /command is dropped where the platform has no commands of its own.
  host.intercept({
    chunk: "runtime",
    name: "commandGate",
    wrap: (gate) => ({ policy, ...facts }) =>
      gate({ ...facts, policy: { ...policy, command: policy.command && { ...policy.command, allowTextCommands: false } } }),
  });
  host.intercept({
    chunk: "command-gating",
    name: "resolveControlCommandGate",
    wrap: (gate) => (facts) => gate({ ...facts, allowTextCommands: false }),
  });
  // Otherwise the answer to a command would wait for the turn before it.
  host.intercept({ chunk: "dispatch", name: "reserveForegroundReplyLease", wrap: () => () => undefined });
  host.intercept({ chunk: "http-registry", name: "registerPluginHttpRoute", wrap: () => kite.addRoute });

  // Plugins do these before Kite has seen the sender, and each leaves a file.
  host.intercept({ chunk: "session", name: "recordInboundSession", wrap: () => async () => {} });
  for (const name of ["getSessionEntry", "readSessionUpdatedAt", "readAmbientTranscriptWatermark"]) {
    host.intercept({ chunk: "session-store-runtime", name, wrap: () => () => undefined });
  }
  host.intercept({ chunk: "fetch", name: "saveRemoteMedia", wrap: deferred });
  host.intercept({ chunk: "context", name: "resolveChannelInboundSupplementalForFinalizer", wrap: withPlainQuote });
  // Kite says itself which file is missing, and why.
  host.intercept({ chunk: "media", name: "formatInboundMediaUnavailableText", wrap: () => ({ body }) => body });
}

/** Throws unless whoever imports the way into the agent really gets Kite's. */
export async function confirmDiverted(host: Chunks, kite: Kite): Promise<void> {
  const dispatch = await host.import(DISPATCH);
  if (dispatch !== kite.dispatch) throw new Error("the hook that diverts messages to Kite did not take");
}

function deferred(save: HostFunction): HostFunction {
  return async (options) => {
    const { originalFilename, fallbackContentType: contentType, requestInit } = options;
    const path = defer({ name: originalFilename, type: contentType }, (maxBytes, signal) =>
      save({ ...options, maxBytes: Math.min(options.maxBytes ?? maxBytes, maxBytes), requestInit: { ...requestInit, signal } }),
    );
    return { id: path, path, size: 0, contentType };
  };
}

/** A quoted message's files may be a stranger's, and would pass for the sender's own. */
function withPlainQuote(resolve: HostFunction): HostFunction {
  return (params) => {
    if (!params.supplemental?.quote) return resolve(params);
    const { isSelf, sender, media: _, ...rest } = params.supplemental.quote;
    const quote = { ...rest, sender: isSelf ? THIS_BOT : sender };
    return resolve({ ...params, supplemental: { ...params.supplemental, quote } });
  };
}

function refuse(reason: string) {
  return async () => {
    throw new Error(reason);
  };
}
