import { quoteText, type Sql, textList } from "../engine/sql.ts";

const MONTH =
  "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)";
const WEEKDAY = String.raw`(?:(?:mon|tue|wed|thu|fri|sat|sun)(?:s?day|nesday|rsday|urday)?\.?,? )?`;
const DAY = String.raw`\d\d?(?:st|nd|rd|th)?`;
const YEAR = String.raw`[12]\d{3}`;
const ZONE = String.raw`z|utc|gmt|[+-]\d\d(?::?\d\d)?`;
const CLOCK = String.raw`(?:(?:t|,? +(?:at )?)(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)[ \x{202f}]?([ap]m)? ?(${ZONE})?)?`;

const namedMonth = (year: string) =>
  String.raw`${DAY}(?:[-/ ]|\. )?${MONTH}(?:[-/ ]|[.,] )?${year}|${MONTH}(?:[-/ ]|\. )${DAY}(?:[-/ ]|, ?)${year}`;

const DAYS = [
  String.raw`\d\d?/\d\d?/${YEAR}|\d\d?-\d\d?-${YEAR}|\d\d?\. ?\d\d?\. ?${YEAR}`,
  // With points, 2030.1.5 is a version.
  String.raw`${YEAR}/\d\d?/\d\d?|${YEAR}-\d\d?-\d\d?|${YEAR}\.\d\d\.\d\d`,
  namedMonth(YEAR),
].join("|");

export const DATE_SHAPES = {
  spelt: `(?i)${WEEKDAY}(${DAYS})${CLOCK}`,
  /** Neither its century nor which number is the year can be told. */
  shortYear: String.raw`(?i)(\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d|${namedMonth(String.raw`\d\d`)})${CLOCK}`,
};

const UNAMBIGUOUS = ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"];

/** Gives `body` the value as `name`, so that it is worked out once. */
const given = (name: string, value: Sql, body: Sql): Sql =>
  `list_transform([${value}], lambda ${name}: ${body})[1]`;

/** `strptime` takes `24` for the year 24, and words such as `infinity`. */
function parsed(text: Sql, formats: string[], type: string): Sql {
  const time = `try_strptime(${text}, ${textList(formats)})`;
  return given("t", time, `case when year(t) >= 1000 then t::${type}::text end`);
}

/** `days` matches the date, and `readDay` makes an ISO date of `part.day`. */
function withClock(text: Sql, days: string, readDay: Sql): Sql {
  const parts = `regexp_extract(${text}, ${quoteText(`(?i)^${days}${CLOCK}$`)}, ['day', 'hour', 'rest', 'half', 'zone'])`;
  const hour = `case when part.half = '' then part.hour::integer
    when part.hour::integer between 1 and 12 then part.hour::integer % 12 + if(lower(part.half) = 'pm', 12, 0) end`;
  const clock = `case when part.hour = '' then ''
    else ' ' || lpad((${hour})::text, 2, '0') || replace(part.rest, ',', '.') || regexp_replace(part.zone, '(?i)[a-z]+', 'Z') end`;
  return given("part", parts, `${readDay} || ${clock}`);
}

/** The value in ISO's form, or NULL unless it has the user's `strptime` format. */
export function readFormatted(text: Sql, format: string): Sql {
  if (/%[HI]/.test(format))
    return parsed(text, [format], format.includes("%z") ? "timestamptz" : "timestamp");
  return withClock(text, "(.+?)", parsed("part.day", [format], "date"));
}

/** The date or time in ISO's form. Other text comes back as it is. */
export function readDate(text: Sql, order: "%d %m" | "%m %d", format: string | undefined): Sql {
  const plain = String.raw`regexp_replace(lower(part.day), '(\d)(?:st|nd|rd|th)|(sep)t\b', '\1\2', 'g')`;
  const words = String.raw`array_to_string(regexp_extract_all(${plain}, '\d+|[a-z]+'), ' ')`;
  const day = parsed(words, [`${order} %Y`, ...UNAMBIGUOUS], "date");
  const usual = withClock(text, `${WEEKDAY}(${DAYS})`, day);
  return `coalesce(${format ? readFormatted(text, format) : "null"}, ${usual}, ${text})`;
}
