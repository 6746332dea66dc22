// The host's own retries of a send.

import type { Dist } from "../../../plugin-host/node/clawdbot-2026.1.24/dist.ts";

interface Policy {
  maxDelayMs?: number;
  shouldRetry?(error: unknown, attempt: number): boolean;
  retryAfterMs?(error: unknown): number | undefined;
}

/** The host would try before the platform's delay is over: its jitter and its ceiling shorten it. */
export function waitOutRateLimits(dist: Dist): void {
  dist.intercept("infra/retry.js", "retryAsync", (retry) => (attempt, policy: Policy | number | undefined, ...rest) => {
    if (typeof policy !== "object") return retry(attempt, policy, ...rest);
    const { maxDelayMs = Infinity, shouldRetry = () => true, retryAfterMs } = policy;
    // A longer wait is left to Kite.
    const isDue = (error: unknown, count: number) => shouldRetry(error, count) && (retryAfterMs?.(error) ?? 0) <= maxDelayMs;
    return retry(attempt, { ...policy, jitter: 0, shouldRetry: isDue });
  });
}
