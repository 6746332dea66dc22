// One loaded channel plugin, driven as the gateway would drive it.

import type { Chunks } from "../../../plugin-host/node/modules.ts";
import { describe } from "../../../plugin-host/node/pipe.ts";
import type { Bot, Failure, Manager, Outbound, Outcome, Setup } from "../wire.ts";
import { logger, type Runtime } from "./runtime.ts";

const PROBE_TIMEOUT_MS = 10_000;

/** What one platform's plugin needs beyond the rest. */
export interface Platform {
  /** Closes the plugin's ways around Kite, before it loads. */
  hook(context: { host: Chunks; entry: string; config: unknown; commands: Setup["commands"]; manager: Manager }): void;
  /** The plugin's name for a chat. */
  target(message: Outbound): string;
  /** Returns the reply's id if the platform had a place waiting for it. */
  answerInPlace?(message: Outbound): Promise<string | undefined>;
}

interface Status {
  connected?: boolean;
  lastError?: string | null;
}

interface ProbeResult {
  ok: boolean;
  status?: number | null;
  error?: string | null;
  bot?: { username?: string; canReadAllGroupMessages?: boolean };
  application?: { id?: string; intents?: { messageContent?: string } };
}

interface Plugin {
  config: { resolveAccount(config: object, account: string): unknown };
  status?: { probeAccount?(params: object): Promise<ProbeResult> };
  gateway: { startAccount(context: object): Promise<unknown> };
  outbound: { sendText(params: object): Promise<{ messageId?: string } | undefined> };
}

interface Context {
  channel: string;
  plugin: Plugin;
  platform?: Platform;
  runtime: Runtime;
  config: object;
  manager: Manager;
}

export class Channel {
  readonly #context: Context;
  readonly #running = new Map<string, AbortController>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** Asks the platform who the bot is, without polling or connecting. */
  async probe(account: string): Promise<Outcome<Bot>> {
    const { plugin, config } = this.#context;
    const result = await plugin.status?.probeAccount?.({
      cfg: config,
      account: plugin.config.resolveAccount(config, account),
      timeoutMs: PROBE_TIMEOUT_MS,
    });
    if (!result) return { Ok: {} };
    if (!result.ok) return { Err: { message: result.error ?? "no answer", status: result.status ?? undefined } };
    const intent = result.application?.intents?.messageContent;
    const reads_groups = intent ? intent !== "disabled" : result.bot?.canReadAllGroupMessages;
    return { Ok: { name: result.bot?.username, application_id: result.application?.id, reads_groups } };
  }

  /** Runs an account until it is halted or gives up, and answers with its failure, if any. */
  async run(account: string): Promise<Failure | undefined> {
    const { channel, plugin, runtime, config, manager } = this.#context;
    const running = new AbortController();
    this.#running.set(account, running);
    let status: Status = {};
    try {
      await plugin.gateway.startAccount({
        cfg: config,
        accountId: account,
        account: plugin.config.resolveAccount(config, account),
        abortSignal: running.signal,
        channelRuntime: runtime.channel,
        runtime: { log: logger.info, error: logger.error, exit: (code: number) => running.abort(code) },
        log: logger,
        getStatus: () => status,
        setStatus(patch: Status) {
          status = { ...status, ...patch };
          if (running.signal.aborted || (patch.connected === undefined && !patch.lastError)) return;
          manager.link({ channel, account, connected: status.connected === true, error: status.lastError ?? undefined });
        },
      });
      return status.lastError ? { message: status.lastError } : undefined;
    } catch (error) {
      return failure(error);
    } finally {
      running.abort();
    }
  }

  halt(account: string): void {
    this.#running.get(account)?.abort();
  }

  async send(message: Outbound): Promise<Outcome<{ message_id?: string }>> {
    const { plugin, platform, config } = this.#context;
    try {
      const placed = await platform?.answerInPlace?.(message);
      if (placed) return { Ok: { message_id: placed } };
      const sent = await plugin.outbound.sendText({
        cfg: config,
        accountId: message.account,
        to: platform?.target(message) ?? message.chat,
        threadId: message.thread ?? undefined,
        replyToId: message.reply_to ?? undefined,
        text: message.text,
      });
      return { Ok: { message_id: sent?.messageId || undefined } };
    } catch (error) {
      return { Err: failure(error) };
    }
  }
}

interface PlatformError {
  status?: unknown;
  error_code?: unknown;
  retryAfter?: unknown;
  parameters?: { retry_after?: unknown };
  cause?: PlatformError;
}

/** The facts in an error, which plugins spread over its chain of causes. */
function failure(error: unknown): Failure {
  const chain = new Set([error as PlatformError | undefined]);
  for (const link of chain) chain.add(link?.cause);
  const first = (read: (link: PlatformError) => unknown) =>
    [...chain].map((link) => link && read(link)).find((value) => typeof value === "number");
  return {
    message: describe(error),
    status: first((link) => link.status ?? link.error_code),
    retry_after_seconds: first((link) => link.retryAfter ?? link.parameters?.retry_after),
  };
}
