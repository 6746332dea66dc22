// Sends every inbound message to Kite, and none to Clawdbot's agent.

import type { Dist } from "../../../plugin-host/node/clawdbot-2026.1.24/dist.ts";
import type { Kite } from "../host.ts";
import type { Dispatch } from "../inbound.ts";
import { modernised, noteLinesMentions } from "./context.ts";

const DISPATCH = "auto-reply/reply/dispatch-from-config.js";

/** For a message whose reply can only go out through the plugin's `outbound`. */
export const NO_REPLIES: Dispatch["dispatcher"] = { sendFinalReply: () => false, waitForIdle: async () => {} };

export function divert(dist: Dist, kite: Kite): void {
  const dispatchToKite = (request: Dispatch) => kite.dispatch({ ...request, ctx: modernised(request.ctx) });
  dist.replace(DISPATCH, { dispatchReplyFromConfig: dispatchToKite });
  noteLinesMentions(dist);
  // The ways into the agent are never loaded, so a plugin that ignores its runtime cannot reach it.
  const noAgent = refuse("Clawdbot's agent does not run in Kite");
  dist.replace("auto-reply/reply/get-reply.js", { getReplyFromConfig: noAgent });
  dist.replace("agents/pi-embedded-runner/run.js", { runEmbeddedPiAgent: noAgent });
  dist.replace("plugins/http-registry.js", { registerPluginHttpRoute: kite.addRoute });

  // Plugins do these before Kite has seen the sender, and each leaves a file or takes memory.
  dist.replace("channels/session.js", { recordInboundSession: nothing });
  dist.replace("config/sessions/store.js", {
    loadSessionStore: () => ({}),
    readSessionUpdatedAt: () => undefined,
    recordSessionMetaFromInbound: nothing,
    updateLastRoute: nothing,
  });
  dist.replace("infra/system-events.js", { enqueueSystemEvent() {} });
}

/** Throws unless whoever imports the way into the agent really gets Kite's. */
export function confirmDiverted(dist: Dist): void {
  if (dist.require(DISPATCH).dispatchReplyFromConfig.name !== "dispatchToKite") {
    throw new Error("the hook that diverts messages to Kite did not take");
  }
}

/** `handleInboundMessage`, which the Nostr plugin calls and the host does not have. */
export function nostrInbox(kite: Kite) {
  return ({ channel, accountId, senderId, chatType, chatId, text }: Record<string, string>) => {
    const ctx = {
      OriginatingChannel: channel,
      OriginatingTo: chatId,
      AccountId: accountId,
      SenderId: senderId,
      ChatType: chatType,
      BodyForAgent: text,
    };
    return kite.dispatch({ ctx, dispatcher: NO_REPLIES });
  };
}

async function nothing(): Promise<void> {}

function refuse(reason: string) {
  return async () => {
    throw new Error(reason);
  };
}
