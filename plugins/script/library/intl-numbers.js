// `Intl.NumberFormat`, with English words and the commonest separators.

/** @type {Record<string, string>} */
const SYMBOLS = {
  USD: "$",
  EUR: "€",
  GBP: "£",
  JPY: "¥",
  INR: "₹",
  KRW: "₩",
  CNY: "CN¥",
  CAD: "CA$",
  AUD: "A$",
  NZD: "NZ$",
  BRL: "R$",
  MXN: "MX$",
};
const WITHOUT_CENTS = ["JPY", "KRW", "ISK", "CLP", "VND"];
/** @type {Record<string, string>} */
const UNITS = {
  celsius: "°C",
  fahrenheit: "°F",
  percent: "%",
  kilometer: " km",
  meter: " m",
  mile: " mi",
  kilogram: " kg",
  gram: " g",
  liter: " L",
  hour: " hr",
  minute: " min",
  second: " sec",
  millisecond: " ms",
  kilobyte: " kB",
  megabyte: " MB",
  gigabyte: " GB",
  "kilometer-per-hour": " km/h",
};
/**
 * The languages that write a decimal comma and put a currency last, each with its separator for thousands.
 * @type {[RegExp, string][]}
 */
const CONTINENTAL = [
  [/^(de|es|it|nl|pt|da|el|ro|tr|id)\b(?!-(CH|MX|US))/, "."],
  [/^fr\b/, "\u202f"],
  [/^(sv|nb|no|fi|pl|cs|sk|hu|ru|uk)\b/, "\u00a0"],
];
const MAGNITUDES = { short: ["", "K", "M", "B", "T"], long: ["", " thousand", " million", " billion", " trillion"] };

/**
 * Rounds half up on the digits that the number prints as, where `toFixed` goes by its binary value.
 * @param {number | bigint} size @param {number} places
 */
function rounded(size, places) {
  const [mantissa, exponent = 0] = String(size).split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  const shift = BigInt(Number(exponent) - fraction.length + places + 1);
  const tenths = shift < 0n ? BigInt(whole + fraction) / 10n ** -shift : BigInt(whole + fraction) * 10n ** shift;
  const digits = String((tenths + 5n) / 10n).padStart(places + 1, "0") + "0".repeat(Math.max(-places, 0));
  return places > 0 ? [digits.slice(0, -places), digits.slice(-places)] : [digits, ""];
}

/** @param {number | bigint} value @param {string} signDisplay @param {boolean} roundsToZero */
function signOf(value, signDisplay, roundsToZero) {
  if (signDisplay === "never" || (roundsToZero && signDisplay === "exceptZero")) return "";
  if (value < 0) return "-";
  return signDisplay === "always" || signDisplay === "exceptZero" ? "+" : "";
}

export class NumberFormat {
  /** @param {import("./intl.js").Locales} [locales] @param {import("./intl.js").Options} options */
  constructor(locales, options = {}) {
    const { style, notation, signDisplay = "auto", useGrouping = true, minimumIntegerDigits = 1 } = options;
    const currency = options.currency?.toUpperCase();
    if (style === "currency" && !currency) throw new TypeError("the style currency needs the option `currency`");
    const isCompact = notation === "compact";
    const cents = style === "currency" && !isCompact && !WITHOUT_CENTS.includes(currency) ? 2 : 0;
    const least = options.minimumFractionDigits ?? Math.min(cents, options.maximumFractionDigits ?? cents);
    const usual = style === "currency" || style === "percent" ? cents : 3;
    const most = options.maximumFractionDigits ?? Math.max(least, usual);
    const american =
      currency === "USD" && /^en-(GB|CA|AU|IE)/.test(String(locales)) && options.currencyDisplay !== "narrowSymbol"
        ? "US"
        : "";
    const symbol = options.currencyDisplay !== "code" && SYMBOLS[currency];
    const thousands = CONTINENTAL.find(([languages]) => languages.test(String(locales)))?.[1];
    const before = style === "currency" && !thousands ? (symbol ? american + symbol : `${currency}\u00a0`) : "";
    /** @type {Record<string, string>} */
    const endings = {
      currency: thousands ? `\u00a0${symbol || currency}` : "",
      percent: thousands ? "\u00a0%" : "%",
      unit: UNITS[options.unit] ?? ` ${options.unit}s`,
    };
    const after = endings[style] ?? "";

    /** @param {number | bigint | string} given */
    this.format = (given) => {
      const value = typeof given === "bigint" && !isCompact ? given : Number(given);
      let size = value < 0 ? -value : value;
      if (typeof size === "number" && !Number.isFinite(size))
        return `${value < 0 ? "-" : ""}${before}${size ? "∞" : "NaN"}${after}`;
      if (style === "percent") size = Number((Number(size) * 100).toPrecision(15));
      // The magnitude is chosen after rounding, so that 999,999 is 1M.
      const shown =
        isCompact && options.maximumFractionDigits === undefined ? Number(Number(size).toPrecision(3)) : size;
      const magnitude = isCompact ? Math.min(Math.floor((rounded(shown, 0)[0].length - 1) / 3), 4) : 0;
      if (magnitude) size = Number(size) / 1000 ** magnitude;
      const significant = options.maximumSignificantDigits;
      const leading = size ? Math.floor(Math.log10(Number(size))) + 1 : 1;
      const compactPlaces =
        isCompact && options.maximumFractionDigits === undefined ? Math.max(2 - leading, least) : most;
      const [whole, fraction] = rounded(size, significant ? significant - leading : compactPlaces);
      const padded = whole.padStart(minimumIntegerDigits, "0");
      const digits = [
        useGrouping ? padded.replace(/\B(?=(\d{3})+$)/g, thousands ?? ",") : padded,
        fraction.replace(/0+$/, "").padEnd(significant ? 0 : least, "0"),
      ];
      const sign = signOf(value, signDisplay, !/[1-9]/.test(whole + fraction));
      const name = MAGNITUDES[options.compactDisplay === "long" ? "long" : "short"][magnitude];
      return `${sign}${before}${digits.filter(Boolean).join(thousands ? "," : ".")}${name}${after}`;
    };
    this.resolvedOptions = () => ({
      locale: "en-US",
      ...options,
      minimumFractionDigits: least,
      maximumFractionDigits: most,
    });
  }
}
