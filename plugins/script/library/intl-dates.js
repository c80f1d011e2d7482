// `Intl.DateTimeFormat`, in English words and in three orders: the American, the British and the ISO one.

import natives from "natives";

/** @typedef {import("./intl.js").Options} Options */
/** @typedef {import("./intl.js").Locales} Locales */

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(" ");
const DATE = { year: "numeric", month: "numeric", day: "numeric" };
const TIME = { hour: "numeric", minute: "numeric", second: "numeric" };
/** @type {Record<string, Options>} */
const DATE_STYLES = {
  full: { ...DATE, month: "long", weekday: "long" },
  long: { ...DATE, month: "long" },
  medium: { ...DATE, month: "short" },
  short: DATE,
};
/** @type {Record<string, Options>} */
const TIME_STYLES = {
  full: { ...TIME, timeZoneName: "long" },
  long: { ...TIME, timeZoneName: "short" },
  medium: TIME,
  short: { hour: "numeric", minute: "numeric" },
};

const ownZone = () => natives.setting("toolkeep:zone") ?? "UTC";
/** @param {number} number */
const twoDigits = (number) => String(number).padStart(2, "0");
/** @param {string} name @param {string} width */
const abridged = (name, width) => name.slice(0, { short: 3, narrow: 1 }[width]);

/** The fields of the date in their order, with what stands between them. @param {Options} wanted @param {string} order */
function datePattern({ weekday, year, month, day }, order) {
  const present = (/** @type {unknown[]} */ ...fields) => fields.filter(Boolean);
  const [y, m, d] = [year && "{year}", month && "{month}", day && "{day}"];
  const numeric =
    order === "iso" ? present(y, m, d).join("-") : (order === "us" ? present(m, d, y) : present(d, m, y)).join("/");
  const worded = order === "gb" ? present(d, m, y).join(" ") : present(present(m, d).join(" "), y).join(d ? ", " : " ");
  const isWorded = ["long", "short", "narrow"].includes(month);
  return present(weekday && "{weekday}", isWorded ? worded : numeric).join(
    order === "gb" && isWorded && !year ? " " : ", ",
  );
}

/** The names of zones, by their standard offset in hours. @type {Record<string, Record<number, string>>} */
const ZONES = {
  us: { "-4": "Atlantic", "-5": "Eastern", "-6": "Central", "-7": "Mountain", "-8": "Pacific" },
  gb: { 0: "Western European", 1: "Central European", 2: "Eastern European" },
};

/**
 * A zone is given by its name in the locales of its own region, and by its offset elsewhere.
 * @param {Temporal.ZonedDateTime} time @param {string} width @param {string} order
 */
function zoneName(time, width, order) {
  const { offset, timeZoneId } = time;
  if (width === "longOffset") return `GMT${offset === "+00:00" ? "" : offset}`;
  if (timeZoneId === "UTC" && width === "short") return "UTC";
  const winter = time.subtract({ months: time.month - 1 }).offsetNanoseconds;
  const isNear =
    order === "us"
      ? /^(US|America)\/(?!Bogota|Lima|Caracas|Santiago|La_Paz|Sao_Paulo)/.test(timeZoneId)
      : timeZoneId.startsWith("Europe/");
  const named = order === "gb" && timeZoneId === "Europe/London" ? "British" : ZONES[order]?.[winter / 3.6e12];
  const region = isNear && timeZoneId !== "Europe/Dublin" && named;
  const isSummer = time.offsetNanoseconds > winter;
  if (region && (width === "short" || width === "long") && offset !== "+00:00") {
    const season = order === "us" ? (isSummer ? "Daylight " : "Standard ") : isSummer ? "Summer " : "";
    const name = `${region} ${season}Time`;
    return width === "long" ? name : name.replace(/[a-z ]/g, "");
  }
  return `GMT${offset.replace(/^(.)0/, "$1").replace(/:00$/, "").replace(/^\+0$/, "")}`;
}

