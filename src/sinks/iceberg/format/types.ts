import { quoteName, type Sql } from "../../../engine/sql.ts";
import { type ColumnType, elementType, parseType } from "../../../model/types.ts";
import type { Field, FieldType } from "./metadata.ts";

/** Iceberg's names, where they are not ours. */
const NAMES: [iceberg: string, ours: ColumnType][] = [
  ["int", "integer"],
  ["long", "bigint"],
  ["string", "text"],
  ["binary", "blob"],
];
const OURS = new Map(NAMES);
const THEIRS = new Map<ColumnType, string>([
  ...NAMES.map(([iceberg, ours]) => [ours, iceberg] as const),
  ["json", "string"],
]);

const STAND_INS = new Map<ColumnType, ColumnType>([
  ["tinyint", "integer"],
  ["utinyint", "integer"],
  ["smallint", "integer"],
  ["usmallint", "integer"],
  ["uinteger", "bigint"],
  ["ubigint", "decimal(20,0)"],
  ["timetz", "text"],
  ["timestamp_ns", "text"],
  ["interval", "text"],
]);

export function storedType(type: ColumnType): ColumnType {
  const element = elementType(type);
  if (!element) return STAND_INS.get(type) ?? type;
  return parseType(`${element === "json" ? "text" : storedType(element)}[]`) ?? "text[]";
}

/** Undefined for what rowprint cannot write: a struct, a map, a list of those, or fixed bytes. */
export function columnType(type: FieldType): ColumnType | undefined {
  if (typeof type === "string") return OURS.get(type) ?? parseType(type);
  const element = type.type === "list" ? columnType(type.element) : undefined;
  return element && parseType(`${element}[]`);
}

/** `newId` numbers a list's element. */
export function fieldType(type: ColumnType, newId: () => number): FieldType {
  const element = elementType(type);
  if (!element) return THEIRS.get(type) ?? type.replace(",", ", ");
  return {
    type: "list",
    "element-id": newId(),
    element: fieldType(element, newId),
    "element-required": false,
  };
}

/** As DuckDB reads and writes it. */
export function engineType(type: FieldType): Sql {
  if (typeof type === "string") return columnType(type) ?? "blob";
  switch (type.type) {
    case "list":
      return `${engineType(type.element)}[]`;
    case "map":
      return `map(${engineType(type.key)}, ${engineType(type.value)})`;
    case "struct":
      return `struct(${type.fields.map((field) => `${quoteName(field.name)} ${engineType(field.type)}`).join(", ")})`;
  }
}

/** The option of `COPY` that puts these fields' ids in a Parquet file. */
export function fieldIdsOption(fields: Field[]): Sql {
  const ids = fields.map(({ name, id, type }) => {
    const isList = typeof type !== "string" && type.type === "list";
    return `${quoteName(name)}: ${isList ? `{__duckdb_field_id: ${id}, element: ${type["element-id"]}}` : id}`;
  });
  return `field_ids {${ids.join(", ")}}`;
}

/** A field's own id, and then its element's if it is a list. */
export function idsOf({ id, type }: Field): number[] {
  return typeof type !== "string" && type.type === "list" ? [id, type["element-id"]] : [id];
}

/** A primitive type without its parameters: `decimal` of `decimal(9, 2)`. */
export function kindOf(type: string): string {
  return /^\w+/.exec(type)?.[0] ?? type;
}

/** The numbers in a type or a transform: 9 and 2 of `decimal(9, 2)`, 16 of `bucket[16]`. */
export function parametersOf(text: string): number[] {
  return (text.match(/\d+/g) ?? []).map(Number);
}
