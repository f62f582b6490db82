import type { Sql } from "../../../engine/sql.ts";
import { kindOf } from "./types.ts";

/**
 * A bound or a partition's value. Integers, dates, times and unscaled decimals are `bigint`, only
 * floats are `number`, and text is its UTF-8 bytes, which is how Iceberg orders it.
 */
export type Value = boolean | bigint | number | Buffer;

const BYTE_KINDS = ["string", "uuid", "binary", "fixed"];

/** SQL for the text from which `parseValue` gets a value of this primitive type. */
export function valueText(value: Sql, type: string): Sql {
  switch (kindOf(type)) {
    case "float":
      return `(${value})::double::text`;
    case "decimal":
      return `replace((${value})::text, '.', '')`;
    case "date":
      return `((${value}) - date '1970-01-01')::text`;
    case "time":
    case "timestamp":
    case "timestamptz":
      return `epoch_us(${value})::text`;
    case "uuid":
      return `replace((${value})::text, '-', '')`;
    case "binary":
    case "fixed":
      return `hex(${value})`;
    default:
      return `(${value})::text`;
  }
}

export function parseValue(text: string, type: string): Value {
  if (type === "boolean") return text === "true";
  if (type === "float" || type === "double") return Number(text.replace("inf", "Infinity"));
  if (type === "string") return Buffer.from(text);
  return BYTE_KINDS.includes(kindOf(type)) ? Buffer.from(text, "hex") : BigInt(text);
}

/** Two's complement, most significant byte first; by default in as few bytes as hold it. */
export function bigEndian(value: bigint, bytes?: number): Buffer {
  const bits = (value < 0n ? ~value : value).toString(2).length;
  const size = bytes ?? Math.floor(bits / 8) + 1;
  const digits = BigInt.asUintN(size * 8, value).toString(16);
  return Buffer.from(digits.padStart(size * 2, "0"), "hex");
}

export function fromBigEndian(bytes: Buffer): bigint {
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString("hex")}`));
}

/** The spec's binary single-value serialization. */
export function toBytes(value: Value, type: string): Buffer {
  if (Buffer.isBuffer(value)) return value;
  if (typeof value === "boolean") return Buffer.of(Number(value));
  const size = ["int", "date", "float"].includes(type) ? 4 : 8;
  if (typeof value === "bigint") {
    if (kindOf(type) === "decimal") return bigEndian(value);
    return Buffer.from(bigEndian(value, size).toReversed());
  }
  const bytes = Buffer.alloc(size);
  if (size === 4) bytes.writeFloatLE(value);
  else bytes.writeDoubleLE(value);
  return bytes;
}

/** Whether every engine orders the type's bounds alike. They differ on UUIDs, and on NaN. */
export function hasReliableBounds(type: string): boolean {
  return !["boolean", "float", "double", "uuid"].includes(type);
}

/** For a type with reliable bounds. A `long` that was once an `int` may have four bytes. */
export function fromBytes(bytes: Buffer, type: string): Value {
  if (BYTE_KINDS.includes(kindOf(type))) return bytes;
  if (kindOf(type) === "decimal") return fromBigEndian(bytes);
  return bytes.length === 4 ? BigInt(bytes.readInt32LE()) : bytes.readBigInt64LE();
}

export function compareValues(a: Value, b: Value): number {
  if (Buffer.isBuffer(a) && Buffer.isBuffer(b)) return Buffer.compare(a, b);
  return a < b ? -1 : Number(a > b);
}

/** The lowest and highest of values of one type, none of them NaN. */
export function rangeOf(values: Value[]): [lower: Value, upper: Value] | undefined {
  const sorted = values.toSorted(compareValues);
  const [lower, upper] = [sorted[0], sorted.at(-1)];
  if (lower === undefined || upper === undefined) return undefined;
  // Iceberg puts -0 before 0, and DuckDB takes them for one value.
  return [lower === 0 ? -0 : lower, upper === 0 ? 0 : upper];
}
