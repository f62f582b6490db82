import { quoteText, type Sql } from "../engine/sql.ts";
import type { FieldEncoding } from "../sources/batch.ts";
import type { Field } from "./field.ts";

function objectOf(fields: Field[], valueOf: (field: Field) => Sql): Sql {
  const members = fields.map(
    (field) => `${quoteText(`${JSON.stringify(field.name)}:`)} || ${valueOf(field)}`,
  );
  return `concat('{', concat_ws(',', null, ${[...members, "null"].join(", ")}), '}')`;
}

function rawValue(field: Field): Sql {
  return field.kind === "json" ? field.json : `to_json(${field.text})::text`;
}

const orNull = (field: Field, json: Sql) =>
  field.kind === "json" ? json : `coalesce(${json}, 'null')`;

/** The record as a JSON object from which every field can be read again exactly. */
export function rawRecord(fields: Field[]): Sql {
  return objectOf(fields, (field) => orNull(field, rawValue(field)));
}

/** The same for the same record, in whatever order its fields come and whichever are NULL. */
export function recordFingerprint(fields: Field[]): Sql {
  return `sha256(${objectOf(
    fields.toSorted((a, b) => (a.name < b.name ? -1 : 1)),
    rawValue,
  )})`;
}

/** The record as a JSON object to be queried: typed numbers, booleans and lists are not strings. */
export function documentOf(fields: Field[]): Sql {
  return objectOf(fields, (field) => {
    if (field.kind !== "typed" || field.type === "blob") return orNull(field, rawValue(field));
    if (field.type === "json")
      return orNull(field, `coalesce(${field.value}::text, ${rawValue(field)})`);
    // JSON has no NaN or infinity, and a value that does not decode keeps its text.
    const value = `case when ${field.text} not in ('NaN', 'Infinity', '-Infinity', 'nan', 'inf', '-inf')
      then to_json(${field.value})::text end`;
    return orNull(field, `coalesce(${value}, ${rawValue(field)})`);
  });
}

/** How to read each field of a `rawRecord`. */
export function encodingOf(fields: Field[]): FieldEncoding[] {
  return fields.map((field) => {
    if (field.kind !== "typed")
      return { kind: field.kind, name: field.name, origin: field.notation?.origin };
    const { kind, name, type, nativeType, decode, ordering, storedAsText } = field;
    return { kind, name, type, nativeType, decode, ordering, storedAsText };
  });
}
