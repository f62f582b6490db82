import { isUtf8 } from "node:buffer";
import { Decimal128 } from "mongodb";
import { RESERVED_PREFIX } from "../../model/technical.ts";
import { keyField, SOURCE_STAMPS, stampField } from "../batch.ts";
import { isNumber, TYPE, type Value, valueEnd } from "./bson.ts";
import { doubleText, extendedJson } from "./extended-json.ts";

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const UNDERSCORE = 0x5f;
const SUBTYPE = { generic: 0, uuid: 4 };
const DAY = 86_400_000;
/** The years 1 to 9999, in milliseconds. */
const DATES = { from: -62_135_596_800_000, to: 253_402_300_800_000 };
/** The most text that a byte of BSON becomes, with room to spare: `{"$undefined":true}` takes two. */
const GROWTH = 16;

/** A name without its case and punctuation. */
export const lettersOf = (name: string): string =>
  name
    .normalize("NFC")
    .toLowerCase()
    .replaceAll(/[^\p{L}\p{N}]/gu, "");

/** So that an `_id` of 7.0 does not make a column of integers one of doubles. */
const withoutNeedlessZeros = (number: string) => number.replace(/\.0+$|(?<=\.\d*[1-9])0+$/, "");

/** The same for ids that MongoDB takes for one. */
export function idText(id: Value | undefined): string | undefined {
  return (
    id &&
    extendedJson(id).replaceAll(/\{"\$number\w+":"([^"]+)"\}/g, (_, number: string) =>
      withoutNeedlessZeros(number),
    )
  );
}

/**
 * A document's own field must not pass for one in which the source speaks of a row. In capitals it
 * is refused, or excluded, as any reserved name is.
 */
function aliasOf(name: string): string | undefined {
  const isTaken = name.startsWith(keyField("")) || SOURCE_STAMPS.map(stampField).includes(name);
  return isTaken ? name.replace(RESERVED_PREFIX, RESERVED_PREFIX.toUpperCase()) : undefined;
}

const padded = (digits: number) =>
  Array.from({ length: 10 ** digits }, (_, value) => String(value).padStart(digits, "0"));
const [TWO_DIGITS, THREE_DIGITS] = [padded(2), padded(3)];

/** Spells BSON documents as the JSON that docs/mongodb.md describes, straight from their bytes. */
export class DocumentJson {
  /** Absent where the key is `_id`. */
  readonly #keyLetters: string[] | undefined;
  readonly #days = new Map<number, string>();
  #out = Buffer.allocUnsafe(2 ** 16);
  #end = 0;
  #isAscii = true;
  #escapesBytes = false;
  #keyFields = "";

  /** `key` is as the manifest writes it. Marking more fields than it means does no harm. */
  constructor(key: string[] = ["_id"]) {
    this.#keyLetters = key.every((name) => name === "_id") ? undefined : key.map(lettersOf);
  }

