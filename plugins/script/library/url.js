// `URL` and `URLSearchParams`.
import natives from "natives";
import { Pairs, changed, list } from "./pairs.js";

const PARTS = [
  "href",
  "origin",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
];

export class URLSearchParams extends Pairs {
  /** @param {any} [init] */
  constructor(init) {
    super(typeof init === "string" ? natives.parseQuery(init.replace(/^\?/, "")) : init);
  }

  get size() {
    return this[list].length;
  }

  sort() {
    this[list].sort(([a], [b]) => Number(a > b) - Number(a < b));
    this[changed]();
  }

  toString() {
    return this[list].map((pair) => pair.map((text) => natives.escapeQuery(text)).join("=")).join("&");
  }
}

export class URL {
  /** @type {Record<string, string>} */
  #parts;
  /** @type {URLSearchParams | undefined} */
  #params;

  static {
    for (const part of PARTS) {
      Object.defineProperty(this.prototype, part, {
        /** @this {URL} */
        get() {
          return this.#parts[part];
        },
        /** @this {URL} @param {string} value */
        set(value) {
          this.#parts = natives.url(this.#parts.href, undefined, part, value);
          if (this.#params) this.#params[list] = natives.parseQuery(this.#parts.search.slice(1));
        },
      });
    }
  }

  /** @param {unknown} input @param {unknown} [base] */
  constructor(input, base) {
    try {
      this.#parts = natives.url(String(input), base === undefined ? base : String(base));
    } catch {
      throw new TypeError(`Invalid URL: ${input}`);
    }
  }

  /** @param {unknown} input @param {unknown} [base] */
  static parse(input, base) {
    try {
      return new URL(input, base);
    } catch {
      return null;
    }
  }

  /** @param {unknown} input @param {unknown} [base] */
  static canParse(input, base) {
    return URL.parse(input, base) !== null;
  }

  get searchParams() {
    return (this.#params ??= Object.assign(new URLSearchParams(this.#parts.search), {
      [changed]: () => (this.#parts = natives.url(this.#parts.href, undefined, "search", String(this.#params))),
    }));
  }

  toString() {
    return this.#parts.href;
  }

  toJSON() {
    return this.#parts.href;
  }
}
