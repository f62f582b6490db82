import type { Document } from "mongodb";
import { z } from "zod";
import { isNumber, memberOf, sendable, TYPE, type Value, wrapped } from "./bson.ts";
import type { Collection } from "./catalog.ts";
import type { Connection } from "./connection.ts";
import { extendedJson } from "./extended-json.ts";

const CHUNK_BYTES = 16 << 20;
const SAMPLES_PER_CHUNK = 50;
/** Collections up to this size are counted off exactly. */
const LEAST_SAMPLES = 2000;
const MOST_SAMPLES = 500_000;
const RANGE_TYPES: number[] = [TYPE.string, TYPE.object, TYPE.binary, TYPE.objectId, TYPE.date];

/**
 * A comparison matches only values of its own kind, so a range holds one kind of `_id`. The chunk
 * `outside` has all that is in no range: the start of each kind, and the kinds that were not sampled.
 * Bounds are BSON, in base64.
 */
export const Chunk = z.union([
  z.strictObject({ from: z.string(), to: z.string().nullable() }),
  z.strictObject({ outside: z.array(z.string()) }),
]);
export type Chunk = z.infer<typeof Chunk>;

export const WHOLE: Chunk = { outside: [] };

/** The same for values that compare with each other. */
export const kindOf = (value: Value): number => (isNumber(value) ? TYPE.double : value.type);

function canBound(id: Value): boolean {
  if (isNumber(id)) return !extendedJson(id).includes("NaN");
  return RANGE_TYPES.includes(id.type) && sendable(id) !== undefined;
}

function boundOf(base64: string): unknown {
  const value = memberOf(Buffer.from(base64, "base64"), "v");
  return value && sendable(value);
}

export function chunkConditions(chunk: Chunk): Document[] {
  if ("outside" in chunk)
    return chunk.outside.map((from) => ({ _id: { $not: { $gte: boundOf(from) } } }));
  return [{ _id: { $gte: boundOf(chunk.from), ...(chunk.to && { $lt: boundOf(chunk.to) }) } }];
}

/** Chunks that hold every document once, whatever the boundaries, as long as they ascend. */
function chunksBetween(boundaries: Value[]): Chunk[] {
  const bounds = boundaries.map((id) => ({
    kind: kindOf(id),
    text: wrapped(id).toString("base64"),
  }));
  const firsts = bounds.filter(({ kind }, index) => kind !== bounds[index - 1]?.kind);
  const ranges = bounds.map(({ kind, text }, index) => {
    const next = bounds[index + 1];
    return { from: text, to: next?.kind === kind ? next.text : null };
  });
  return [{ outside: firsts.map(({ text }) => text) }, ...ranges];
}

async function defaultChunkRows(connection: Connection, { schema, name }: Collection) {
  const pipeline = [
    { $sample: { size: 100 } },
    { $group: { _id: null, size: { $avg: { $bsonSize: "$$ROOT" } } } },
  ];
  const [row] = await connection.documents(schema, { aggregate: name, pipeline, cursor: {} });
  const size = memberOf(row, "size");
  return size ? Math.ceil(CHUNK_BYTES / size.bytes.readDoubleLE()) : Infinity;
}

/** Counts off a sample of the ids, which the server sorts, since it alone knows their order. */
export async function sampleChunks(
  connection: Connection,
  collection: Collection,
  { rows, chunkRows }: { rows: number; chunkRows: number | undefined },
): Promise<Chunk[]> {
  const each = chunkRows ?? (await defaultChunkRows(connection, collection));
  if (rows <= each) return [WHOLE];
  const wanted = Math.max(LEAST_SAMPLES, Math.ceil(rows / each) * SAMPLES_PER_CHUNK);
  const size = Math.min(rows, wanted, MOST_SAMPLES);
  const sample = await connection.documents(collection.schema, {
    aggregate: collection.name,
    pipeline: [{ $sample: { size } }, { $project: { _id: 1 } }, { $sort: { _id: 1 } }],
    allowDiskUse: true,
    cursor: {},
  });
  const step = Math.max(1, Math.round((each * size) / rows));
  const picked = sample.filter((_, index) => index > 0 && index % step === 0);
  return chunksBetween(picked.flatMap((row) => memberOf(row, "_id") ?? []).filter(canBound));
}
