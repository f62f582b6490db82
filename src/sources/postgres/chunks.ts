import { z } from "zod";
import { sha256 } from "../../model/ids.ts";
import type { Json } from "../../model/json.ts";
import type { Connection } from "./connection.ts";
import { MAX_BATCH_BYTES } from "../copy-spool.ts";
import { allOf, identifier, literal } from "./sql-text.ts";
import type { Table } from "./storage.ts";

const CHUNKS_PER_TABLE = 16;
const MIN_CHUNK_BYTES = 12 << 20;
/** How much longer a row is as text than the planner's width for it. */
const TEXT_GROWTH = 1.4;
/** Enough that chunks differ by about a tenth. Smaller tables are counted off exactly. */
const SAMPLE = { pagesPerChunk: 100, rowsPerChunk: 200, leastPages: 1000 };
const TID_RANGE_SCANS_SINCE = 140_000;

/** Types whose text reads back as the same value, and whose operators need no search path. */
const RANGE_TYPES = new Set(
  "int2 int4 int8 numeric oid bool text varchar bpchar name uuid bytea date time timestamp timestamptz inet macaddr".split(
    " ",
  ),
);

/** The rows from `from` up to, but without, `to`. Null leaves that end open. */
export const Chunk = z.strictObject({
  /** Identifies what the bounds refer to. */
  layout: z.string(),
  from: z.array(z.string()).nullable(),
  to: z.array(z.string()).nullable(),
});
export type Chunk = z.infer<typeof Chunk>;

/** What a read is split by. */
export interface Layout {
  id: string;
  /** Quoted columns that are never NULL; none if the read cannot be split. */
  key: string[];
}

export const UNSPLIT: Layout = { id: "whole", key: [] };

/** By the primary key, else by the rows' places on disk. */
export function layoutOf(table: Table, version: number): Layout {
  const key = table.primaryKey.flatMap((name) => table.columns.filter((c) => c.name === name));
  const named = (parts: unknown) => sha256(JSON.stringify(parts)).slice(0, 16);
  if (key.length > 0 && key.every(({ type }) => RANGE_TYPES.has(type.builtIn ?? ""))) {
    return {
      id: named([table.members[0]?.oid, key]),
      key: key.map(({ name }) => identifier(name)),
    };
  }
  if (version < TID_RANGE_SCANS_SINCE) return UNSPLIT;
  return { id: named(table.members.map((each) => [each.oid, each.fileNumber])), key: ["ctid"] };
}

export function chunkCondition({ key }: Layout, { from, to }: Chunk): string {
  const compare = (operator: string, bound: string[] | null) =>
    bound ? `(${key.join(", ")}) ${operator} (${bound.map(literal).join(", ")})` : undefined;
  return allOf([compare(">=", from), compare("<", to)]);
}

/** Chunks that hold every row once, whatever the boundaries, as long as they ascend. */
export function chunksBetween({ id }: Layout, boundaries: string[][]): Chunk[] {
  return [null, ...boundaries].map((from, i) => ({ layout: id, from, to: boundaries[i] ?? null }));
}

/** An earlier attempt's chunks, if they are a whole split of this same layout. */
export function reusableChunks(layout: Layout, earlier: Json[] | undefined): Chunk[] | undefined {
  const chunks = z.array(Chunk).safeParse(earlier).data;
  const rebuilt = chunksBetween(layout, chunks?.flatMap(({ from }) => (from ? [from] : [])) ?? []);
  return JSON.stringify(chunks) === JSON.stringify(rebuilt) ? rebuilt : undefined;
}

export interface Estimate {
  rows: number;
  /** Bytes in a row, without values stored out of line. */
  width: number;
}

export async function estimate(connection: Connection, query: string): Promise<Estimate> {
  type Explained = { "QUERY PLAN": [{ Plan: { "Plan Rows": number; "Plan Width": number } }] };
  const explained = await connection.row<Explained>(`explain (format json) ${query}`);
  const [{ Plan }] = explained["QUERY PLAN"];
  return { rows: Plan["Plan Rows"], width: Plan["Plan Width"] };
}

async function defaultChunkRows(connection: Connection, table: Table, read: Estimate) {
  const whole = await estimate(connection, `select from ${table.sql}`);
  const toastBytes = table.members.reduce((sum, each) => sum + each.toastBytes, 0);
  const rowBytes = Math.max(1, read.width * TEXT_GROWTH + toastBytes / Math.max(1, whole.rows));
  const share = (read.rows * rowBytes) / CHUNKS_PER_TABLE;
  return Math.ceil(Math.min(Math.max(share, MIN_CHUNK_BYTES), MAX_BATCH_BYTES) / rowBytes);
}

/** Counts off a sample of the rows in key order, so wrong statistics cost only precision. */
export async function sampleBoundaries(
  connection: Connection,
  read: { table: Table; layout: Layout; where: string; size: Estimate; chunkRows?: number },
): Promise<string[][]> {
  const { table, layout, where, size } = read;
  if (layout.key.length === 0) return [];
  const chunkRows = read.chunkRows ?? (await defaultChunkRows(connection, table, size));
  if (read.chunkRows === undefined && size.rows <= chunkRows) return [];

  const pages = table.members.reduce((sum, each) => sum + each.pages, 0);
  const wantedPages = Math.max(SAMPLE.leastPages, (SAMPLE.pagesPerChunk * size.rows) / chunkRows);
  const fraction = Math.min(1, Math.max(wantedPages / pages, SAMPLE.rowsPerChunk / chunkRows));
  const sample = fraction < 1 ? `tablesample system (${fraction * 100})` : "";
  const aliases = layout.key.map((_, index) => `key${index}`);
  const key = layout.key.join(", ");
  // Partitions share ctids, so a boundary could come up twice.
  const rows = await connection.rows<{ boundary: string[] }>(`
    select distinct on (${aliases.join(", ")})
      array[${aliases.map((alias) => `${alias}::text`).join(", ")}] as boundary
    from (select row_number() over (order by ${key}) - 1, ${key} from ${table.sql} ${sample} where ${where})
      as sample(before, ${aliases.join(", ")})
    where before > 0 and before % ${Math.round(chunkRows * fraction)} = 0
    order by ${aliases.join(", ")}`);
  return rows.map(({ boundary }) => boundary);
}
