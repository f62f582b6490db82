import { quoteText, type Sql } from "../engine/sql.ts";
import { type ColumnType, digitsOf, elementType, isFloating, isInteger } from "../model/types.ts";

// DuckDB's casts round, truncate and drop offsets without a word, so the text is checked first.

const DATE = String.raw`\d{4}-\d\d-\d\d`;
const clock = (digits: number) => String.raw`([01]\d|2[0-3]):\d\d(:\d\d(\.\d{1,${digits}}0*)?)?`;
const OFFSET = String.raw`(Z|[+-]\d\d(:?\d\d)?)`;

export const PATTERNS = {
  integer: String.raw`-?(0|[1-9]\d*)`,
  number: String.raw`-?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][+-]?\d{1,4})?`,
  boolean: "(?i)true|false",
  date: DATE,
  timestamp: `${DATE}[T ]${clock(6)}`,
  timestamptz: `${DATE}[T ]${clock(6)}${OFFSET}`,
};

/** What a declared type also takes: the user has said that `007` or `+7` is a number. */
export const LOOSE_NUMBER = String.raw`[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?`;

const EXACT_SPELLINGS = new Map<ColumnType, string>([
  ["date", String.raw`${DATE}([T ]00:00(:00(\.0+)?)?)?`],
  ["timestamp", `${DATE}([T ]${clock(6)})?`],
  ["timestamp_ns", `${DATE}([T ]${clock(9)})?`],
  ["timestamptz", PATTERNS.timestamptz],
  ["time", clock(6)],
  ["timetz", clock(6) + OFFSET],
  ["uuid", String.raw`(?i)[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}`],
  ["interval", String.raw`(-?\d+ (year|month|day)s? ?)*(-?\d+:\d\d:\d\d(\.\d{1,6})?)?`],
]);

export function matches(text: Sql, pattern: string): Sql {
  return `regexp_full_match(${text}, ${quoteText(pattern)})`;
}

const exponent = (number: Sql) =>
  `coalesce(try_cast(regexp_extract(${number}, '[eE](.+)', 1) as integer), 0)`;

/** How many digits a decimal needs before the point to hold this number. */
export function wholeDigits(number: Sql): Sql {
  return `length(regexp_extract(${number}, '^[+-]?0*(\\d*)', 1)) + ${exponent(number)}`;
}

/** How many digits a decimal needs after the point to hold this number. */
export function scaleDigits(number: Sql): Sql {
  return `length(rtrim(regexp_extract(${number}, '\\.(\\d*)', 1), '0')) - ${exponent(number)}`;
}

function significantDigits(number: Sql): Sql {
  return `trim(regexp_replace(${number}, '[eE].*|[-+.]', '', 'g'), '0')`;
}

/** Whether a float or double gives this number back with the same digits. */
export function survivesAs(number: Sql, type: ColumnType): Sql {
  const alwaysExact = type === "double" ? 15 : 6;
  return `case when length(${number}) <= ${alwaysExact} and not contains(lower(${number}), 'e') then true
    else ${significantDigits(number)} = ${significantDigits(`try_cast(${number} as ${type})::text`)} end`;
}

function isExact(text: Sql, type: ColumnType, declared: boolean): Sql {
  const isNumber = matches(text, declared ? LOOSE_NUMBER : PATTERNS.number);
  const digits = digitsOf(type);
  if (digits) return `${isNumber} and ${scaleDigits(text)} <= ${digits.scale}`;
  if (isFloating(type)) {
    return `(${isNumber} and ${survivesAs(text, type)} or ${matches(text, "(?i)nan|[+-]?inf(inity)?")})`;
  }
  if (type === "boolean")
    return matches(text, declared ? "(?i)true|false|t|f|yes|no|y|n|1|0" : PATTERNS.boolean);
  const spelling = EXACT_SPELLINGS.get(type);
  return spelling ? matches(text, spelling) : "false";
}

/** The number without its exponent: DuckDB's cast to a decimal rounds or fails on those. */
export function writtenOut(number: Sql): Sql {
  const digits = `regexp_replace(${number}, '[eE].*|[-+.]', '', 'g')`;
  const point = `(length(regexp_extract(${number}, '^[+-]?(\\d*)', 1)) + ${exponent(number)})`;
  const padded = `repeat('0', -${point}) || ${digits} || repeat('0', ${point} - length(${digits}))`;
  const whole = `greatest(${point}, 0)`;
  return `case when not contains(lower(${number}), 'e') then ${number}
    else regexp_extract(${number}, '^-') || '0' || left(${padded}, ${whole}) || '.' || substr(${padded}, ${whole} + 1) || '0' end`;
}

/** Casts text that is known to fit the type. */
export function castText(text: Sql, type: ColumnType): Sql {
  return `try_cast(${type.startsWith("decimal") ? writtenOut(text) : text} as ${type})`;
}

/** Reads text as a type, and gives NULL unless the value is unchanged in meaning. */
export function parseExactly(text: Sql, type: ColumnType, declared: boolean): Sql {
  if (type === "text") return text;
  if (type === "blob") return `encode(${text})`;
  if (type === "json") return `try_cast(${text} as json)`;
  if (elementType(type)) return `cast(null as ${type})`;
  const value = castText(isInteger(type) ? writtenOut(text) : text, type);
  return `case when ${isExact(text, type, declared)} then ${value} end`;
}
