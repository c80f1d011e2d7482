// `structuredClone`.

/** @param {unknown} value */
export const structuredClone = (value) => copy(value, new Map());

/** @param {any} value @param {Map<object, object>} copies @returns {any} */
function copy(value, copies) {
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof Date || value instanceof RegExp || ArrayBuffer.isView(value)) {
    return Reflect.construct(value.constructor, [value]);
  }
  if (value instanceof Error) return Object.assign(Reflect.construct(value.constructor, [value.message]), value);
  const clone = emptyLike(value);
  copies.set(value, clone);
  if (clone instanceof Map) {
    for (const [key, inner] of value) clone.set(copy(key, copies), copy(inner, copies));
  } else if (clone instanceof Set) {
    for (const inner of value) clone.add(copy(inner, copies));
  } else {
    for (const [key, inner] of Object.entries(value)) Reflect.set(clone, key, copy(inner, copies));
  }
  return clone;
}

/** @param {object} value */
function emptyLike(value) {
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  return Array.isArray(value) ? [] : {};
}
