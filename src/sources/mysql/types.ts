import { decimalType, type ScalarType } from "../../model/types.ts";
import { NUMERIC_ORDERING, type SourceColumn } from "../column.ts";

/** As much of a type as the catalog, a result's fields and the binary log all tell. */
export interface MysqlType {
  /** As the catalog has it, but `text`, `blob` and `geometry` each stand for their family. */
  name: string;
  isUnsigned: boolean;
  /** The digits of a decimal, or the bits of a BIT. */
  precision: number;
  scale: number;
}

export interface MysqlColumn {
  name: string;
  type: MysqlType;
}

/** The protocol's `enum_field_types`. Those from 17 to 19 are in the binary log only. */
const TYPE_NAMES: Record<number, string> = {
  1: "tinyint",
  2: "smallint",
  3: "int",
  4: "float",
  5: "double",
  6: "null",
  7: "timestamp",
  8: "bigint",
  9: "mediumint",
  10: "date",
  11: "time",
  12: "datetime",
  13: "year",
  15: "varchar",
  16: "bit",
  17: "timestamp",
  18: "datetime",
  19: "time",
  242: "vector",
  245: "json",
  246: "decimal",
  247: "enum",
  248: "set",
  249: "text",
  250: "text",
  251: "text",
  252: "text",
  253: "varchar",
  254: "char",
  255: "geometry",
};
const BINARY_NAMES: Record<string, string> = { char: "binary", varchar: "varbinary", text: "blob" };

export const BINARY_COLLATION = 63;

export function typeNameOf(code: number, isBinary: boolean): string {
  const name = TYPE_NAMES[code] ?? `type ${code}`;
  return (isBinary && BINARY_NAMES[name]) || name;
}

/** From the catalog's `DATA_TYPE`. */
export function familyOf(dataType: string): string {
  if (/point|linestring|polygon|^geom/.test(dataType)) return "geometry";
  return dataType.replace(/^(tiny|medium|long)(?=text|blob)/, "");
}

type Mapping = Omit<SourceColumn, "name" | "nativeType">;

const INTEGERS: Record<string, [signed: ScalarType, unsigned: ScalarType]> = {
  tinyint: ["tinyint", "utinyint"],
  smallint: ["smallint", "usmallint"],
  mediumint: ["integer", "uinteger"],
  int: ["integer", "uinteger"],
  bigint: ["bigint", "ubigint"],
};

const HEXADECIMAL: Mapping = { type: "blob", decode: "unhex($value)" };
const TEXT: Mapping = { type: "text" };

const OTHERS: Record<string, Mapping> = {
  float: { type: "float" },
  double: { type: "double" },
  year: { type: "smallint" },
  date: { type: "date" },
  datetime: { type: "timestamp" },
  timestamp: { type: "timestamptz", decode: "try_cast($value || '+00' as timestamptz)" },
  // It runs from -838 to 838 hours.
  time: { type: "interval" },
  json: { type: "json" },
  vector: { type: "float[]" },
  binary: HEXADECIMAL,
  varbinary: HEXADECIMAL,
  blob: HEXADECIMAL,
  geometry: HEXADECIMAL,
  char: TEXT,
  varchar: TEXT,
  text: TEXT,
  enum: TEXT,
  set: TEXT,
  null: TEXT,
};

/** The one mapping, for snapshots and for the log. */
export function mapColumn({ name, type }: MysqlColumn): SourceColumn {
  const { isUnsigned, precision, scale } = type;
  const integers = INTEGERS[type.name];
  if (integers) {
    const nativeType = isUnsigned ? `${type.name} unsigned` : type.name;
    return { name, nativeType, type: integers[isUnsigned ? 1 : 0] };
  }
  if (type.name === "bit") {
    return { name, nativeType: `bit(${precision})`, type: precision === 1 ? "boolean" : "ubigint" };
  }
  if (type.name === "decimal") {
    const nativeType = `decimal(${precision},${scale})`;
    const decimal = decimalType(precision, scale);
    if (decimal) return { name, nativeType, type: decimal };
    return { name, nativeType, ...TEXT, storedAsText: true, ordering: NUMERIC_ORDERING };
  }
  return { name, nativeType: type.name, ...(OTHERS[type.name] ?? { ...TEXT, storedAsText: true }) };
}
