import { describe } from "../../plugin-host/node/pipe.ts";
import type { Failure } from "./wire.ts";

interface PlatformError {
  status?: unknown;
  statusCode?: unknown;
  httpStatus?: unknown;
  error_code?: unknown;
  retryAfter?: unknown;
  parameters?: { retry_after?: unknown };
  response?: { status?: unknown };
  cause?: PlatformError;
}

const isHttpStatus = (value: number) => Number.isInteger(value) && value >= 100 && value < 600;

/** The facts in an error, which plugins spread over its chain of causes. */
export function failure(error: unknown, message = describe(error)): Failure {
  const chain = new Set([error as PlatformError | undefined]);
  for (const link of chain) chain.add(link?.cause);
  const numbers = (read: (link: PlatformError) => unknown[]) =>
    [...chain].flatMap((link) => (link ? read(link) : [])).filter((value) => typeof value === "number");
  return {
    message,
    status: numbers((it) => [it.status, it.statusCode, it.httpStatus, it.error_code, it.response?.status]).find(isHttpStatus),
    retry_after_seconds: numbers((it) => [it.retryAfter, it.parameters?.retry_after])[0],
  };
}
