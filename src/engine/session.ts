import type { DuckDBConnection, Json } from "@duckdb/node-api";
import { messageOf, RowprintError } from "../model/errors.ts";
import type { Sql } from "./sql.ts";

type Bindings = Record<string, string | number | boolean | null>;

/** One connection to the engine. Its temporary tables and open transaction end with it. */
export class Session implements AsyncDisposable {
  readonly connection: DuckDBConnection;
  readonly #signal: AbortSignal | undefined;
  readonly #cleanUps: Sql[] = [];

  constructor(connection: DuckDBConnection, signal: AbortSignal | undefined) {
    this.connection = connection;
    this.#signal = signal;
  }

  /** Undoes, when the session ends, something that would outlast it. */
  afterwards(sql: Sql): void {
    this.#cleanUps.push(sql);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    try {
      for (const sql of this.#cleanUps.toReversed()) await this.connection.run(sql);
    } finally {
      this.connection.closeSync();
    }
  }

  /** Runs a call on the connection, and interrupts it if the session's signal aborts. */
  async interruptibly<T>(call: () => Promise<T>): Promise<T> {
    this.#signal?.throwIfAborted();
    const interrupt = () => this.connection.interrupt();
    this.#signal?.addEventListener("abort", interrupt);
    try {
      return await call();
    } finally {
      this.#signal?.removeEventListener("abort", interrupt);
    }
  }

  async run(sql: Sql, bindings?: Bindings): Promise<void> {
    await this.interruptibly(() => this.connection.run(sql, bindings));
  }

  /** Every row, with every value as text. Only for small results of scalars. */
  async texts(sql: Sql, bindings?: Bindings): Promise<(string | null)[][]> {
    const result = await this.interruptibly(() => this.connection.runAndReadAll(sql, bindings));
    return result.getRowsJson().map((row) => row.map(asText));
  }

  /** The first value of the first row. */
  async text(sql: Sql, bindings?: Bindings): Promise<string | null> {
    return (await this.texts(sql, bindings))[0]?.[0] ?? null;
  }

  /** The result of a count, or the number of rows that a statement wrote. */
  async count(sql: Sql, bindings?: Bindings): Promise<number> {
    return Number(await this.text(sql, bindings));
  }

  /** The names and DuckDB's types of a query's columns, without running it. */
  async describe(query: Sql): Promise<{ name: string; nativeType: string }[]> {
    const rows = await this.texts(`describe ${query}`);
    return rows.map(([name, type]) => ({ name: name ?? "", nativeType: type ?? "" }));
  }
}

function asText(value: Json): string | null {
  return value === null || typeof value === "string" ? value : JSON.stringify(value);
}

export function isOutOfMemory(error: unknown): boolean {
  return !(error instanceof RowprintError) && messageOf(error).includes("Out of Memory Error");
}
