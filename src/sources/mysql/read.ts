import { availableParallelism } from "node:os";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { SourceSpec } from "../../manifest/pipeline.ts";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import type { CopyBatch } from "../batch.ts";
import { spool } from "../copy-spool.ts";
import type { Read, ReadRequest } from "../source.ts";
import { describeQuery, describeTable, type TableColumn, type TableShape } from "./catalog.ts";
import { splitTable } from "./chunks.ts";
import { Connection } from "./connection.ts";
import { copyRows, type Printer } from "./copy-rows.ts";
import { atLeast } from "./cursor.ts";
import type { Access } from "./login.ts";
import { SharedSnapshot } from "./snapshot.ts";
import { allOf, embeddable, identifier, quotingOf, tableSql } from "./sql-text.ts";
import { mapColumn } from "./types.ts";
import { bytePrinter, hasDate, nullIfZeroDate } from "./values.ts";

const MOST_LANES = 8;

export type MysqlSpec = SourceSpec & { chunkRows?: number; nullsZeroDates: boolean };

export interface ReadOrder {
  access: Access;
  spec: MysqlSpec;
  /** Absent for the spec's query. */
  table: TableName | undefined;
  request: ReadRequest;
  /** For the log's sake: runs while the table is as the read sees it, and nobody can write to it. */
  whileLocked?: () => Promise<void>;
}

/**
 * Spelt as the log is decoded. Left alone, a FLOAT would have only six digits, ZEROFILL would pad,
 * and an expression over a BIT would give bytes or digits, whatever type it claims.
 */
function printed({ name, type }: TableColumn): string {
  const column = identifier(name);
  if (type.name === "float" || type.name === "double") return `${column} * 1e0`;
  return type.name === "year" || type.name === "bit" || type.isUnsigned ? `${column} + 0` : column;
}

function printerOf({ type }: TableColumn, { nullsZeroDates }: MysqlSpec): Printer | undefined {
  if (nullsZeroDates && hasDate(type)) return (bytes) => nullIfZeroDate(bytes.toString());
  return bytePrinter(type);
}

export async function planRead(order: ReadOrder): Promise<Read> {
  const place = order.table ? formatTable(order.table) : "the query";
  const connection = await Connection.open(order.access, `read ${place}`);
  const snapshot = new SharedSnapshot(order.access, connection);
  try {
    return await plan(order, place, connection, snapshot);
  } catch (error) {
    await snapshot[Symbol.asyncDispose]();
    throw error;
  }
}

async function plan(
  { spec, table, request, whileLocked }: ReadOrder,
  place: string,
  connection: Connection,
  snapshot: SharedSnapshot,
): Promise<Read> {
  const quoting = quotingOf((await connection.row("select @@sql_mode")).join());
  const query = table ? "" : embeddable(spec.query ?? "", "query", quoting);
  const from = table ? tableSql(table) : `(${query}) as query`;
  const describe = async (): Promise<TableShape> =>
    table
      ? describeTable(connection, table)
      : {
          columns: await describeQuery(connection, query),
          primaryKey: [],
          engine: "",
          estimatedRows: 0,
        };
  const shape = await describe();

  function columnNamed(name: string): TableColumn {
    const column = shape.columns.find((each) => each.name === name);
    if (column) return column;
    throw new RowprintError("source", `There is no column "${name}" in ${place}`, {
      hint: "If it was dropped or renamed just now, run the load again.",
    });
  }
  const columns = request.columns?.map(columnNamed) ?? shape.columns;
  const reaches = (name: string, value: string) => atLeast(columnNamed(name), value, place);
  const { cursor, range } = request;
  const where = allOf([
    spec.filter && embeddable(spec.filter, "filter", quoting),
    // IS NULL would also match a zero date.
    cursor && `${reaches(cursor.column, cursor.from)} or ${identifier(cursor.column)} <=> null`,
    range && `${reaches(range.column, range.from)} and not (${reaches(range.column, range.to)})`,
  ]);

  const { chunkRows, maxThreads = Math.min(availableParallelism(), MOST_LANES) } = spec;
  const parts = table ? await splitTable(connection, { table, shape, where, chunkRows }) : ["true"];
  const lanes = Math.min(parts.length, maxThreads);
  if (table && whileLocked) await snapshot.beginLocked(table, lanes, whileLocked);
  else if (table && lanes > 1) await snapshot.beginParallel(table, lanes);
  else await snapshot.beginAlone(from);
  if (!isDeepStrictEqual((await describe()).columns, shape.columns)) {
    throw new RowprintError("connection", `Cannot read ${place}: its columns changed just now`, {
      hint: "Run the load again.",
    });
  }

  const select = `select ${columns.map(printed).join(", ") || "1"} from ${from} where ${where}`;
  const printers = columns.map((column) => printerOf(column, spec));
  return {
    columns: columns.map(mapColumn),
    // Numbers, because the bounds are keys, which may be masked and must not be stored.
    chunks: parts.map((_, index) => index),
    estimatedRows: (where === "true" && shape.estimatedRows) || undefined,
    async *fetch(chunk, folder) {
      const sql = `${select} and ${z.string().parse(parts[z.int().parse(chunk)])}`;
      let last: CopyBatch;
      {
        using lease = await snapshot.lease();
        last = yield* spool(copyRows(lease.connection, { sql, printers, place }), folder);
      }
      yield last;
    },
    [Symbol.asyncDispose]: () => snapshot[Symbol.asyncDispose](),
  };
}
