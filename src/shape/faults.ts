import type { Sql } from "../engine/sql.ts";
import { RowprintError } from "../model/errors.ts";
import type { ColumnType } from "../model/types.ts";
import { hasValue } from "./convert.ts";
import type { Field } from "./field.ts";
import type { Layout, LayoutColumn } from "./layout.ts";

/** A condition under which a row cannot be loaded. */
export interface Fault {
  when: Sql;
  column?: string;
  reason: string;
  hint: string;
}

/** Says when a sink cannot hold a value of a type that it otherwise has. */
export type SinkLimit = (type: ColumnType, value: Sql) => { when: Sql; reason: string } | undefined;

export const MEND_THE_RECORD = "Mend or remove that record, then run again. Nothing was loaded.";

/** `value` is the field converted to the column's type. */
export function columnFaults(
  column: LayoutColumn,
  field: Field | undefined,
  value: Sql,
  { layout, sinkLimit }: { layout: Layout; sinkLimit: SinkLimit },
): Fault[] {
  const keepAsText = `keep the column as text with columns: {${JSON.stringify(column.source)}: {type: text}}`;
  const faults: Omit<Fault, "column">[] = [];
  if (field && column.type !== "text") {
    faults.push({
      when: `${value} is null and ${hasValue(field, column.type)}`,
      reason: `the value does not fit the type ${column.type} exactly`,
      hint: `Correct the value, or ${keepAsText}.`,
    });
  }
  const limit = sinkLimit(column.type, value);
  if (limit) faults.push({ ...limit, hint: `Filter out such rows, or ${keepAsText}.` });
  if (layout.key.some(({ name }) => name === column.name)) {
    faults.push({
      when: `${value} is null`,
      reason: "the key is NULL",
      hint: "Give the row a key, filter it out, or choose another unique_key.",
    });
  }
  if (!column.nullable) {
    faults.push({
      when: `${value} is null`,
      reason: "the value is NULL, and the column is declared nullable: false",
      hint: "Give the row a value, or filter it out.",
    });
  }
  return faults.map((fault) => ({ ...fault, column: column.source }));
}

export interface Whereabouts {
  file?: string | null;
  line?: string | number | null;
  record?: string | number | null;
  key?: string | null;
}

/** Names the row by its place and key, and gives no other value. */
export function badRow(
  { file, line, record, key }: Whereabouts,
  { column, reason, hint }: Omit<Fault, "when">,
): RowprintError {
  const position = file && line ? `line ${line}` : record && `record ${record}`;
  const place = [
    file,
    position,
    key && `key ${key}`,
    column !== undefined && `column ${column}`,
  ].filter(Boolean);
  return new RowprintError("bad_data", `A row cannot be loaded (${place.join(", ")}): ${reason}`, {
    hint,
  });
}
