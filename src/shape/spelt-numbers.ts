import { quoteText, type Sql } from "../engine/sql.ts";
import { matches } from "./literals.ts";

const SPACES = String.raw` \x{a0}\x{202f}\x{2009}`;
const APOSTROPHES = "'’";

function grouped(mark: string): string {
  const thousands = [mark, SPACES, APOSTROPHES].map((marks) => String.raw`([${marks}]\d{3})+`);
  // In India, 12,34,567.
  const lakhs = mark === "," ? String.raw`|[1-9]\d?(,\d\d)+,\d{3}` : "";
  return String.raw`([1-9]\d{0,2}(${thousands.join("|")})${lakhs})`;
}

const WITH_POINT = String.raw`[+-]?${grouped(",")}(\.\d+)?`;
const WITH_COMMA = String.raw`[+-]?(${grouped(".")}(,\d+)?|\d*,\d+([eE][+-]?\d{1,4})?)`;

const DIGITS = String.raw`\d[\d.,${SPACES}${APOSTROPHES}]*`;
/** With a true minus sign, or as accountants write it. */
const NEGATIVE = String.raw`\x{2212}(${DIGITS})|\((${DIGITS})\)|(${DIGITS})-`;

export const NUMBER_SHAPES = {
  /** It has a decimal comma, or groups its digits. */
  spelt: `${WITH_POINT}|${WITH_COMMA}`,
  /** A plain fraction, unless its point groups thousands. */
  threePlaces: String.raw`-?[1-9]\d{0,2}\.\d{3}`,
  /** A number only among others: alone it may be a telephone number, an IP address or a footnote. */
  code: String.raw`\d{3}( \d{3}){2,}|\d{1,3}(\.[12]\d\d){3}|${NEGATIVE}`,
  /** A zip code, say. */
  leadingZero: String.raw`[+0]\d+`,
  withUnit: String.raw`[-(]?(\p{Sc} ?-?${DIGITS}|${DIGITS}[\p{Sc}%])\)?`,
};

function withHyphen(text: Sql): Sql {
  return `regexp_replace(${text}, ${quoteText(`^(?:${NEGATIVE})$`)}, '-\\1\\2\\3')`;
}

function withoutMarks(text: Sql, mark: string): Sql {
  return `regexp_replace(${text}, ${quoteText(`[${mark}${SPACES}${APOSTROPHES}]`)}, '', 'g')`;
}

/** The number as SQL spells it. Other text comes back as it is. */
export function readWithPoint(written: Sql): Sql {
  const text = withHyphen(written);
  return `case when ${matches(text, WITH_POINT)} then ${withoutMarks(text, ",")} else ${text} end`;
}

/** The same, but NULL where a point does not group thousands. */
export function readWithComma(written: Sql): Sql {
  const text = withHyphen(written);
  return `case when ${matches(text, WITH_COMMA)} then replace(${withoutMarks(text, ".")}, ',', '.')
    when not contains(${text}, '.') then ${text} end`;
}
