// `fetch`. The host follows redirects, decompresses and adds secrets, and a body is always whole.

import natives from "natives";
import { newId, requests } from "./loop.js";
import { Pairs, keyOf, list } from "./pairs.js";
import { bytesOf, textOf } from "./text.js";
import { URL, URLSearchParams } from "./url.js";

/** The host sets these itself. */
const FORBIDDEN = ["host", "connection", "keep-alive", "transfer-encoding", "upgrade", "content-length"];
/** @type {Record<number, string>} */
const REASONS = {
  200: "OK",
  201: "Created",
  204: "No Content",
  400: "Bad Request",
  401: "Unauthorized",
  403: "Forbidden",
  404: "Not Found",
  429: "Too Many Requests",
  500: "Internal Server Error",
  502: "Bad Gateway",
  503: "Service Unavailable",
};
const bytes = Symbol("bytes");

export class Headers extends Pairs {
  /** @param {string} name */
  [keyOf](name) {
    return String(name).toLowerCase();
  }

  /** @param {string} name */
  get(name) {
    return this.has(name) ? this.getAll(name).join(", ") : null;
  }

  getSetCookie() {
    return this.getAll("set-cookie");
  }

  entries() {
    const names = [...new Set(this[list].map(([name]) => name))].sort();
    return names.map((name) => /** @type {[string, string]} */ ([name, this.get(name)])).values();
  }
}

/** A form whose fields can only be text. */
export class FormData extends Pairs {}

/** The content of a body, and the type that follows from its kind. @param {unknown} body @returns {[unknown, string?]} */
function framed(body) {
  if (body instanceof URLSearchParams) return [body, "application/x-www-form-urlencoded;charset=UTF-8"];
  if (body instanceof FormData) {
    const boundary = `form${natives.random().toString(36).slice(2)}`;
    const field = (/** @type {[string, string]} */ [name, value]) =>
      `--${boundary}\r\nContent-Disposition: form-data; name="${name.replace(/["\r\n]/g, encodeURIComponent)}"\r\n\r\n${value}\r\n`;
    return [`${Array.from(body, field).join("")}--${boundary}--\r\n`, `multipart/form-data; boundary=${boundary}`];
  }
  return [body ?? "", typeof body === "string" ? "text/plain;charset=UTF-8" : undefined];
}

class Body {
  /** @type {Uint8Array} */
  [bytes];

  /** @param {unknown} body @param {unknown} headers */
  constructor(body, headers) {
    const [content, type] = framed(body);
    this[bytes] = bytesOf(content);
    this.headers = new Headers(headers);
    if (type && !this.headers.has("content-type")) this.headers.set("content-type", type);
  }

  async bytes() {
    return this[bytes].slice();
  }

  async arrayBuffer() {
    return this[bytes].slice().buffer;
  }

  async text() {
    return textOf(this[bytes]);
  }

  async json() {
    const text = textOf(this[bytes]);
    try {
      return JSON.parse(text);
    } catch {
      throw new SyntaxError(`the body is not JSON; it begins ${JSON.stringify(text.slice(0, 80))}`);
    }
  }

  /** A body here can be read any number of times. */
  clone() {
    return this;
  }
}

/** @typedef {{method?: string, headers?: unknown, body?: unknown, signal?: import("./abort.js").AbortSignal}} Init */

export class Request extends Body {
  /** @param {unknown} input @param {Init} init */
  constructor(input, init = {}) {
    /** @type {Init & {url: unknown}} */
    const given = input instanceof Request ? { ...input, body: input[bytes], ...init } : { url: input, ...init };
    super(given.body, given.headers);
    this.url = String(new URL(given.url));
    this.method = (given.method ?? "GET").toUpperCase();
    this.signal = given.signal;
  }
}

export class Response extends Body {
  url = "";

  /** @param {unknown} [body] @param {{status?: number, statusText?: string, headers?: unknown}} init */
  constructor(body, { status = 200, statusText = "", headers } = {}) {
    super(body, headers);
    this.status = status;
    this.statusText = statusText;
    this.ok = status >= 200 && status < 300;
  }

  /** @param {unknown} value @param {object} [init] */
  static json(value, init) {
    return new Response(JSON.stringify(value), { headers: { "content-type": "application/json" }, ...init });
  }
}

/** @param {unknown} input @param {Init} [init] */
export async function fetch(input, init) {
  // The error is made before any wait, so that its stack points to the script's call.
  const failure = new TypeError();
  const id = newId();
  const { url, method, headers, signal, [bytes]: body } = new Request(input, init);
  signal?.throwIfAborted();
  try {
    natives.start(id, method, url, JSON.stringify([...headers].filter(([name]) => !FORBIDDEN.includes(name))), body);
    await new Promise((answered) => {
      requests.set(id, () => answered(null));
      signal?.addEventListener("abort", answered);
    });
    requests.delete(id);
    if (!signal?.aborted) {
      const head = natives.finish(id);
      return Object.assign(new Response(natives.body(), { ...head, statusText: REASONS[head.status] }), { url });
    }
  } catch (error) {
    throw Object.assign(failure, { message: /** @type {Error} */ (error).message });
  }
  natives.abandon(id);
  throw signal.reason;
}
