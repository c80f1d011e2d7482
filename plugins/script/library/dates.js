// The engine parses only the forms of date that the standard demands. Feeds, logs and people write others.

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/** The offset of each zone, in hours. @type {Record<string, number>} */
const ZONES = { z: 0, ut: 0, utc: 0, gmt: 0, est: -5, edt: -4, cst: -6, cdt: -5, mst: -7, mdt: -6, pst: -8, pdt: -7 };
const CLOCK =
  /[t ,:]+(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)? ?([ap]m)? ?([a-z]{1,3})? ?(?:([+-])(\d\d):?(\d\d)?)?(?: \(.*\))?$/;
const DAYS = [
  /^(?<year>\d{4})[-/](?<month>\d\d?)[-/](?<day>\d\d?)$/,
  /^(?<month>\d\d?)\/(?<day>\d\d?)\/(?<year>\d{4})$/,
  /^(?:[a-z]+,? )?(?<day>\d\d?)[ /-](?<month>[a-z]{3})[a-z]*,?[ /-](?<year>\d{4}|\d\d)$/,
  /^(?:[a-z]+,? )?(?<month>[a-z]{3})[a-z]*\.? (?:(?<day>\d\d?),? )?(?<year>\d{4})$/,
];
const Strict = Date;
const parseStrictly = Date.parse;

/** @param {string} given */
function parse(given) {
  const standard = parseStrictly(given);
  if (!Number.isNaN(standard)) return standard;
  // `date` prints the year after the time.
  const text = String(given)
    .trim()
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/( \d\d?:\d\d.*)( \d{4})$/, "$2$1");
  const [clock = "", hour = 0, minute = 0, second = 0, fraction = 0, half, zone, sign, hours, minutes = 0] =
    CLOCK.exec(text) ?? [];
  const date = DAYS.map((form) => form.exec(text.slice(0, text.length - clock.length))?.groups).find(Boolean);
  if (!date) return NaN;
  const month = Number(date.month) || MONTHS.indexOf(date.month) + 1;
  const day = Number(date.day ?? 1);
  if (month < 1 || month > 12 || day < 1 || day > 31 || Number(hour) > 24 || Number(minute) > 59) return NaN;
  const hour24 = half ? (Number(hour) % 12) + (half === "pm" ? 12 : 0) : Number(hour);
  const fields = /** @type {const} */ ([
    Number(date.year) + (Number(date.year) < 50 ? 2000 : 0),
    month - 1,
    day,
    hour24,
    Number(minute),
    Number(second),
    Number(fraction) * 1000,
  ]);
  if (!zone && !sign) return new Strict(...fields).getTime();
  const offset = sign ? Number(`${sign}1`) * (Number(hours) + Number(minutes) / 60) : ZONES[zone];
  return Strict.UTC(...fields) - offset * 3_600_000;
}

Date.parse = parse;
globalThis.Date = Date.prototype.constructor = new Proxy(Strict, {
  construct: (_, args, target) =>
    Reflect.construct(Strict, args.length === 1 && typeof args[0] === "string" ? [parse(args[0])] : args, target),
});
