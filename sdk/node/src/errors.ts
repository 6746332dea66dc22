// Errors as they cross the wire.

export const ErrorCode = {
  METHOD_NOT_FOUND: -32601,
  INVALID_PARAMS: -32602,
  /** The method ran and did not succeed. */
  FAILED: -32000,
  /** The link failed, or the target is not connected. The call may have run. */
  UNAVAILABLE: -32001,
  TIMEOUT: -32002,
  FORBIDDEN: -32003,
  NOT_FOUND: -32004,
  OVER_LIMIT: -32005,
  UNAUTHENTICATED: -32006,
} as const;

/** A call's failure. Thrown in a handler, it reaches the caller as it is. */
export class RpcError extends Error {
  override name = "RpcError";
  readonly code: number;
  readonly data: unknown;

  constructor(code: number, message: string, data?: unknown) {
    if (!Number.isSafeInteger(code)) {
      throw new TypeError('the code comes first: new RpcError(ErrorCode.FAILED, "why")');
    }
    super(message);
    this.code = code;
    this.data = data;
  }
}

export function expectType(value: unknown, type: "string" | "function", usage: string): void {
  if (typeof value !== type) throw new TypeError(`expected a ${type}; write it as ${usage}`);
}

/** A misspelt option, such as the one that checks permission, must not pass in silence. */
export function expectOptions(options: object, known: string[]): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown) throw new TypeError(`no option \`${unknown}\` here; there are: ${known.join(", ")}`);
}
