const SCALAR_TYPES = [
  "boolean",
  "tinyint",
  "smallint",
  "integer",
  "bigint",
  "utinyint",
  "usmallint",
  "uinteger",
  "ubigint",
  "float",
  "double",
  "date",
  "time",
  "timetz",
  "timestamp",
  "timestamp_ns",
  "timestamptz",
  "interval",
  "uuid",
  "text",
  "json",
  "blob",
] as const;

export type ScalarType = (typeof SCALAR_TYPES)[number] | `decimal(${number},${number})`;

/** rowprint's own types. Each spelling is also valid DuckDB SQL. */
export type ColumnType = ScalarType | `${ScalarType}[]`;

export interface Column {
  name: string;
  type: ColumnType;
}

export const MAX_DECIMAL_DIGITS = 38;

const SYNONYMS = new Map<string, ScalarType>([
  ["bool", "boolean"],
  ["int2", "smallint"],
  ["int", "integer"],
  ["int4", "integer"],
  ["int8", "bigint"],
  ["real", "float"],
  ["float4", "float"],
  ["float8", "double"],
  ["double precision", "double"],
  ["time with time zone", "timetz"],
  ["time without time zone", "time"],
  ["datetime", "timestamp"],
  ["timestamp without time zone", "timestamp"],
  ["timestamp with time zone", "timestamptz"],
  ["varchar", "text"],
  ["string", "text"],
  ["jsonb", "json"],
  ["bytea", "blob"],
  ["binary", "blob"],
]);

function parseScalar(spelling: string): ScalarType | undefined {
  const decimal = /^(?:decimal|numeric) ?\( ?(\d+) ?(?:, ?(\d+) ?)?\)$/.exec(spelling);
  if (decimal) return decimalType(Number(decimal[1]), Number(decimal[2] ?? 0));
  return SCALAR_TYPES.find((type) => type === spelling) ?? SYNONYMS.get(spelling);
}

/** Reads a type as SQL spells it; undefined if rowprint has no such type. */
export function parseType(text: string): ColumnType | undefined {
  const spelling = text.trim().toLowerCase().replaceAll(/\s+/g, " ");
  if (!spelling.endsWith("[]")) return parseScalar(spelling);
  const element = parseScalar(spelling.slice(0, -2).trim());
  return element && `${element}[]`;
}

/** The names that `parseType` takes, for messages. */
export const TYPE_NAMES: readonly string[] = [...SCALAR_TYPES, "decimal(P,S)"];

/** Undefined where no decimal has that many digits. */
export function decimalType(precision: number, scale: number): ScalarType | undefined {
  const fits =
    precision >= 1 && precision <= MAX_DECIMAL_DIGITS && scale >= 0 && scale <= precision;
  return fits ? `decimal(${precision},${scale})` : undefined;
}

/** The type of a list's elements; undefined for a scalar. */
export function elementType(type: ColumnType): ScalarType | undefined {
  return type.endsWith("[]") ? parseScalar(type.slice(0, -2)) : undefined;
}

const INTEGER_DIGITS = new Map<ColumnType, number>([
  ["tinyint", 3],
  ["utinyint", 3],
  ["smallint", 5],
  ["usmallint", 5],
  ["integer", 10],
  ["uinteger", 10],
  ["bigint", 19],
  ["ubigint", 20],
]);

export function isInteger(type: ColumnType): boolean {
  return INTEGER_DIGITS.has(type);
}

/** Digits on each side of the point, for integers and decimals. */
export function digitsOf(type: ColumnType): { whole: number; scale: number } | undefined {
  const whole = INTEGER_DIGITS.get(type);
  if (whole) return { whole, scale: 0 };
  const [, precision, scale] = /^decimal\((\d+),(\d+)\)$/.exec(type) ?? [];
  return precision ? { whole: Number(precision) - Number(scale), scale: Number(scale) } : undefined;
}

export function isFloating(type: ColumnType): boolean {
  return type === "float" || type === "double";
}

export function isNumeric(type: ColumnType): boolean {
  return isFloating(type) || digitsOf(type) !== undefined;
}

export function isInstant(type: ColumnType): boolean {
  return ["date", "timestamp", "timestamp_ns", "timestamptz"].includes(type);
}
