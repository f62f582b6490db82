import type { Sql } from "../engine/sql.ts";
import type { Notation } from "../sources/batch.ts";
import type { JsonField, TextField } from "./field.ts";
import { FORM, NUMBERS, type Profile, type Reading, TIMES } from "./inference.ts";
import { matches } from "./literals.ts";
import { DATE_SHAPES, readDate, readFormatted } from "./spelt-dates.ts";
import { NUMBER_SHAPES, readWithComma, readWithPoint } from "./spelt-numbers.ts";

/** What a column's values show of how they are spelt. Each is a bit of `Profile.hints`. */
export const HINT = {
  /** Text that is no number or date in any spelling. */
  words: 1,
  speltNumber: 2,
  threePlaces: 4,
  code: 8,
  speltDate: 16,
  shortYear: 32,
  // A value has this reading and not its rival.
  point: 64,
  comma: 128,
  day_first: 256,
  month_first: 512,
  /** A value has both readings, and they differ. */
  twoNumbers: 1024,
  twoDates: 2048,
  leadingZero: 4096,
  withUnit: 8192,
  // A file has only doubtful numbers, and its delimiter suggests this reading.
  leansToPoint: 16_384,
  leansToComma: 32_768,
};

/** Two rival ways to read a kind of value. */
export interface Family {
  readings: [Reading, Reading];
  forms: number;
  ambiguous: number;
}

export const NUMBER_FAMILY: Family = {
  readings: ["point", "comma"],
  forms: NUMBERS,
  ambiguous: HINT.twoNumbers,
};

export const DATE_FAMILY: Family = {
  readings: ["day_first", "month_first"],
  forms: TIMES,
  ambiguous: HINT.twoDates,
};

/** Rules out most text at once. */
const MAY_BE_SPELT = String.raw`(?i)([-+,(\x{2212}\p{Sc}\d]|[a-z]{3,9}[-/., ]).{0,80}[-\d)%\p{Sc}mzct]`;

/** A value's hint from the first pass, given its plain `form`. */
export function hintOf({ kind, notation }: TextField | JsonField, form: Sql, text: Sql): Sql {
  if (!notation) return "0";
  const when = (shape: string, hint: number) => `when ${matches(text, shape)} then ${hint}`;
  const numbers = [
    when(NUMBER_SHAPES.code, HINT.code),
    when(NUMBER_SHAPES.spelt, HINT.speltNumber),
    when(NUMBER_SHAPES.leadingZero, HINT.leadingZero | HINT.words),
    when(NUMBER_SHAPES.withUnit, HINT.withUnit),
  ].join(" ");
  const fractions = `when ${form} & ${FORM.double | FORM.longFraction} > 0 and contains(${text}, '.')
    then case ${when(NUMBER_SHAPES.threePlaces, HINT.threePlaces)} else ${HINT.point} end`;
  const formatted = notation.dateFormat
    ? `when ${readFormatted(text, notation.dateFormat)} is not null then ${HINT.speltDate}`
    : "";
  return `case ${formatted} ${kind === "text" ? fractions : ""} when ${form} <> ${FORM.text} then 0
    when not ${matches(text, MAY_BE_SPELT)} then ${HINT.words}
    ${kind === "text" ? numbers : ""} ${when(DATE_SHAPES.spelt, HINT.speltDate)}
    ${when(DATE_SHAPES.shortYear, HINT.shortYear)} else ${HINT.words} end`;
}

/** Whether the family's readings of these values must be profiled, in a second pass. */
export function mustTry(family: Family, { hints }: Profile): boolean {
  if (family === DATE_FAMILY) return (hints & HINT.speltDate) > 0;
  const isInDoubt = (hints & (HINT.threePlaces | HINT.point)) === HINT.threePlaces;
  return isInDoubt || (hints & (HINT.speltNumber | HINT.code)) > 0;
}

/** The text as SQL would spell it; NULL or unchanged where this reading makes nothing of it. */
export function readAs(reading: Reading, text: Sql, notation: Notation | undefined): Sql {
  if (reading === "point") return readWithPoint(text);
  if (reading === "comma") return readWithComma(text);
  return readDate(text, reading === "day_first" ? "%d %m" : "%m %d", notation?.dateFormat);
}

/** With two readings, only a value on which they do not disagree is read. */
export function respell(readings: Reading[], text: Sql, notation: Notation | undefined): Sql {
  const [first = text, second] = readings.map((reading) => readAs(reading, text, notation));
  if (second === undefined) return first;
  const isPlain = String.raw`regexp_full_match(read, '[+-]?\d*\.?\d+([eE].*)?|\d{4}-\d\d-\d\d.*')`;
  const candidates = `list_distinct(list_filter([${first}, ${second}], lambda read: ${isPlain}))`;
  return `list_transform([${candidates}], lambda found: case when len(found) = 1 then found[1] end)[1]`;
}
