import type { Sql } from "../../../engine/sql.ts";
import { hashOfHex, hashOfLong } from "./murmur3.ts";
import { engineType, kindOf, parametersOf } from "./types.ts";
import { valueText } from "./values.ts";

const HOUR_MICROSECONDS = 3_600_000_000;

export function resultType(transform: string, source: string): string {
  if (transform === "day") return "date";
  return ["identity", "truncate", "void"].includes(kindOf(transform)) ? source : "int";
}

/** SQL's remainder is negative for a negative value. */
const roundedDown = (value: Sql, step: Sql) =>
  `(${value} - (${value} % ${step} + ${step}) % ${step})`;

function hashOf(value: Sql, type: string): Sql | undefined {
  switch (kindOf(type)) {
    case "int":
    case "long":
      return hashOfLong(`${value}::bigint`);
    case "date":
      return hashOfLong(`(${value} - date '1970-01-01')`);
    case "time":
    case "timestamp":
    case "timestamptz":
      return hashOfLong(`epoch_us(${value})`);
    case "string":
      return hashOfHex(`hex(${value})`);
    case "uuid":
    case "binary":
      return hashOfHex(valueText(value, type));
    case "decimal": {
      const bytes = `lpad(hex(${valueText(value, type)}::hugeint), 32, '0')`;
      // As few bytes as keep the sign.
      return hashOfHex(
        `case when ${value} < 0 then regexp_extract(${bytes}, '^(?:FF)*([89A-F].*)', 1)
         else regexp_extract(${bytes}, '^(?:00)*([0-7].*)', 1) end`,
      );
    }
    default:
      return undefined;
  }
}

function truncated(value: Sql, type: string, width: number): Sql | undefined {
  switch (kindOf(type)) {
    case "int":
    case "long":
      return `${roundedDown(`${value}::hugeint`, String(width))}::${engineType(type)}`;
    case "decimal":
      return roundedDown(`${valueText(value, type)}::hugeint`, String(width));
    case "string":
      return `left(${value}, ${width})`;
    case "binary":
      return `${value}[1:${width}]`;
    default:
      return undefined;
  }
}

function timeUnit(unit: string, value: Sql, type: string): Sql | undefined {
  if (!["timestamp", "timestamptz", ...(unit === "hour" ? [] : ["date"])].includes(type))
    return undefined;
  const utc = type === "timestamptz" ? `make_timestamp(epoch_us(${value}))` : value;
  if (unit === "year") return `year(${utc}) - 1970`;
  if (unit === "month") return `(year(${utc}) - 1970) * 12 + month(${utc}) - 1`;
  if (unit === "day") return `${utc}::date`;
  return `${roundedDown(`epoch_us(${value})`, `${HOUR_MICROSECONDS}::bigint`)} // ${HOUR_MICROSECONDS}`;
}

function transformed(transform: string, value: Sql, type: string): Sql | undefined {
  const [width = 1] = parametersOf(transform);
  switch (kindOf(transform)) {
    case "identity":
      return value;
    case "void":
      return `null::${engineType(type)}`;
    case "bucket": {
      const hash = hashOf(value, type);
      return hash && `(${hash} & 2147483647::ubigint) % ${width}::ubigint`;
    }
    case "truncate":
      return truncated(value, type, width);
    case "year":
    case "month":
    case "day":
    case "hour":
      return timeUnit(transform, value, type);
    default:
      return undefined;
  }
}

/** The `valueText` of a column's partition value. Undefined where the type has no such transform. */
export function partitionText(transform: string, column: Sql, type: string): Sql | undefined {
  const value = transformed(transform, column, type);
  return value && valueText(value, resultType(transform, type));
}
