import { BSON } from "mongodb";
import { RowprintError } from "../../model/errors.ts";

// The driver's own decoding reorders keys such as "2" and "1", and drops a repeated one.

export const TYPE = {
  double: 1,
  string: 2,
  object: 3,
  array: 4,
  binary: 5,
  undefined: 6,
  objectId: 7,
  boolean: 8,
  date: 9,
  null: 10,
  regex: 11,
  dbPointer: 12,
  code: 13,
  symbol: 14,
  codeWithScope: 15,
  int: 16,
  timestamp: 17,
  long: 18,
  decimal: 19,
  maxKey: 127,
  minKey: 255,
} as const;

/** A value as the server sent it. */
export interface Value {
  type: number;
  bytes: Buffer;
}

export function isNumber({ type }: Value): boolean {
  return type === TYPE.int || type === TYPE.long || type === TYPE.double || type === TYPE.decimal;
}

export function isSame(a: Value, b: Value | undefined): boolean {
  return a.type === b?.type && a.bytes.equals(b.bytes);
}

/** Where the value that starts at `at` ends. */
export function valueEnd(type: number, bytes: Buffer, at: number): number {
  switch (type) {
    case TYPE.undefined:
    case TYPE.null:
    case TYPE.minKey:
    case TYPE.maxKey:
      return at;
    case TYPE.boolean:
      return at + 1;
    case TYPE.int:
      return at + 4;
    case TYPE.double:
    case TYPE.date:
    case TYPE.timestamp:
    case TYPE.long:
      return at + 8;
    case TYPE.objectId:
      return at + 12;
    case TYPE.decimal:
      return at + 16;
    case TYPE.object:
    case TYPE.array:
    case TYPE.codeWithScope:
      return at + bytes.readInt32LE(at);
    case TYPE.string:
    case TYPE.code:
    case TYPE.symbol:
      return at + 4 + bytes.readInt32LE(at);
    case TYPE.binary:
      return at + 5 + bytes.readInt32LE(at);
    case TYPE.dbPointer:
      return at + 16 + bytes.readInt32LE(at);
    case TYPE.regex:
      return bytes.indexOf(0, bytes.indexOf(0, at) + 1) + 1;
    default:
      throw new RowprintError("bad_data", `A document holds the unknown BSON type ${type}`, {
        hint: "Check the collection with MongoDB's validate command.",
      });
  }
}

/** The members of a document, or the elements of an array, in order. */
export function membersOf(document: Buffer): [name: string, value: Value][] {
  const members: [string, Value][] = [];
  for (let at = 4; at < document.length - 1;) {
    const type = document.readUInt8(at);
    const start = document.indexOf(0, at + 1) + 1;
    const name = document.toString("utf8", at + 1, start - 1);
    at = valueEnd(type, document, start);
    members.push([name, { type, bytes: document.subarray(start, at) }]);
  }
  return members;
}

export function memberOf(document: Buffer | undefined, name: string): Value | undefined {
  return document && membersOf(document).find(([each]) => each === name)?.[1];
}

/** The text of a string, of code or of a symbol. */
export function textOf({ bytes }: Pick<Value, "bytes">): string {
  return bytes.toString("utf8", 4, 3 + bytes.readInt32LE(0));
}

/** The document with only this member. */
export function wrapped({ type, bytes }: Value, name = "v"): Buffer {
  const head = Buffer.from(`\0\0\0\0\0${name}\0`);
  const document = Buffer.concat([head.fill(type, 4, 5), bytes, Buffer.of(0)]);
  document.writeInt32LE(document.length);
  return document;
}

function decoded(value: Value): unknown {
  if (value.type !== TYPE.object && value.type !== TYPE.array)
    return BSON.deserialize(wrapped(value), {
      promoteValues: false,
      bsonRegExp: true,
      validation: { utf8: false },
    }).v;
  const members = membersOf(value.bytes).map(([name, each]) => [name, decoded(each)] as const);
  return value.type === TYPE.object ? new Map(members) : members.map(([, each]) => each);
}

/** What the driver would send as these very bytes; undefined if there is no such thing. */
export function sendable(value: Value): unknown {
  const v = decoded(value);
  return wrapped(value).equals(BSON.serialize({ v })) ? v : undefined;
}
