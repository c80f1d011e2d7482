// Converts between text and bytes.

import natives from "natives";
import { DOMException } from "./abort.js";
import { define } from "./define.js";

/** Gives the bytes of a buffer or a view, and encodes any other value as text. @param {unknown} content */
export function bytesOf(content) {
  if (content instanceof ArrayBuffer) return new Uint8Array(content);
  if (ArrayBuffer.isView(content)) return new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
  return natives.encode(String(content));
}

/** @param {Uint8Array} bytes */
export const textOf = (bytes, label = "utf-8") => natives.decode(bytes, label)[0];

export class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return natives.encode(text);
  }
}

export class TextDecoder {
  #held = new Uint8Array();

  constructor(label = "utf-8", { fatal = false } = {}) {
    const name = natives.encoding(label);
    if (!name) throw new RangeError(`there is no encoding ${label}`);
    this.encoding = name.toLowerCase();
    this.fatal = fatal;
  }

  /** @param {ArrayBuffer | ArrayBufferView} bytes */
  decode(bytes = new Uint8Array(), { stream = false } = {}) {
    const all = this.#held.length ? Uint8Array.from([...this.#held, ...bytesOf(bytes)]) : bytesOf(bytes);
    // A piece of a stream may end within a character, which has four bytes at most.
    const isWhole = (/** @type {number} */ cut) =>
      !textOf(all.subarray(0, all.length - cut), this.encoding).endsWith("\ufffd");
    const end = all.length - ((stream && [0, 1, 2, 3].find(isWhole)) || 0);
    this.#held = all.slice(end);
    const [text, isMalformed] = natives.decode(all.subarray(0, end), this.encoding);
    if (isMalformed && this.fatal) throw new TypeError(`the data is not valid ${this.encoding}`);
    return text;
  }
}

/** @param {string} binary */
export function btoa(binary) {
  if (/[\u0100-\uffff]/.test(binary)) {
    throw new DOMException("btoa takes only Latin-1; encode the text with TextEncoder first", "InvalidCharacterError");
  }
  return natives.toBase64(Uint8Array.from(String(binary), (character) => character.charCodeAt(0)));
}

/** @param {string} base64 */
export function atob(base64) {
  try {
    return Array.from(natives.fromBase64(base64), (byte) => String.fromCharCode(byte)).join("");
  } catch {
    throw new DOMException("the text is not valid base64", "InvalidCharacterError");
  }
}

/** @param {Uint8Array} bytes */
export const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

define(Uint8Array.prototype, "toHex", hex);
define(Uint8Array.prototype, "toBase64", (bytes, { alphabet = "base64", omitPadding = false } = {}) => {
  const text = natives.toBase64(bytes).replace(/=+$/, (padding) => (omitPadding ? "" : padding));
  return alphabet === "base64url" ? text.replaceAll("+", "-").replaceAll("/", "_") : text;
});
define(Uint8Array, "fromBase64", (_, text) => natives.fromBase64(text.replaceAll("-", "+").replaceAll("_", "/")));
