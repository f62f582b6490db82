import { quoteName, type Sql, textList } from "../../engine/sql.ts";
import {
  type Column,
  type ColumnType,
  elementType,
  isInstant,
  parseType,
} from "../../model/types.ts";
import { forElementsToo, type SinkLimit } from "../../shape/faults.ts";
import { LOOSE_NUMBER, matches } from "../../shape/literals.ts";

const STAND_INS = new Map<ColumnType, ColumnType>([
  ["tinyint", "smallint"],
  ["utinyint", "smallint"],
  ["usmallint", "integer"],
  ["uinteger", "bigint"],
  ["ubigint", "decimal(20,0)"],
  ["timestamp_ns", "text"],
]);

/** `json` stays `json`: `jsonb` would respell its numbers, and a row read again would seem changed. */
const NAMES = new Map<ColumnType, string>([
  ["float", "real"],
  ["double", "double precision"],
  ["blob", "bytea"],
]);

export function storedType(type: ColumnType): ColumnType {
  const element = elementType(type);
  return element ? (parseType(`${storedType(element)}[]`) ?? type) : (STAND_INS.get(type) ?? type);
}

export function typeName(type: ColumnType): string {
  const element = elementType(type);
  return element ? `${typeName(element)}[]` : (NAMES.get(type) ?? type);
}

/** The most characters that a type holds; Infinity for unbounded text, and undefined for any other type. */
export function lengthOf(nativeType = ""): number | undefined {
  if (nativeType === "text" || nativeType === "character varying") return Infinity;
  const length = /^character(?: varying)?\((\d+)\)(\[\])?$/.exec(nativeType)?.[1];
  return length === undefined ? undefined : Number(length);
}

const scalarLimit: SinkLimit = ({ type, stored, typed }, value) => {
  const native = stored?.nativeType ?? "";
  const length = lengthOf(native) ?? Infinity;
  const willGrow =
    stored?.isFixed === false &&
    native.startsWith("character varying") &&
    (lengthOf(typed?.nativeType) ?? 0) > length;
  const digits = Number(/^(?:timestamp|time)\((\d)\)/.exec(native)?.[1] ?? 6);
  const limits: [applies: boolean, when: Sql, reason: string][] = [
    [
      type === "text",
      `contains(${value}, chr(0))`,
      "PostgreSQL's text cannot hold a NUL character",
    ],
    [
      type === "json",
      String.raw`contains(replace(${value}::text, '\\', ''), '\u0000')`,
      "PostgreSQL's JSON cannot hold a NUL character",
    ],
    [
      isInstant(type),
      `(isfinite(${value}) and ${value} < ${type} '4713-01-01 (BC)')`,
      "PostgreSQL has no date before 4713 BC",
    ],
    [
      length < Infinity && !willGrow,
      `length(${value}) > ${length}`,
      `the value is too long for ${native}`,
    ],
    [
      digits < 6,
      `microsecond(${value}) % ${10 ** (6 - digits)} <> 0`,
      `${native} would round the value`,
    ],
    [
      type === "text" && /^numeric(\[\])?$/.test(native),
      `not ${matches(value, `(?i) *(${LOOSE_NUMBER}|nan|[+-]?inf(inity)?) *`)}`,
      "the value is not a number",
    ],
    [
      Boolean(stored?.labels?.length),
      `${value} not in ${textList(stored?.labels ?? [])}`,
      `the value is not a label of ${native}`,
    ],
  ];
  return limits.flatMap(([applies, when, reason]) => (applies ? { when, reason } : []));
};

export const limit = forElementsToo(scalarLimit);

function scalarText(value: Sql, type: ColumnType): Sql {
  if (type === "blob") return String.raw`'\x' || hex(${value})`;
  if (!isInstant(type)) return value;
  // The session's zone is UTC, and this spares the calendar library.
  const time = type === "timestamptz" ? `make_timestamp(epoch_us(${value}))` : value;
  return String.raw`case when isinf(${value}) then ${value}::text when ${value} >= ${type} '0001-01-01' then ${time}::text
    else regexp_replace(${time}::text, ' \(BC\)(.*)', '\1 BC') end`;
}

/** The column as PostgreSQL reads it from CSV. */
export function asInput({ name, type }: Column): Sql {
  const value = quoteName(name);
  const element = elementType(type);
  if (!element) return scalarText(value, type);
  const quoted = String.raw`coalesce('"' || replace(replace((${scalarText("item", element)})::text, '\', '\\'), '"', '\"') || '"', 'NULL')`;
  return `'{' || case when ${value} is not null then coalesce(array_to_string(list_transform(${value}, lambda item: ${quoted}), ','), '') end || '}'`;
}
