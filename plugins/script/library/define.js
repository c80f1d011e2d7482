// Adds methods to the language's built-ins.

/**
 * Adds a method to a built-in, which is given its `this` first.
 * @param {object} prototype @param {string} name @param {(self: any, ...args: any[]) => unknown} method
 */
export function define(prototype, name, method) {
  /** @this {unknown} @param {unknown[]} args */
  function value(...args) {
    return method(this, ...args);
  }
  Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
}