  of(document: Buffer): string {
    if (this.#out.length < document.length * GROWTH)
      this.#out = Buffer.allocUnsafe(document.length * GROWTH);
    this.#write(document, false);
    // Bytes that are no text become halves of surrogate pairs, for which the spool rejects the record.
    if (!this.#isAscii && !isUtf8(this.#out.subarray(0, this.#end))) this.#write(document, true);
    const members = this.#out.toString(this.#isAscii ? "latin1" : "utf8", 0, this.#end);
    return `{${members}${this.#keyFields}}`;
  }

  #write(document: Buffer, escapesBytes: boolean): void {
    this.#end = 0;
    this.#isAscii = true;
    this.#escapesBytes = escapesBytes;
    this.#keyFields = "";
    this.#members(document, 0, "root");
  }

  #members(bytes: Buffer, start: number, kind: "root" | "object" | "array"): void {
    for (let at = start + 4, type; (type = bytes[at]);) {
      if (at > start + 4) this.#out[this.#end++] = COMMA;
      const name = at + 1;
      for (at = name; bytes[at++];);
      if (kind !== "array") {
        const isSuspect =
          kind === "root" && bytes[name] === UNDERSCORE && bytes[name + 1] === UNDERSCORE;
        const alias = isSuspect && aliasOf(bytes.toString("utf8", name, at - 1));
        if (alias) this.#text(JSON.stringify(alias));
        else this.#string(bytes, name, at - 1);
        this.#out[this.#end++] = COLON;
      }
      const end = valueEnd(type, bytes, at);
      if (kind === "root" && (this.#keyLetters || bytes[name] === UNDERSCORE))
        this.#field(bytes.toString("utf8", name, at - 1), { type, bytes: bytes.subarray(at, end) });
      else this.#value(type, bytes, at, end);
      at = end;
    }
  }

  /** A top-level field that may be part of the key. */
  #field(name: string, value: Value): void {
    const start = this.#end;
    this.#value(value.type, value.bytes, 0, value.bytes.length);
    if (name === "_id" && isNumber(value)) {
      const number = this.#out.toString("latin1", start, this.#end);
      this.#end = start;
      this.#ascii(withoutNeedlessZeros(number));
    }
    const isKey = this.#keyLetters?.some((key) => key.startsWith(lettersOf(name)));
    if (isKey ?? name === "_id")
      this.#keyFields += `,${JSON.stringify(keyField(name))}:${JSON.stringify(extendedJson(value))}`;
  }

  #value(type: number, bytes: Buffer, at: number, end: number): void {
    switch (type) {
      case TYPE.string:
      case TYPE.symbol:
        return this.#string(bytes, at + 4, end - 1);
      case TYPE.int:
        return this.#ascii(String(bytes.readInt32LE(at)));
      case TYPE.long:
        return this.#ascii(String(bytes.readBigInt64LE(at)));
      case TYPE.double: {
        const value = bytes.readDoubleLE(at);
        return this.#ascii(Number.isFinite(value) ? doubleText(value) : `"${value}"`);
      }
      case TYPE.decimal: {
        const text = new Decimal128(bytes.subarray(at, end)).toString();
        return this.#ascii(/\d/.test(text) ? text : `"${text}"`);
      }
      case TYPE.objectId:
        return this.#ascii(`"${bytes.toString("hex", at, end)}"`);
      case TYPE.boolean:
        return this.#ascii(bytes[at] ? "true" : "false");
      case TYPE.null:
        return this.#ascii("null");
      case TYPE.object:
        this.#ascii("{");
        this.#members(bytes, at, "object");
        return this.#ascii("}");
      case TYPE.array:
        this.#ascii("[");
        this.#members(bytes, at, "array");
        return this.#ascii("]");
      case TYPE.date: {
        const time = bytes.readInt32LE(at + 4) * 2 ** 32 + bytes.readUInt32LE(at);
        if (time >= DATES.from && time < DATES.to) return this.#ascii(this.#instant(time));
        break;
      }
      case TYPE.binary:
        if (bytes[at + 4] === SUBTYPE.generic)
          return this.#text(`"${bytes.toString("base64", at + 5, end)}"`);
        if (bytes[at + 4] === SUBTYPE.uuid && end - at === 21) {
          const hex = bytes.toString("hex", at + 5, end);
          return this.#ascii(hex.replace(/(.{8})(.{4})(.{4})(.{4})(.+)/, '"$1-$2-$3-$4-$5"'));
        }
        break;
    }
    this.#text(extendedJson({ type, bytes: bytes.subarray(at, end) }));
  }

  /** Several times as fast as `toISOString` for each value. */
  #instant(time: number): string {
    const day = Math.floor(time / DAY);
    let date = this.#days.get(day);
    if (date === undefined) {
      if (this.#days.size > 50_000) this.#days.clear();
      this.#days.set(day, (date = new Date(time).toISOString().slice(0, 11)));
    }
    const rest = time - day * DAY;
    const part = (unit: number) => TWO_DIGITS[Math.floor(rest / unit) % 60];
    return `"${date}${part(3_600_000)}:${part(60_000)}:${part(1000)}.${THREE_DIGITS[rest % 1000]}Z"`;
  }

  #string(bytes: Buffer, from: number, to: number): void {
    const out = this.#out;
    let end = this.#end;
    out[end++] = QUOTE;
    for (let at = from; at < to; at++) {
      const byte = bytes[at] ?? 0;
      if (byte < 0x20 || byte === QUOTE || byte === BACKSLASH) {
        end += out.write(JSON.stringify(String.fromCharCode(byte)).slice(1, -1), end, "latin1");
      } else if (byte > 0x7f && this.#escapesBytes) {
        end += out.write(`\\udc${byte.toString(16)}`, end, "latin1");
      } else {
        if (byte > 0x7f) this.#isAscii = false;
        out[end++] = byte;
      }
    }
    out[end++] = QUOTE;
    this.#end = end;
  }

  /** For short texts, where a loop beats a call into Node. */
  #ascii(text: string): void {
    for (let at = 0; at < text.length; at++) this.#out[this.#end++] = text.charCodeAt(at);
  }

  #text(text: string): void {
    const written = this.#out.write(text, this.#end);
    if (written !== text.length) this.#isAscii = false;
    this.#end += written;
  }
}
