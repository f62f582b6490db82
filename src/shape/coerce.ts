import type { Sql } from "../engine/sql.ts";
import { type ColumnType, isInstant, isNumeric } from "../model/types.ts";
import { LOOSE_NUMBER, matches, parseExactly, writtenOut } from "./literals.ts";

const ANY_TIME = String.raw`\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?`;

function nearestNumber(text: Sql, type: ColumnType): Sql {
  const number = `try_cast(${writtenOut(text)} as ${type})`;
  // A float that overflows is not near anything.
  return `case when ${matches(text, LOOSE_NUMBER)} and isfinite(${number}::double) then ${number} end`;
}

/** An offset is applied, and a time without one is taken as UTC. A date is the day as written. */
function nearestTime(text: Sql, type: ColumnType): Sql {
  const time =
    type === "date" ? `left(${text}, 10)` : `try_cast(${text} as timestamptz)::timestamp`;
  return `case when ${matches(text, ANY_TIME)} then try_cast(${time} as ${type}) end`;
}

/** The nearest value of the type, for text that does not fit it exactly; NULL if there is none. */
export function coerce(text: Sql, type: ColumnType): Sql {
  const bare = `trim(${text})`;
  if (isNumeric(type)) return nearestNumber(bare, type);
  if (isInstant(type)) return nearestTime(bare, type);
  return parseExactly(bare, type, true);
}
