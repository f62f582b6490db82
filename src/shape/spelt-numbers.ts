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

export const NUMBER_SHAPES = {
  /** It has a decimal comma, or groups its digits. */
  spelt: `${WITH_POINT}|${WITH_COMMA}`,
  /** A plain fraction, unless its point groups thousands. */
  threePlaces: String.raw`-?[1-9]\d{0,2}\.\d{3}`,
  /** Grouped like a number, but more often a telephone number or an IP address. */
  code: String.raw`\d{3}( \d{3}){2,}|\d{1,3}(\.[12]\d\d){3}`,
};

function withoutMarks(text: Sql, mark: string): Sql {
  return `regexp_replace(${text}, ${quoteText(`[${mark}${SPACES}${APOSTROPHES}]`)}, '', 'g')`;
}

/** The number as SQL spells it. Other text comes back as it is. */
export function readWithPoint(text: Sql): Sql {
  return `case when ${matches(text, WITH_POINT)} then ${withoutMarks(text, ",")} else ${text} end`;
}

/** The same, but NULL where a point does not group thousands. */
export function readWithComma(text: Sql): Sql {
  return `case when ${matches(text, WITH_COMMA)} then replace(${withoutMarks(text, ".")}, ',', '.')
    when not contains(${text}, '.') then ${text} end`;
}
