// Asks the module's process for what a worker cannot get by itself.

import { core } from "ext:core/mod.js";

class NamedError extends Error {
  constructor(message) {
    super(message);
    this.name = new.target.name;
  }
}

export const errors = {
  NotFound: class NotFound extends NamedError {},
  PermissionDenied: class PermissionDenied extends NamedError {},
};

const classes = { ...errors, RangeError, TypeError };

export async function ask(question, bytes = new Uint8Array()) {
  // After the wait, the stack no longer holds the handler's line.
  const error = new Error();
  return unwrap(await core.ops.op_ask(JSON.stringify(question), bytes), error);
}

export function unwrap(answer, error = new Error()) {
  if (!answer.exception) return answer;
  const { prototype } = classes[answer.exception.name] ?? Error;
  throw Object.assign(Object.setPrototypeOf(error, prototype), answer.exception);
}
