import { Decimal128 } from "mongodb";
import { membersOf, textOf, TYPE, type Value, valueEnd } from "./bson.ts";

// Row ids hash this text, so it must never change.

const OLD_BINARY = 2;

/** The fewest digits that give the double back, and never those of an integer. */
export function doubleText(value: number): string {
  if (Object.is(value, -0)) return "-0.0";
  return Number.isInteger(value) && Math.abs(value) < 1e21 ? `${value}.0` : String(value);
}

const wrap = (name: string, text: string) => `{"$${name}":${JSON.stringify(text)}}`;

function binary(bytes: Buffer): string {
  // The old subtype repeats the length.
  const base64 = bytes.toString("base64", bytes[4] === OLD_BINARY ? 9 : 5);
  return `{"$binary":{"base64":"${base64}","subType":"${bytes.toString("hex", 4, 5)}"}}`;
}

function object(bytes: Buffer): string {
  const members = membersOf(bytes).map(
    ([name, value]) => `${JSON.stringify(name)}:${extendedJson(value)}`,
  );
  return `{${members.join(",")}}`;
}

/** Compact canonical Extended JSON. A document's keys keep their order, which MongoDB compares. */
export function extendedJson(value: Value): string {
  const { type, bytes } = value;
  switch (type) {
    case TYPE.objectId:
      return `{"$oid":"${bytes.toString("hex")}"}`;
    case TYPE.string:
      return JSON.stringify(textOf(value));
    case TYPE.int:
      return `{"$numberInt":"${bytes.readInt32LE()}"}`;
    case TYPE.long:
      return `{"$numberLong":"${bytes.readBigInt64LE()}"}`;
    case TYPE.double:
      return wrap("numberDouble", doubleText(bytes.readDoubleLE()));
    case TYPE.decimal:
      return wrap("numberDecimal", new Decimal128(bytes).toString());
    case TYPE.date:
      return `{"$date":{"$numberLong":"${bytes.readBigInt64LE()}"}}`;
    case TYPE.binary:
      return binary(bytes);
    case TYPE.object:
      return object(bytes);
    case TYPE.array:
      return `[${membersOf(bytes)
        .map(([, each]) => extendedJson(each))
        .join(",")}]`;
    case TYPE.boolean:
      return String(bytes[0] !== 0);
    case TYPE.timestamp:
      return `{"$timestamp":{"t":${bytes.readUInt32LE(4)},"i":${bytes.readUInt32LE(0)}}}`;
    case TYPE.regex: {
      const [pattern, options] = bytes.toString().split("\0");
      return `{"$regularExpression":${JSON.stringify({ pattern, options })}}`;
    }
    case TYPE.code:
      return wrap("code", textOf(value));
    case TYPE.symbol:
      return wrap("symbol", textOf(value));
    case TYPE.codeWithScope: {
      const code = JSON.stringify(textOf({ bytes: bytes.subarray(4) }));
      return `{"$code":${code},"$scope":${object(bytes.subarray(valueEnd(TYPE.string, bytes, 4)))}}`;
    }
    case TYPE.dbPointer: {
      const id = extendedJson({ type: TYPE.objectId, bytes: bytes.subarray(-12) });
      return `{"$dbPointer":{"$ref":${JSON.stringify(textOf(value))},"$id":${id}}}`;
    }
    case TYPE.minKey:
      return `{"$minKey":1}`;
    case TYPE.maxKey:
      return `{"$maxKey":1}`;
    case TYPE.undefined:
      return `{"$undefined":true}`;
    default:
      return "null";
  }
}
