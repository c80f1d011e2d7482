// Timers and requests, which the engine waits for when no other work is left.

import natives from "natives";

/** @type {Map<number, {due: number, every?: number, run: () => void}>} */
const timers = new Map();
/** The callback for each request that awaits its answer. @type {Map<number, () => void>} */
export const requests = new Map();
let lastId = 0;
/** @type {((value: void) => void)[]} */
const awaitingIdle = [];

export const newId = () => ++lastId;

/** @param {boolean} repeats */
const timer =
  (repeats) =>
  (/** @type {Function} */ callback, delay = 0, /** @type {unknown[]} */ ...args) => {
    const wait = Math.max(Number(delay) || 0, 0);
    timers.set(newId(), { due: natives.now() + wait, every: repeats ? wait : undefined, run: () => callback(...args) });
    return lastId;
  };

export const setTimeout = timer(false);
export const setInterval = timer(true);
/** @param {number} id */
export const clearTimeout = (id) => void timers.delete(id);
/** @param {() => void} callback */
export const queueMicrotask = (callback) => void Promise.resolve().then(callback);
export const performance = { now: natives.now };

/** Resolves once nothing else is left to happen. */
export const idle = () => new Promise((resolve) => awaitingIdle.push(resolve));

/** Waits for the next thing that happens, and runs it. */
export function turn() {
  if (!timers.size && !requests.size) {
    if (awaitingIdle.length) return awaitingIdle.pop()?.();
    // The engine ends an async function that recurses too deeply without rejecting its promise.
    throw "the script waits for a promise that nothing will settle, or made too many recursive calls";
  }
  const [id, next] = [...timers].reduce((a, b) => (b[1].due < a[1].due ? b : a), [0, { due: Infinity, run() {} }]);
  const answered = natives.wait(next.due - natives.now());
  if (answered !== undefined) return requests.get(answered)?.();
  if (next.every === undefined) timers.delete(id);
  else next.due = natives.now() + next.every;
  // The callback runs as a job, so that what it throws is a rejection and does not end the loop.
  if (awaitingIdle.length) queueMicrotask(next.run);
  else next.run();
}
