// `AbortController`, `AbortSignal` and `DOMException`.
import { setTimeout } from "./loop.js";

export class DOMException extends Error {
  constructor(message = "", name = "Error") {
    super(message);
    this.name = name;
  }
}

/** @typedef {(event: {type: string, target: AbortSignal}) => void} Listener */

/** @type {(signal: AbortSignal, reason: unknown) => AbortSignal} */
let abort;

export class AbortSignal {
  aborted = false;
  /** @type {unknown} */
  reason;
  /** @type {Listener | null} */
  onabort = null;
  /** @type {Set<Listener>} */
  #listeners = new Set();

  static {
    abort = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
      if (signal.aborted) return signal;
      signal.aborted = true;
      signal.reason = reason;
      for (const listener of [signal.onabort, ...signal.#listeners]) listener?.({ type: "abort", target: signal });
      return signal;
    };
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    return abort(new AbortSignal(), reason);
  }

  /** @param {number} milliseconds */
  static timeout(milliseconds) {
    const signal = new AbortSignal();
    setTimeout(() => abort(signal, new DOMException("The operation timed out", "TimeoutError")), milliseconds);
    return signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    const signal = new AbortSignal();
    for (const other of signals) {
      if (other.aborted) abort(signal, other.reason);
      other.addEventListener("abort", () => abort(signal, other.reason));
    }
    return signal;
  }

  /** @param {string} type @param {Listener} listener */
  addEventListener(type, listener) {
    if (type === "abort") this.#listeners.add(listener);
  }

  /** @param {string} _type @param {Listener} listener */
  removeEventListener(_type, listener) {
    this.#listeners.delete(listener);
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.signal, reason);
  }
}
