import {
  DuckDBTypeId,
  type DuckDBValueConverter,
  JsonDuckDBValueConverter,
  StatementType,
} from "@duckdb/node-api";
import { messageOf, RowprintError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import { type Column, parseType } from "../model/types.ts";
import { isOutOfMemory, type Session } from "./session.ts";

export type RowHandler = (columns: Column[], rows: Json[][]) => Promise<void>;

/** Integers are numbers where JSON readers keep them whole. Decimals and times are always text. */
const exactJson: DuckDBValueConverter<Json> = (value, type, converter) => {
  if (typeof value === "bigint")
    return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value !== null && type.typeId === DuckDBTypeId.INTERVAL) return String(value);
  return JsonDuckDBValueConverter(value, type, converter);
};

async function prepareReading(db: Session, sql: string) {
  const statements = await db.connection.extractStatements(sql);
  const statement = statements.count === 1 ? await statements.prepare(0) : undefined;
  if (statement && [StatementType.SELECT, StatementType.EXPLAIN].includes(statement.statementType))
    return statement;
  throw new RowprintError("usage", "query takes one statement that only reads", {
    hint: "Use SELECT, DESCRIBE or SHOW. Tables change only through loads, so that every row keeps its lineage.",
  });
}

/** Hands over the result in pieces, at least once. */
export async function streamQuery(db: Session, sql: string, onRows: RowHandler): Promise<void> {
  const explained = <T>(call: () => Promise<T>) =>
    db.interruptibly(call).catch((cause: unknown) => {
      if (cause instanceof RowprintError || isOutOfMemory(cause)) throw cause;
      throw new RowprintError("sink", `The query failed: ${messageOf(cause)}`, {
        hint: "Write DuckDB's SQL. `show all tables` lists what has been loaded.",
        cause,
      });
    });
  await db.run("begin transaction read only");
  db.afterwards("rollback");
  const statement = await explained(() => prepareReading(db, sql));
  // Not streamed: an error half-way would leave a result that looks whole.
  const result = await explained(() => statement.run());
  const columns = result
    .columnNames()
    .map((name, index) => ({ name, type: parseType(String(result.columnType(index))) ?? "text" }));
  for (let isFirst = true; ; isFirst = false) {
    const chunk = await db.interruptibly(() => result.fetchChunk());
    const rows = chunk?.convertRows(exactJson) ?? [];
    if (rows.length > 0 || isFirst) await onRows(columns, rows);
    if (rows.length === 0) return;
  }
}

/** A small result, with values as `query` prints them. */
export async function readJson(db: Session, sql: string): Promise<Json[][]> {
  const result = await db.interruptibly(() => db.connection.runAndReadAll(sql));
  return result.convertRows(exactJson);
}
