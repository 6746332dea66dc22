// URL and URLSearchParams, on Rust's `url`.

import { core } from "ext:core/mod.js";

const { op_change_url, op_format_query, op_parse_query, op_parse_url } = core.ops;

const CHANGEABLE = "href protocol username password host hostname port pathname search hash".split(" ");
const follow = Symbol("follow");

export function pairsOf(given) {
  const pairs = given[Symbol.iterator] ? [...given] : Object.entries(given);
  return pairs.map(([name, value]) => [String(name), String(value)]);
}

export class URLSearchParams {
  #pairs;
  #changed;

  constructor(given = "") {
    this.#pairs = typeof given === "string" ? op_parse_query(given.replace(/^\?/, "")) : pairsOf(given);
  }

  /** Ties these to a URL. */
  [follow](search, changed) {
    this.#pairs = op_parse_query(search.slice(1));
    this.#changed = changed;
    return this;
  }

  #keep(pairs) {
    this.#pairs = pairs;
    this.#changed?.(this.toString());
  }

  get size() {
    return this.#pairs.length;
  }

  getAll(name) {
    return this.#pairs.filter(([it]) => it === String(name)).map(([, value]) => value);
  }

  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  has(name) {
    return this.get(name) !== null;
  }

  append(name, value) {
    this.#keep([...this.#pairs, [String(name), String(value)]]);
  }

  set(name, value) {
    const first = this.#pairs.findIndex(([it]) => it === String(name));
    const others = this.#pairs.filter(([it]) => it !== String(name));
    this.#keep(others.toSpliced(first < 0 ? others.length : first, 0, [String(name), String(value)]));
  }

  delete(name) {
    this.#keep(this.#pairs.filter(([it]) => it !== String(name)));
  }

  sort() {
    this.#keep(this.#pairs.toSorted(([a], [b]) => (a > b) - (a < b)));
  }

  toString() {
    return op_format_query(this.#pairs);
  }

  [Symbol.iterator]() {
    return pairsOf(this.#pairs).values();
  }
}

/** What URLSearchParams and Headers make of their iterators. */
export const listing = {
  entries() {
    return this[Symbol.iterator]();
  },
  keys() {
    return Array.from(this, ([name]) => name).values();
  },
  values() {
    return Array.from(this, ([, value]) => value).values();
  },
  forEach(visit) {
    for (const [name, value] of this) visit(value, name, this);
  },
};
Object.assign(URLSearchParams.prototype, listing);

export class URL {
  #parts;
  #query;

  constructor(text, base) {
    this.#parts = valid(op_parse_url(String(text), base === undefined ? null : String(base)));
  }

  static canParse(text, base) {
    return op_parse_url(String(text), base === undefined ? null : String(base)) !== null;
  }

  static {
    for (const part of CHANGEABLE) {
      Object.defineProperty(this.prototype, part, {
        get() {
          return this.#parts[part];
        },
        set(value) {
          this.#change(part, String(value));
          if (this.#query) this.#tie(this.#query);
        },
      });
    }
  }

  #change(part, value) {
    this.#parts = valid(op_change_url(this.href, part, value));
  }

  #tie(query) {
    return query[follow](this.search, (search) => this.#change("search", search));
  }

  get origin() {
    return this.#parts.origin;
  }

  get searchParams() {
    return (this.#query ??= this.#tie(new URLSearchParams()));
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }
}

function valid(parts) {
  if (parts === null) throw new TypeError("Invalid URL; a full one starts with a scheme, such as https://");
  return parts;
}
