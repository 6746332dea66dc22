// One loaded channel, whose accounts are driven as the gateway would drive them.

import { once } from "node:events";
import { describe } from "../../plugin-host/node/pipe.ts";
import { Alias } from "./alias.ts";
import { type ChannelPlugin, logger } from "./contract.ts";
import { watchingSockets } from "./dialling.ts";
import { failure } from "./failure.ts";
import { Held } from "./held.ts";
import type { Opened } from "./host.ts";
import { type Snapshot, Status } from "./status.ts";
import type { Webhooks } from "./webhooks.ts";
import { Visits } from "./visits.ts";
import type { Bot, Failure, Manager, Outcome, Plugin } from "./wire.ts";

const PROBE_TIMEOUT_MS = 10_000;
/** A plugin that does not report its connection has this long to fail. */
const SILENT_START_MS = 1000;
/** Some `startAccount`s return once the account runs. One that returns later than this has given up. */
const LONGEST_START_MS = 30_000;

export interface Parts extends Plugin, Opened {
  plugin: ChannelPlugin;
  /** The host's whole config. */
  cfg: object;
  manager: Manager;
  webhooks: Webhooks;
}

export class Channel {
  readonly parts: Parts;
  readonly alias = new Alias();
  readonly held = new Held();
  readonly visits = new Visits();
  /** The commits under way. */
  readonly committing = new Set<Promise<unknown>>();
  readonly #running = new Map<string, { running: AbortController; ended: Promise<void> }>();

  constructor(parts: Parts) {
    this.parts = { ...parts, manager: this.alias.toKite(parts.manager) };
  }

  /** The account that a message came to. Some plugins call each of theirs `default`. */
  accountOf(named: string | undefined): string {
    const only = this.#running.size === 1 ? this.#running.keys().next().value : undefined;
    return named && this.#running.has(named) ? named : (only ?? named ?? "default");
  }

  /** Why the plugin will not start this account, in its own words. */
  async obstacle(accountId: string): Promise<string | undefined> {
    const { plugin, cfg } = this.parts;
    try {
      const isNamedByKite = this.parts.code.official || "accounts" in (this.parts.config as object);
      const account = plugin.config.resolveAccount(cfg, isNamedByKite ? accountId : this.alias.renew(accountId, plugin, cfg));
      if ((await plugin.config.isConfigured?.(account, cfg)) === false) {
        return plugin.config.unconfiguredReason?.(account, cfg) ?? (plugin.auth?.login ? "not linked" : "not configured");
      }
      return (await plugin.config.isLinked?.(account, cfg)) === "not-linked" ? "not linked" : undefined;
    } catch (error) {
      return describe(error);
    }
  }

  /** Asks the platform who the bot is, without polling or connecting. */
  async probe(accountId: string): Promise<Outcome<Bot>> {
    const { channel, plugin, platform, reportsConnection, webhooks, cfg } = this.parts;
    // A connection of its own is proof enough. On IRC a second one can throw out the first.
    if (reportsConnection && !platform && !webhooks.has(channel)) return { Ok: {} };
    try {
      const account = plugin.config.resolveAccount(cfg, accountId);
      const result = await plugin.status?.probeAccount?.({ cfg, account, timeoutMs: PROBE_TIMEOUT_MS });
      if (!result) return { Ok: {} };
      if (!result.ok) return { Err: failure(result, describe(result.error ?? "no answer")) };
      const { bot, application } = result;
      const intent = application?.intents?.messageContent;
      const reads_groups = intent ? intent !== "disabled" : bot?.canReadAllGroupMessages;
      return { Ok: { name: bot?.username ?? bot?.name ?? bot?.displayName, application_id: application?.id, reads_groups } };
    } catch (error) {
      return { Err: failure(error) };
    }
  }

  /** Runs an account until it is halted or gives up, and answers with its failure, if any. */
  async run(account: string): Promise<Failure | undefined> {
    const { channel, plugin, runtime, reportsConnection, cfg, manager, webhooks } = this.parts;
    const running = new AbortController();
    const halted = once(running.signal, "abort");
    const { promise: ended, resolve: end } = Promise.withResolvers<void>();
    this.#running.set(account, { running, ended });
    const status = new Status((link) => running.signal.aborted || manager.link({ channel, account, ...link }));
    if (!reportsConnection) setTimeout(() => status.presumeConnected(), SILENT_START_MS);

    try {
      const context = {
        cfg,
        accountId: account,
        account: plugin.config.resolveAccount(cfg, account),
        abortSignal: running.signal,
        channelRuntime: runtime.channel,
        runtime: { log: logger.info, error: logger.error, exit: (code: number) => running.abort(code) },
        log: logger,
        getStatus: () => status.current,
        setStatus(patch: { webhookPath?: string } & Snapshot) {
          if (patch.webhookPath) webhooks.name(channel, patch.webhookPath);
          return status.update(patch);
        },
      };
      const began = Date.now();
      const start = () => plugin.gateway?.startAccount?.(context);
      const started = await (reportsConnection ? start() : watchingSockets((error) => status.dialled(error), start));
      if (!reportsConnection && !status.isOver && Date.now() - began < LONGEST_START_MS) await halted;
      running.abort();
      await started?.stop?.();
      await plugin.gateway?.stopAccount?.(context);
      return status.error ? { message: status.error } : undefined;
    } catch (error) {
      return failure(error);
    } finally {
      running.abort();
      end();
    }
  }

  /** Answers once the plugin has let go of the account. */
  async halt(account: string): Promise<void> {
    const run = this.#running.get(account);
    run?.running.abort();
    await run?.ended;
  }

  /** Runs the plugin's own log-in. It has the process to itself, and all that it prints is shown. */
  async logIn(accountId: string): Promise<void> {
    const { channel, plugin, cfg, manager } = this.parts;
    if (!plugin.auth?.login) throw new Error(`${channel} has no log-in; its credentials go in its block`);
    process.stdout.write = (text: string | Uint8Array) => {
      manager.say(Buffer.from(text).toString());
      return true;
    };
    const runtime = { log: console.log, error: console.log, exit: process.exit };
    await plugin.auth.login({ cfg, accountId, runtime, verbose: false });
  }
}
