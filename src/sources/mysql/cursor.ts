import { RowprintError } from "../../model/errors.ts";
import { parseInstant } from "../../model/time.ts";
import { digitsOf, isFloating } from "../../model/types.ts";
import { identifier } from "./sql-text.ts";
import { mapColumn, type MysqlColumn } from "./types.ts";
import { hasDate } from "./values.ts";

const EXACT_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)$/;
const ANY_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
/** Lookback may lead to a time before any that MySQL has. */
const BEFORE_ALL_DATES = /^\d+-\d\d-\d\d \(BC\)/;

/**
 * The condition for rows whose column is at least `from`, a value as DuckDB prints it or as the user
 * typed it. MySQL would compare with what it could make of a wrong value, so each is checked here.
 */
export function atLeast(column: MysqlColumn, from: string, place: string): string {
  const { type, nativeType } = mapColumn(column);
  const name = identifier(column.name);
  const value = from.trim();
  const refuse = (hint: string) =>
    new RowprintError(
      "source",
      `"${from}" is not a value for the ${nativeType} cursor "${column.name}" of ${place}`,
      { hint },
    );

  if (hasDate(column.type)) {
    if (BEFORE_ALL_DATES.test(value)) return "true";
    const instant = parseInstant(value);
    if (!instant) throw refuse("Write initial_value as 2030-01-31 or 2030-01-31 12:00:00.");
    return `${name} >= timestamp '${instant.replace("T", " ").slice(0, -1)}'`;
  }
  if (isFloating(type) || digitsOf(type) || column.type.name === "decimal") {
    if (!(isFloating(type) ? ANY_NUMBER : EXACT_NUMBER).test(value)) {
      throw refuse("Set initial_value to a number.");
    }
    // A FLOAT is compared as a double, and 0.7 would then be above its own ties.
    return `${name} >= ${type === "float" ? Math.fround(Number(value)).toExponential() : value}`;
  }
  if (type === "text") {
    return `cast(convert(${name} using utf8mb4) as binary) >= x'${Buffer.from(from).toString("hex")}'`;
  }
  throw new RowprintError(
    "source",
    `The ${nativeType} column "${column.name}" of ${place} cannot be a cursor`,
    { hint: "Set incremental_column to a column of numbers, dates or text." },
  );
}
