import type { Engine } from "../../engine/engine.ts";
import type { Dataset, TableName } from "../../model/dataset.ts";
import type { ColumnType } from "../../model/types.ts";
import type { OpenSink, Sink, SinkContext } from "../sink.ts";
import { Attachment } from "./attachment.ts";
import { databaseOf } from "./naming.ts";
import { OpenDatabase } from "./open-database.ts";

export class DuckDbSink implements Sink {
  readonly id: string;
  readonly defaultSchema = "main";
  readonly maxNameBytes = Infinity;
  readonly dialect = "duckdb";
  readonly keepsLedger = true;
  readonly takesOverTables = true;
  readonly limit = () => [];
  readonly #path: string;
  readonly #engine: Engine;

  constructor(path: string, { engine }: SinkContext) {
    this.id = `duckdb://${path}`;
    this.#path = path;
    this.#engine = engine;
  }

  dataset({ schema, name }: TableName): Dataset {
    return { namespace: this.id, name: `${databaseOf(this.#path)}.${schema}.${name}` };
  }

  storedType(type: ColumnType): ColumnType {
    return type;
  }

  use<T>(
    access: "read" | "write",
    work: (open: OpenSink) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const attachment = Attachment.of(this.#path);
    const inSession = () =>
      this.#engine.session(
        (db) => work(new OpenDatabase(db, attachment.catalog, this.#path)),
        signal,
      );
    return attachment.use(this.#engine, access, inSession, signal);
  }
}
