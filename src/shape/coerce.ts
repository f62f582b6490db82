import type { Sql } from "../engine/sql.ts";
import type { Conversion } from "./convert.ts";
import type { Field } from "./field.ts";

/** The nearest value of the type, for a value that `convert` refuses; NULL if there is none. */
export function coerce(field: Field, { type }: Conversion): Sql {
  return `try_cast(${field.text} as ${type})`;
}
