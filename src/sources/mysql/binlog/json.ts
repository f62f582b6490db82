// MySQL's binary JSON, straight to the text that SELECT gives. No value becomes an object or is rounded.
import { typeNameOf } from "../types.ts";
import { printDouble } from "../values.ts";
import { decodeUtf8 } from "./charsets.ts";
import { decimalFormat } from "./decimal.ts";
import { printPacked } from "./times.ts";

const TYPE = {
  smallObject: 0,
  largeObject: 1,
  smallArray: 2,
  largeArray: 3,
  literal: 4,
  int16: 5,
  uint16: 6,
  int32: 7,
  uint32: 8,
  int64: 9,
  uint64: 10,
  double: 11,
  string: 12,
  opaque: 15,
};
const LITERALS = ["null", "true", "false"];

export function printJson(bytes: Buffer): string {
  // It is empty where a lax session left a NOT NULL column without a value.
  return bytes.length === 0 ? "null" : printValue(bytes.readUInt8(0), bytes, 1);
}

const quoted = (bytes: Buffer) => JSON.stringify(decodeUtf8(bytes));

/** Bytes that follow their length, which comes seven bits at a time. */
function counted(bytes: Buffer, start: number): Buffer {
  let [length, at] = [0, start];
  do length += (bytes.readUInt8(at) & 0x7f) * 128 ** (at - start);
  while (bytes.readUInt8(at++) >= 0x80);
  return bytes.subarray(at, at + length);
}

function printValue(type: number, bytes: Buffer, at: number): string {
  switch (type) {
    case TYPE.smallObject:
    case TYPE.largeObject:
    case TYPE.smallArray:
    case TYPE.largeArray:
      return printContainer(type, bytes, at);
    case TYPE.literal:
      return LITERALS[bytes.readUInt8(at)] ?? unknown(type);
    case TYPE.int16:
    case TYPE.int32:
      return String(bytes.readIntLE(at, type === TYPE.int16 ? 2 : 4));
    case TYPE.uint16:
    case TYPE.uint32:
      return String(bytes.readUIntLE(at, type === TYPE.uint16 ? 2 : 4));
    case TYPE.int64:
      return String(bytes.readBigInt64LE(at));
    case TYPE.uint64:
      return String(bytes.readBigUInt64LE(at));
    case TYPE.double:
      return printDouble(bytes.readDoubleLE(at)).replace(/^-?\d+$/, "$&.0");
    case TYPE.string:
      return quoted(counted(bytes, at));
    case TYPE.opaque:
      return printOpaque(bytes.readUInt8(at), counted(bytes, at + 1));
    default:
      return unknown(type);
  }
}

function unknown(type: number): never {
  throw new RangeError(`a JSON value has the unknown type ${type}`);
}

function printContainer(type: number, bytes: Buffer, start: number): string {
  const isObject = type <= TYPE.largeObject;
  const width = type === TYPE.largeObject || type === TYPE.largeArray ? 4 : 2;
  const widestInline = width === 4 ? TYPE.uint32 : TYPE.uint16;
  const pointedAt = (entry: number) => start + bytes.readUIntLE(entry, width);
  const count = bytes.readUIntLE(start, width);
  const keys = start + 2 * width;
  const values = keys + (isObject ? count * (width + 2) : 0);

  const items = Array.from({ length: count }, (_, index) => {
    const entry = values + index * (width + 1);
    const own = bytes.readUInt8(entry);
    const isInline = own >= TYPE.literal && own <= widestInline;
    const value = printValue(own, bytes, isInline ? entry + 1 : pointedAt(entry + 1));
    if (!isObject) return value;
    const key = keys + index * (width + 2);
    const from = pointedAt(key);
    return `${quoted(bytes.subarray(from, from + bytes.readUInt16LE(key + width)))}: ${value}`;
  }).join(", ");
  return isObject ? `{${items}}` : `[${items}]`;
}

/** A value of one of SQL's own types. */
function printOpaque(code: number, bytes: Buffer): string {
  const type = typeNameOf(code, false);
  if (type === "decimal")
    return decimalFormat(bytes.readUInt8(0), bytes.readUInt8(1)).print(bytes.subarray(2));
  if (/^(date|time)/.test(type)) return `"${printPacked(type, bytes.readBigInt64LE(0))}"`;
  const lines = bytes.toString("base64").replaceAll(/.{76}(?=.)/g, "$&\n");
  return JSON.stringify(`base64:type${code}:${lines}`);
}
