import { findOutside, splitAtCommas } from "./cursor.ts";
import { words } from "./functions.ts";
import { made, type Token } from "./tokens.ts";

const CONSTANTS = words("NULL TRUE FALSE DEFAULT DATE TIME TIMESTAMP");

/**
 * An INSERT of constants with blank rows in their place; nothing for any other statement.
 * Rows of data have no lineage, must stay out of events, and would make a dump slow to read.
 */
export function withBlankRows(statement: Token[]): Token[] | undefined {
  const start = findOutside(statement, (word) => word === "VALUES") + 1;
  if (statement[0]?.word !== "INSERT" || statement[start]?.word !== "(") return undefined;
  const isConstant = ({ kind, word }: Token, at: number) =>
    at < start || (kind !== "name" && (kind !== "word" || CONSTANTS.has(word)));
  if (!statement.every(isConstant)) return undefined;
  const end = findOutside(statement, (word) => word === ")", start + 1);
  const cells = splitAtCommas(statement.slice(start + 1, end)).map(() => "NULL");
  const row = `(${cells.join(", ")})`;
  return [...statement.slice(0, start), ...made(`${row}, ${row}`, statement[start])];
}
