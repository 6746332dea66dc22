// Sends every inbound message to Kite, whole and in order, and none to OpenClaw's agent.

import type { Chunks } from "../../../plugin-host/node/modules.ts";
import type { Inbound, Manager } from "../wire.ts";

const DISPATCH = { chunk: "dispatch-from-config", name: "dispatchReplyFromConfig" };
/** The longest that a timer can wait. */
const FOREVER_MS = 2 ** 31 - 1;

/** The members of the host's message context that Kite reads. */
interface Context {
  OriginatingChannel: string;
  AccountId: string;
  MessageSid?: string;
  SenderId?: string;
  SenderName?: string;
  SenderIsBot?: boolean;
  ChatType?: string;
  ChatId?: string;
  ThreadParentId?: string;
  MessageThreadId?: string | number;
  GroupSpace?: string;
  BodyForAgent?: string;
  WasMentioned?: boolean;
  ReplyToId?: string;
  media?: { kind?: string }[];
}

interface Dispatch {
  ctx: Context;
  replyOptions?: { turnAdoptionLifecycle?: { onAdopted(): Promise<void> } };
}

function inbound(context: Context): Inbound {
  return {
    channel: context.OriginatingChannel,
    account: context.AccountId,
    message_id: context.MessageSid,
    sender: context.SenderId,
    sender_name: context.SenderName,
    from_bot: context.SenderIsBot === true,
    direct: context.ChatType === "direct",
    chat: context.ChatId,
    parent: context.ThreadParentId,
    thread: context.MessageThreadId?.toString(),
    space: context.GroupSpace,
    text: context.BodyForAgent ?? "",
    attachments: context.media?.map(({ kind }) => kind ?? "unknown") ?? [],
    mentioned: context.WasMentioned === true,
    reply_to: context.ReplyToId,
  };
}

/** Kite's `dispatchReplyFromConfig`. The reply goes out later, through the plugin's `outbound`. */
export function dispatchTo(manager: Manager) {
  return async function dispatchToKite({ ctx, replyOptions }: Dispatch) {
    await manager.receive(inbound(ctx));
    await replyOptions?.turnAdoptionLifecycle?.onAdopted();
    return { queuedFinal: false, counts: { tool: 0, block: 0, final: 0 }, deferredToActiveRun: true };
  };
}

export function divert(host: Chunks, manager: Manager): void {
  // The way into the agent is never loaded, so a plugin that ignores its runtime cannot reach it.
  host.replace(DISPATCH, (name) =>
    name === DISPATCH.name || name === "dispatchLowLevelChannelReplyFromConfig"
      ? dispatchTo(manager)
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

  // Plugins do these before Kite has seen the sender, and each leaves a file.
  host.intercept({ chunk: "session", name: "recordInboundSession", wrap: () => async () => {} });
  for (const name of ["getSessionEntry", "readSessionUpdatedAt", "readAmbientTranscriptWatermark"]) {
    host.intercept({ chunk: "session-store-runtime", name, wrap: () => () => undefined });
  }
  host.intercept({ chunk: "fetch", name: "saveRemoteMedia", wrap: () => refuse("Kite does not download attachments") });
  host.intercept({ chunk: "media", name: "formatInboundMediaUnavailableText", wrap: () => ({ body }) => body });
}

/** Throws unless whoever imports the way into the agent really gets Kite's. */
export async function confirmDiverted(host: Chunks): Promise<void> {
  const dispatch = await host.import(DISPATCH);
  if (dispatch.name !== "dispatchToKite") throw new Error("the hook that diverts messages to Kite did not take");
}

function refuse(reason: string) {
  return async () => {
    throw new Error(reason);
  };
}
