import { randomBytes } from "node:crypto";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import avro from "avsc";
import { RowprintError } from "../../../model/errors.ts";

const MAGIC = Buffer.from("Obj\u0001");
const SYNC_BYTES = 16;

/** The library's own `long` is a `number`, and snapshot ids do not fit one. */
const LONG = avro.types.LongType["__with"]({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer(value: bigint) {
    const bytes = Buffer.allocUnsafe(8);
    bytes.writeBigInt64LE(value);
    return bytes;
  },
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === "bigint",
  compare: (a: bigint, b: bigint) => Number(a - b),
});

const Header = avro.Type.forSchema({
  type: "record",
  name: "Header",
  fields: [
    { name: "magic", type: { type: "fixed", name: "Magic", size: MAGIC.length } },
    { name: "meta", type: { type: "map", values: "string" } },
    { name: "sync", type: { type: "fixed", name: "Sync", size: SYNC_BYTES } },
  ],
});

const Block = avro.Type.forSchema({
  type: "record",
  name: "Block",
  fields: [
    { name: "count", type: "long" },
    { name: "data", type: "bytes" },
    { name: "sync", type: { type: "fixed", name: "Sync", size: SYNC_BYTES } },
  ],
});

const compiled = new Map<string, avro.Type>();

/** Engines differ on names, so in memory a field is named by its id: `f100`. */
function compile(schema: string): avro.Type {
  let type = compiled.get(schema);
  if (!type) {
    const byId = JSON.parse(schema, (_key, value: unknown) =>
      typeof value === "object" && value !== null && "field-id" in value
        ? { ...value, name: `f${String(value["field-id"])}` }
        : value,
    ) as avro.Schema;
    type = avro.Type.forSchema(byId, {
      // By name, or with a logical type.
      typeHook: (each) =>
        each === "long" || (each instanceof Object && "type" in each && each.type === "long")
          ? LONG
          : undefined,
      wrapUnions: false,
    });
    compiled.set(schema, type);
  }
  return type;
}

/** An Avro container. The library's own writer has no place for Iceberg's `meta`. */
export function writeAvro(schema: object, meta: Record<string, string>, records: object[]): Buffer {
  const text = JSON.stringify(schema);
  const type = compile(text);
  const sync = randomBytes(SYNC_BYTES);
  const header = Header.toBuffer({
    magic: MAGIC,
    meta: { ...meta, "avro.schema": text, "avro.codec": "deflate" },
    sync,
  });
  if (records.length === 0) return header;
  const data = deflateRawSync(Buffer.concat(records.map((record) => type.toBuffer(record))));
  return Buffer.concat([header, Block.toBuffer({ count: records.length, data, sync })]);
}

function decode(type: avro.Type, bytes: Buffer, from: number): { value: unknown; offset: number } {
  const decoded = type.decode(bytes, from);
  if (decoded.offset < 0) throw new Error("it is cut off");
  return decoded;
}

export function readAvro(bytes: Buffer): unknown[] {
  if (!bytes.subarray(0, MAGIC.length).equals(MAGIC)) throw new Error("it is not Avro");
  const header = decode(Header, bytes, 0);
  const { meta } = header.value as { meta: Record<string, string> };
  const codec = meta["avro.codec"] ?? "null";
  if (codec !== "null" && codec !== "deflate")
    throw new RowprintError(
      "sink",
      `An Iceberg table's manifests are compressed with ${codec}, and rowprint reads only gzip`,
      {
        hint: "Set the table's property write.avro.compression-codec to gzip, and rewrite its manifests with the engine that wrote them.",
      },
    );
  const type = compile(meta["avro.schema"] ?? "");
  const records: unknown[] = [];
  for (let at = header.offset; at < bytes.length;) {
    const block = decode(Block, bytes, at);
    const { count, data } = block.value as { count: number; data: Buffer };
    const plain = codec === "deflate" ? inflateRawSync(data) : data;
    for (let index = 0, offset = 0; index < count; index++) {
      const record = decode(type, plain, offset);
      records.push(record.value);
      offset = record.offset;
    }
    at = block.offset;
  }
  return records;
}

export const required = (id: number, name: string, type: unknown) => ({
  name,
  type,
  "field-id": id,
});

export const optional = (id: number, name: string, type: unknown) => ({
  ...required(id, name, ["null", type]),
  default: null,
});

export const struct = (name: string, fields: object[]) => ({ type: "record", name, fields });

export const list = (elementId: number, items: unknown) => ({
  type: "array",
  items,
  "element-id": elementId,
});
