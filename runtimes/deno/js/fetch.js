// fetch, with whole bodies in place of streams.

import { core } from "ext:core/mod.js";
import { ask } from "ext:kite/ask.js";
import { bytesOf } from "ext:kite/text.js";
import { listing, pairsOf, URL, URLSearchParams } from "ext:kite/url.js";

export class Headers {
  #values = new Map();

  constructor(given = []) {
    for (const [name, value] of pairsOf(given)) this.append(name, value);
  }

  get(name) {
    return this.#values.get(name.toLowerCase()) ?? null;
  }

  has(name) {
    return this.#values.has(name.toLowerCase());
  }

  set(name, value) {
    this.#values.set(name.toLowerCase(), String(value).trim());
  }

  append(name, value) {
    this.set(name, this.has(name) ? `${this.get(name)}, ${value}` : value);
  }

  delete(name) {
    this.#values.delete(name.toLowerCase());
  }

  [Symbol.iterator]() {
    return this.#values.entries();
  }
}
Object.assign(Headers.prototype, listing);

export class Response {
  #body;

  constructor(body, { status = 200, statusText = "", headers, url = "" } = {}) {
    this.#body = bytesOf(body ?? "");
    const ok = status >= 200 && status < 300;
    Object.assign(this, { ok, status, statusText, url, headers: new Headers(headers) });
  }

  async bytes() {
    return this.#body.slice();
  }

  async arrayBuffer() {
    return this.#body.slice().buffer;
  }

  async text() {
    return core.decode(this.#body);
  }

  async json() {
    return JSON.parse(core.decode(this.#body));
  }
}

export async function fetch(address, { method = "GET", headers, body, signal, redirect = "follow" } = {}) {
  if (redirect !== "follow") throw new TypeError("fetch always follows redirects, to granted hosts");
  signal?.throwIfAborted();
  const [content, type] = encode(body);
  headers = new Headers(headers);
  if (type && !headers.has("content-type")) headers.set("content-type", type);

  const fetched = ask({ fetch: { url: new URL(address).href, method, headers: [...headers] } }, content);
  const aborted = new Promise((_, reject) => signal?.addEventListener("abort", () => reject(signal.reason)));
  const { value, bytes } = await Promise.race([fetched, aborted]);
  return new Response(bytes, value);
}

function encode(body) {
  if (body instanceof URLSearchParams) return [bytesOf(String(body)), "application/x-www-form-urlencoded"];
  return [bytesOf(body ?? ""), typeof body === "string" && "text/plain;charset=UTF-8"];
}
