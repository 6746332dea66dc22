/// <reference path="../../kite.d.ts" />

/**
 * The switches have allowed the call. Return a reason to refuse it all the same.
 * @param {{ name?: string }} _args
 * @param {Kite.Context} _context
 * @returns {string | undefined}
 */
export function check_permission(_args, _context) {
  return undefined;
}

/**
 * The arguments fit `parameters` in tool.md. Return text, or any JSON.
 * @param {{ name?: string }} args
 * @param {Kite.Context} context
 */
export async function execute({ name }, context) {
  return `Hello, ${name ?? context.peer_identity}!`;
}
