// `console`.
import natives from "natives";
import { json } from "./json.js";

/** A plugin prints to its stderr. */
export const printing = { to: natives.log };

/** @param {unknown} value */
function show(value) {
  try {
    return typeof value === "object" && !(value instanceof Error) ? json(value) : String(value);
  } catch {
    return "[an object that refers to itself]";
  }
}

/** @param {unknown[]} values */
function log(...values) {
  const [first] = values;
  if (typeof first === "string") {
    values[0] = first.replace(/%[sdifoO]/g, (mark) => (values.length > 1 ? `${show(values.splice(1, 1)[0])}` : mark));
  }
  printing.to(values.map(show).join(" "));
}

const nothing = () => {};

export const console = {
  ...Object.fromEntries(
    ["log", "info", "warn", "error", "debug", "trace", "dir", "table", "group"].map((name) => [name, log]),
  ),
  ...Object.fromEntries(["groupEnd", "time", "timeEnd", "count"].map((name) => [name, nothing])),
  /** @param {unknown} holds @param {unknown[]} values */
  assert: (holds, ...values) => void (holds || log("Assertion failed:", ...values)),
};
