// The chat platforms that a module speaks for.

import { ErrorCode, RpcError } from "./errors.ts";
import type { Deliver } from "./protocol.ts";
import type { Router } from "./router.ts";
import type { Call, ChannelOptions, Send } from "./types.ts";

/** Errors for `send` to throw, which tell the kernel when to try again. */
export const Retry = {
  /** A passing fault: the kernel backs off, and keeps trying. */
  later: (cause: string): RpcError => new RpcError(ErrorCode.FAILED, cause, { retry: true }),
  after: (ms: number, cause: string): RpcError =>
    new RpcError(ErrorCode.FAILED, cause, {
      retry: true,
      retry_after_ms: Math.max(Math.round(ms), 0),
    }),
  /** The platform refused for good. */
  never: (cause: string): RpcError => new RpcError(ErrorCode.FAILED, cause, { retry: false }),
};

export type Channels = Map<string, ChannelOptions & { send: Send }>;

export function routeChannels(router: Router, channels: Channels): void {
  function channelOf({ channel: name }: { channel: string }) {
    const channel = channels.get(name);
    if (!channel) throw new RpcError(ErrorCode.NOT_FOUND, `no channel \`${name}\` here`);
    return channel;
  }

  async function send(message: Deliver, call: Call) {
    // A short `send` may return whatever the platform's client does.
    const { message_id: id, more } = (await channelOf(message).send(message, call)) ?? {};
    return { message_id: id?.toString(), more };
  }

  function act(request: { channel: string }, call: Call) {
    const channel = channelOf(request);
    if (channel.act) return channel.act(request, call);
    throw new RpcError(ErrorCode.NOT_FOUND, `\`${request.channel}\` has no actions`);
  }

  router.add("send", send, "kernel");
  router.add("channel.abilities", (request) => channelOf(request).abilities ?? {});
  router.add("channel.act", act, "kernel");
}
