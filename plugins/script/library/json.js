// Writes results as JSON.

/**
 * As `JSON.stringify`, which would drop the contents of a Map or a Set, and refuse a BigInt.
 * @param {unknown} value
 * @returns {string | undefined}
 */
export function json(value) {
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  return JSON.stringify(value, (_, inner) => {
    if (typeof inner !== "object") return typeof inner === "bigint" ? String(inner) : inner;
    if (inner instanceof Map) return Object.fromEntries(inner);
    if (inner instanceof Set) return [...inner];
    return inner instanceof Error ? String(inner) : inner;
  });
}
