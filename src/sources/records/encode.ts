import { types } from "node:util";

const MAX_DEPTH = 500;

/** The message is the reason why the record is rejected. */
export class Unencodable extends Error {}

function isPlain(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  // Not compared with `Object.prototype`, of which each realm has its own.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function hasToJson(value: object): value is { toJSON(): unknown } {
  return "toJSON" in value && typeof value.toJSON === "function";
}

/** A program's record as JSON. Throws `Unencodable` where JSON would alter or drop a value. */
export function encodeRecord(record: unknown): string {
  const path: (string | number)[] = [];
  const ancestors: object[] = [];

  function refuse(what: string, at = path): never {
    const subject = at.length > 0 ? `its field ${at.join(".")}` : "it";
    throw new Unencodable(`${subject} ${what}`);
  }

  function encode(value: unknown): string {
    if (value === null) return "null";
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "boolean" || typeof value === "bigint") return String(value);
    if (typeof value === "number") {
      if (!Number.isFinite(value)) refuse("is not a finite number");
      return Object.is(value, -0) ? "-0.0" : String(value);
    }
    if (value === undefined) refuse("is undefined");
    if (typeof value !== "object") refuse(`is a ${typeof value}, which JSON cannot hold`);
    if (ancestors.includes(value)) refuse("refers to an object that contains it");
    if (ancestors.length >= MAX_DEPTH) refuse(`is over ${MAX_DEPTH} levels deep`, path.slice(0, 1));
    ancestors.push(value);
    const json = encodeObject(value);
    ancestors.pop();
    return json;
  }

  function encodeAt(key: string | number, value: unknown): string {
    path.push(key);
    const json = encode(value);
    path.pop();
    return json;
  }

  function encodeObject(value: object): string {
    if (Array.isArray(value)) {
      return `[${Array.from(value, (item, index) => encodeAt(index, item ?? null)).join(",")}]`;
    }
    if (types.isDate(value)) {
      return Number.isNaN(value.getTime())
        ? refuse("is an invalid Date")
        : `"${value.toISOString()}"`;
    }
    if (ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value)) {
      refuse("holds bytes; pass them as text, such as base64");
    }
    if (hasToJson(value)) return encode(value.toJSON());
    if (!isPlain(value)) {
      refuse(`is an instance of ${value.constructor.name}; pass a plain object or an array`);
    }
    let members = "";
    for (const [key, member] of Object.entries(value)) {
      if (member === undefined) continue;
      members += `${members && ","}${JSON.stringify(key)}:${encodeAt(key, member)}`;
    }
    return `{${members}}`;
  }

  return encode(record);
}
