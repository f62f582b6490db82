import { decimalType, type ScalarType } from "../../model/types.ts";
import { NUMERIC_ORDERING, type SourceColumn } from "../column.ts";
import * as decode from "./decode.ts";

/** A PostgreSQL type, with domains looked through. */
export interface PgType {
  /** Its name in `pg_catalog`; absent for a user's or an extension's type. */
  builtIn?: string;
  modifier: number;
  /** Text, or an enum. */
  isString: boolean;
  /** Of an enum. */
  labels: string[];
  /** What separates values of this type in an array. */
  delimiter: string;
  /** Present for an array. */
  element?: PgType;
  /** The built-in types anywhere inside it, itself included. */
  madeOf: string[];
  /** Changes whenever DDL changes the text of stored values, as renaming an enum's label does. */
  definition: string;
}

export interface PgColumn {
  name: string;
  nativeType: string;
  type: PgType;
}

type Mapping = Pick<SourceColumn, "decode" | "ordering" | "storedAsText"> & { type: ScalarType };

const AS_TEXT: Mapping = { type: "text", storedAsText: true };

const BUILT_IN = new Map<string | undefined, Mapping>([
  ["bool", { type: "boolean" }],
  ["int2", { type: "smallint" }],
  ["int4", { type: "integer" }],
  ["int8", { type: "bigint" }],
  ["oid", { type: "bigint" }],
  ["xid", { type: "bigint" }],
  ["cid", { type: "bigint" }],
  ["xid8", { type: "decimal(20,0)" }],
  ["float4", { type: "float" }],
  ["float8", { type: "double" }],
  ["date", { type: "date", decode: decode.instant("date") }],
  ["timestamp", { type: "timestamp", decode: decode.instant("timestamp") }],
  ["timestamptz", { type: "timestamptz", decode: decode.instant("timestamptz") }],
  ["time", { type: "time" }],
  ["timetz", { type: "timetz" }],
  ["interval", { type: "interval", decode: decode.INTERVAL }],
  ["uuid", { type: "uuid" }],
  ["json", { type: "json" }],
  ["jsonb", { type: "json" }],
  ["bytea", { type: "blob", decode: decode.BYTEA }],
  ["char", { type: "text" }],
  ["xml", { type: "text" }],
]);

/** The modifier packs the precision above an 11-bit signed scale, after a 4-byte header. */
function decimalFor(modifier: number): ScalarType | undefined {
  if (modifier < 0) return undefined;
  const precision = (modifier - 4) >> 16;
  const scale = (((modifier - 4) & 0x7ff) ^ 0x400) - 0x400;
  return scale < 0
    ? decimalType(precision - scale, 0)
    : decimalType(Math.max(precision, scale), scale);
}

function mapScalar({ builtIn, modifier, isString }: PgType, moneyScale: number): Mapping {
  if (builtIn === "numeric") {
    const type = decimalFor(modifier);
    return type ? { type } : { ...AS_TEXT, ordering: NUMERIC_ORDERING };
  }
  if (builtIn === "money") {
    const type = `decimal(19,${moneyScale})` as const;
    return { type, decode: decode.money(moneyScale, type) };
  }
  return BUILT_IN.get(builtIn) ?? (isString ? { type: "text" } : AS_TEXT);
}

/** Whether the type becomes a list, as long as its values have one dimension that starts at 1. */
export function isListLike({ element }: PgType): boolean {
  return element !== undefined && element.element === undefined;
}

/** How to load a column from PostgreSQL's text output, under the settings in `session.ts`. */
export function mapColumn(
  { name, nativeType, type }: PgColumn,
  options: { moneyScale: number; arrayAsText?: boolean },
): SourceColumn {
  if (!type.element) return { name, nativeType, ...mapScalar(type, options.moneyScale) };
  if (options.arrayAsText || !isListLike(type)) return { name, nativeType, ...AS_TEXT };
  const element = mapScalar(type.element, options.moneyScale);
  return {
    name,
    nativeType,
    type: `${element.type}[]`,
    decode: decode.list(element.type, element.decode, type.element.delimiter),
    ...(element.storedAsText && { storedAsText: true }),
  };
}
