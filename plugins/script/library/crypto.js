// Random values, digests and HMAC.

import natives from "natives";
import { bytesOf, hex } from "./text.js";

/** @typedef {string | {name: string, hash?: Algorithm}} Algorithm */
/** @typedef {{hash: string, bytes: Uint8Array}} Key */

/** @param {Algorithm | undefined} algorithm */
const nameOf = (algorithm) => String(typeof algorithm === "object" ? algorithm.name : algorithm).toUpperCase();

/** RFC 2104. @param {Key} key @param {Uint8Array} message */
function hmac({ hash, bytes }, message) {
  const block = new Uint8Array(["SHA-384", "SHA-512"].includes(hash) ? 128 : 64);
  block.set(bytes.length > block.length ? natives.digest(hash, bytes) : bytes);
  const pass = (/** @type {number} */ pad, /** @type {Uint8Array} */ data) =>
    natives.digest(hash, new Uint8Array([...block.map((byte) => byte ^ pad), ...data]));
  return pass(0x5c, pass(0x36, message));
}

export const crypto = {
  /** @param {ArrayBufferView} array */
  getRandomValues(array) {
    bytesOf(array).set(natives.randomBytes(array.byteLength));
    return array;
  },

  randomUUID() {
    const bytes = natives.randomBytes(16);
    // These bits mark the UUID as version 4.
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    return hex(bytes).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },

  subtle: {
    /** @param {Algorithm} algorithm @param {unknown} data */
    digest: async (algorithm, data) => natives.digest(nameOf(algorithm), bytesOf(data)).buffer,

    /** @param {string} format @param {unknown} data @param {{name: string, hash?: Algorithm}} algorithm */
    async importKey(format, data, algorithm) {
      if (format !== "raw" || nameOf(algorithm) !== "HMAC")
        throw new TypeError("only raw keys for HMAC can be imported");
      return { hash: nameOf(algorithm.hash), bytes: bytesOf(data).slice() };
    },

    /** @param {Algorithm} _algorithm @param {Key} key @param {unknown} data */
    sign: async (_algorithm, key, data) => hmac(key, bytesOf(data)).buffer,

    /** @param {Algorithm} _algorithm @param {Key} key @param {unknown} signature @param {unknown} data */
    verify: async (_algorithm, key, signature, data) => hex(hmac(key, bytesOf(data))) === hex(bytesOf(signature)),
  },
};
