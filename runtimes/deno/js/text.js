// Text and bytes.

import { core } from "ext:core/mod.js";

const { op_from_base64, op_random, op_to_base64 } = core.ops;

export function bytesOf(data) {
  if (typeof data === "string") return core.encode(data);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  throw new TypeError("expected a string or bytes; turn other data into text with JSON.stringify");
}

export class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return core.encode(String(text));
  }
}

export class TextDecoder {
  encoding = "utf-8";

  constructor(encoding = "utf-8", { fatal } = {}) {
    if (!/^utf-?8$/i.test(encoding) || fatal) throw new RangeError("TextDecoder reads only UTF-8, without `fatal`");
  }

  decode(bytes = new Uint8Array(), { stream } = {}) {
    if (stream) throw new RangeError("TextDecoder has no `stream`; decode all the bytes at once");
    return core.decode(bytesOf(bytes));
  }
}

export function btoa(text) {
  return op_to_base64(String(text)) ?? fail("btoa takes only the characters U+0000 to U+00FF");
}

export function atob(text) {
  return op_from_base64(String(text)) ?? fail("atob was given text that is not base64");
}

function fail(message) {
  throw Object.assign(new Error(message), { name: "InvalidCharacterError" });
}

export const crypto = {
  getRandomValues(array) {
    op_random(bytesOf(array));
    return array;
  },

  randomUUID() {
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    const digits = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    return digits.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};