export class DateTimeFormat {
  /** @param {Locales} [locales] @param {Options} options */
  constructor(locales, options = {}) {
    const locale = [locales ?? []].flat()[0] ?? "en-US";
    const order = /^en(-US)?$/i.test(locale) ? "us" : /^(en-CA|fr-CA|sv|lt|zh|ja)/i.test(locale) ? "iso" : "gb";
    const styled = { ...DATE_STYLES[options.dateStyle], ...TIME_STYLES[options.timeStyle], ...options };
    /** @type {Options} */
    const wanted = has(styled, DATE) || has(styled, TIME) || styled.weekday ? styled : { ...styled, ...DATE };
    const timeZone = new Temporal.ZonedDateTime(0n, options.timeZone ?? ownZone()).timeZoneId;
    const hour12 = options.hour12 ?? (options.hourCycle ? options.hourCycle.startsWith("h1") : order === "us");

    const clock = Object.keys(TIME)
      .flatMap((field) => (wanted[field] ? `{${field}}` : []))
      .join(":");
    const date = datePattern(wanted, order);
    const joint = wanted.month === "long" ? " at " : locale.startsWith("sv") || date === "{weekday}" ? " " : ", ";
    const moment = [date, clock + (wanted.hour && hour12 ? " {dayPeriod}" : "")].filter(Boolean).join(joint);
    const pattern = wanted.timeZoneName ? `${moment}${clock ? " " : ", "}{timeZoneName}` : moment;
    const isWorded = ["long", "short", "narrow"].includes(wanted.month);
    const pads = (/** @type {string} */ field) =>
      wanted[field] === "2-digit" || (order !== "us" && !isWorded && wanted.month);

    /** @param {Date | number} given */
    this.formatToParts = (given = Date.now()) => {
      if (isNaN(Number(given))) throw new RangeError("Invalid time value");
      const time = Temporal.Instant.fromEpochMilliseconds(Math.trunc(Number(given))).toZonedDateTimeISO(timeZone);
      const hour = hour12 ? time.hour % 12 || 12 : time.hour;
      const period = time.hour < 12 ? "AM" : "PM";
      const monthNumber = pads("month") ? twoDigits(time.month) : time.month;
      /** @type {Record<string, unknown>} */
      const values = {
        weekday: abridged(WEEKDAYS[time.dayOfWeek - 1], wanted.weekday),
        year:
          wanted.year === "2-digit" || (options.dateStyle === "short" && order === "us")
            ? twoDigits(time.year % 100)
            : time.year,
        month: isWorded ? abridged(MONTHS[time.month - 1], wanted.month) : monthNumber,
        day: pads("day") ? twoDigits(time.day) : time.day,
        hour: wanted.hour === "2-digit" || !hour12 ? twoDigits(hour) : hour,
        minute: twoDigits(time.minute),
        second: twoDigits(time.second),
        dayPeriod: order === "us" ? period : period.toLowerCase(),
        timeZoneName: wanted.timeZoneName && zoneName(time, wanted.timeZoneName, order),
      };
      const parts = pattern
        .split(/[{}]/)
        .map((text, place) =>
          place % 2 ? { type: text, value: String(values[text]) } : { type: "literal", value: text },
        );
      return parts.filter((part) => part.value);
    };
    /** @param {Date | number} [given] */
    this.format = (given) =>
      this.formatToParts(given)
        .map((part) => part.value)
        .join("");
    this.resolvedOptions = () => ({ locale, ...wanted, timeZone, hour12 });
  }
}

/** @param {Options} options @param {Options} fields */
function has(options, fields) {
  return Object.keys(fields).some((field) => options[field]);
}

/** The format of a `toLocale…` method, which shows the date, the time or both unless it is told what. */
export function formatOfDates(/** @type {Locales} */ locales, /** @type {Options} */ options = {}, parts = "both") {
  const hasDate = has(options, DATE) || options.weekday || options.dateStyle;
  const hasTime = has(options, TIME) || options.timeStyle;
  /** @type {Record<string, Options | false>} */
  const defaults = {
    date: !hasDate && DATE,
    time: !hasTime && TIME,
    both: !hasDate && !hasTime && { ...DATE, ...TIME },
  };
  const usual = defaults[parts];
  return new DateTimeFormat(locales, { ...usual, ...options });
}

// Temporal's own idea of the system's zone is always UTC here.
for (const name of /** @type {const} */ (["zonedDateTimeISO", "plainDateTimeISO", "plainDateISO", "plainTimeISO"])) {
  const now = Temporal.Now[name];
  Reflect.set(Temporal.Now, name, (zone = ownZone()) => now(zone));
}
Reflect.set(Temporal.Now, "timeZoneId", ownZone);
