// `Intl` and the `toLocale…` methods, in English words. The data of every language would be ten times the engine's size.

import { define } from "./define.js";
import { DateTimeFormat, formatOfDates } from "./intl-dates.js";
import { DisplayNames } from "./intl-names.js";
import { NumberFormat } from "./intl-numbers.js";

/** @typedef {Record<string, any>} Options */
/** @typedef {string | string[] | undefined} Locales */

/** @param {unknown} a @param {unknown} b */
const order = (a, b) =>
  Number(/** @type {any} */ (a) > /** @type {any} */ (b)) - Number(/** @type {any} */ (a) < /** @type {any} */ (b));

/** Compares by letters first, then by accents, and then puts lower case before upper. */
class Collator {
  /** @param {Locales} [_locales] @param {Options} options */
  constructor(_locales, { numeric = false, sensitivity = "variant" } = {}) {
    /** @param {string} text */
    const letters = (text) => {
      const bare = /^[ -~]*$/.test(text) ? text : text.normalize("NFD").replace(/\p{M}/gu, "");
      return (numeric ? bare.replace(/\d+/g, (digits) => digits.padStart(30, "0")) : bare).toLowerCase();
    };
    /** @param {string} a @param {string} b */
    this.compare = (a, b) => {
      const x = String(a);
      const y = String(b);
      const accents = () => (["accent", "variant"].includes(sensitivity) ? order(x.toLowerCase(), y.toLowerCase()) : 0);
      return order(letters(x), letters(y)) || accents() || (sensitivity === "variant" ? order(y, x) : 0);
    };
  }
}

class PluralRules {
  /** @param {Locales} [_locales] @param {Options} options */
  constructor(_locales, { type = "cardinal" } = {}) {
    /** @param {number} count */
    this.select = (count) => {
      if (type === "cardinal") return Math.abs(count) === 1 ? "one" : "other";
      return (Math.floor((count % 100) / 10) !== 1 && ["other", "one", "two", "few"][count % 10]) || "other";
    };
  }
}

class ListFormat {
  /** @param {Locales} [locales] @param {Options} options */
  constructor(locales, { type = "conjunction", style = "long" } = {}) {
    const word = type === "disjunction" ? "or" : style === "short" ? "&" : "and";
    const comma = /^en(-US)?$/.test(String(locales ?? "en")) ? "," : "";
    /** @param {Iterable<string>} items */
    this.format = ([...items]) => {
      if (type === "unit" || items.length < 2) return items.join(", ");
      return `${items.slice(0, -1).join(", ")}${items.length > 2 ? comma : ""} ${word} ${items.at(-1)}`;
    };
  }
}

class RelativeTimeFormat {
  /** @param {Locales} [locales] @param {Options} options */
  constructor(locales, { numeric = "always" } = {}) {
    /** @param {number} count @param {string} units */
    this.format = (count, units) => {
      const unit = units.replace(/s$/, "");
      /** @type {Record<string, string[]>} */
      const special = {
        day: ["yesterday", "today", "tomorrow"],
        second: ["", "now"],
        minute: ["", "this minute"],
        hour: ["", "this hour"],
      };
      const word = (special[unit] ?? ["last", "this", "next"].map((which) => `${which} ${unit}`))[count + 1];
      if (numeric === "auto" && word) return word;
      const amount = `${new NumberFormat(locales).format(Math.abs(count))} ${unit}${Math.abs(count) === 1 ? "" : "s"}`;
      return count < 0 || Object.is(count, -0) ? `${amount} ago` : `in ${amount}`;
    };
  }
}

/** Lets a class be called without `new`. @param {Function} kind */
const callable = (kind) => new Proxy(kind, { apply: (_, _this, args) => Reflect.construct(kind, args) });

export const Intl = {
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  NumberFormat: callable(NumberFormat),
  DisplayNames,
  ListFormat,
  PluralRules,
  RelativeTimeFormat,
};

const plain = new Collator();
define(String.prototype, "localeCompare", (a, b, locales, options) =>
  (options ? new Collator(locales, options) : plain).compare(a, b),
);
for (const { prototype } of [Number, BigInt]) {
  define(prototype, "toLocaleString", (number, locales, options) => new NumberFormat(locales, options).format(number));
}
for (const [name, parts] of Object.entries({
  toLocaleString: "both",
  toLocaleDateString: "date",
  toLocaleTimeString: "time",
})) {
  define(Date.prototype, name, (date, locales, options) =>
    isNaN(date) ? "Invalid Date" : formatOfDates(locales, options, parts).format(date),
  );
}
