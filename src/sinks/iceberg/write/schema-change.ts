import { formatTable, type TableName } from "../../../model/dataset.ts";
import { RowprintError } from "../../../model/errors.ts";
import { findColumn } from "../../../model/target.ts";
import type { Column } from "../../../model/types.ts";
import type { Evolution } from "../../../shape/evolution.ts";
import type { Field, FieldType, Metadata } from "../format/metadata.ts";
import { currentSchema } from "../format/schemas.ts";
import { columnType, fieldType, kindOf, parametersOf } from "../format/types.ts";

/** Whether files that hold `from` can be read as `to`. */
function isPromotion(from: FieldType, to: FieldType): boolean {
  if (typeof from !== "string" || typeof to !== "string") return false;
  if (kindOf(from) === "decimal" && kindOf(to) === "decimal") {
    const [[digits = 0, scale], [newDigits = 0, newScale]] = [parametersOf(from), parametersOf(to)];
    return scale === newScale && newDigits >= digits;
  }
  return from === to || (from === "int" && to === "long") || (from === "float" && to === "double");
}

/** Numbered as catalogs number a new table's: the columns first, then their lists' elements. */
export function newFields(columns: Column[], lastId: number): Field[] {
  let id = lastId + columns.length;
  return columns.map(({ name, type }, index) => ({
    id: lastId + index + 1,
    name,
    required: false,
    type: fieldType(type, () => ++id),
  }));
}

/** Engines fail on a table whose partitioning or order, even a former one, names a column that is gone. */
function refuseLossOfSource(table: TableName, metadata: Metadata, lost: Field[]): void {
  const sources = [...metadata["partition-specs"], ...metadata["sort-orders"]].flatMap(
    ({ fields }) => fields.map((field) => field["source-id"]),
  );
  const needed = [...sources, ...(currentSchema(metadata)["identifier-field-ids"] ?? [])];
  const field = lost.find(({ id }) => needed.includes(id));
  if (!field) return;
  throw new RowprintError(
    "sink",
    `Column ${field.name} of ${formatTable(table)} cannot be dropped or take another type, since it partitions, sorts or identifies the table's rows`,
    {
      hint: `Keep its type with columns: {${JSON.stringify(field.name)}: {type: ${columnType(field.type)}}}, or load into a new table.`,
    },
  );
}

/**
 * The table's fields after the evolution. A column whose old files Iceberg could not read as its
 * new type gets a new id, and its former field is in `replaced`.
 */
export function evolveFields(
  table: TableName,
  metadata: Metadata,
  { add, retype, drop }: Evolution,
): { fields: Field[]; replaced: Field[] } {
  const before = currentSchema(metadata).fields;
  const changed = before.flatMap((field) => {
    const type = findColumn(retype, field.name)?.to;
    return type ? { field, type, stored: fieldType(type, () => 0) } : [];
  });
  const renewed = changed.filter(({ field, stored }) => !isPromotion(field.type, stored));
  const replaced = renewed.map(({ field }) => field);
  const kept = before.filter(({ name }) => !drop.includes(name));
  refuseLossOfSource(table, metadata, [
    ...replaced,
    ...before.filter((field) => !kept.includes(field)),
  ]);
  const fresh = newFields(
    [...add, ...renewed.map(({ field, type }) => ({ name: field.name, type }))],
    metadata["last-column-id"],
  );
  const fields = kept.map((field) => {
    const type = changed.find((change) => change.field === field)?.stored ?? field.type;
    return { ...field, type, ...findColumn(fresh, field.name) };
  });
  return { fields: [...fields, ...fresh.slice(0, add.length)], replaced };
}
