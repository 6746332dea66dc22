// Polls for the plugin's bot. The plugin's own loop confirms updates before it has handled them,
// then skips those that a later one overtook, and hides failed polls.

import { setTimeout } from "node:timers/promises";
import type { HostFunction } from "../../../plugin-host/node/modules.ts";
import { describe } from "../../../plugin-host/node/pipe.ts";
import type { Surroundings } from "./host.ts";

const POLL_SECONDS = 30;
/** How long past its time a request may stay unanswered. */
const GRACE_SECONDS = 15;
const RETRY_SECONDS = 1;
const LONGEST_RETRY_SECONDS = 15;

/** The options of `monitorTelegramProvider`. */
interface Run {
  token: string;
  accountId: string;
  config: object;
  abortSignal: AbortSignal;
}

interface Refusal {
  error_code?: number;
  parameters?: { retry_after?: number };
}

/** Returns when it is aborted. Throws when Telegram refuses the bot, or a message is not taken. */
export async function poll(run: Run, { dist, manager, commands }: Surroundings): Promise<void> {
  const { accountId: account, abortSignal: halt } = run;
  const { proxy } = dist.require("telegram/accounts.js").resolveTelegramAccount({ cfg: run.config, accountId: account }).config;
  const proxyFetch = proxy ? dist.require("telegram/proxy.js").makeProxyFetch(proxy) : undefined;
  const bot = dist.require("telegram/bot.js").createTelegramBot({ ...run, proxyFetch });
  const api: Record<"getMe" | "deleteWebhook" | "setMyCommands" | "getUpdates", HostFunction> = bot.api;
  const within = (seconds: number) => AbortSignal.any([halt, AbortSignal.timeout((seconds + GRACE_SECONDS) * 1000)]);
  const link = (error?: string) => manager.link({ channel: "telegram", account, connected: !error, error });

  bot.botInfo = await api.getMe(within(0));
  await api.deleteWebhook({}, within(0));
  api
    .setMyCommands(commands.map(({ command, description }) => ({ command, description })), {}, within(0))
    .catch((error: unknown) => console.warn(`telegram/${account} has no command menu: ${describe(error)}`));

  let [offset, isConnected, delay] = [0, false, RETRY_SECONDS];
  while (!halt.aborted) {
    // The first poll returns at once. An idle bot would look down until it did.
    const timeout = isConnected ? POLL_SECONDS : 0;
    let updates: { update_id: number }[];
    try {
      updates = await api.getUpdates({ offset, timeout, allowed_updates: ["message"] }, within(timeout));
    } catch (error) {
      const { error_code: status = 500, parameters } = error as Refusal;
      if (halt.aborted) return;
      if (status < 500 && status !== 429) throw error;
      link(describe(error));
      await setTimeout((parameters?.retry_after ?? delay) * 1000, undefined, { signal: halt }).catch(() => {});
      [isConnected, delay] = [false, Math.min(2 * delay, LONGEST_RETRY_SECONDS)];
      continue;
    }
    if (!isConnected) link();
    [isConnected, delay] = [true, RETRY_SECONDS];

    // The next poll confirms these, so it waits until the kernel has them all.
    await Promise.all(updates.map((update) => bot.handleUpdate(update)));
    offset = (updates.at(-1)?.update_id ?? offset - 1) + 1;
  }
}
