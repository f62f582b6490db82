import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tryFileLock } from "../../engine/file-lock.ts";
import { parquetType } from "../../engine/rows.ts";
import type { Dataset, TableName } from "../../model/dataset.ts";
import { messageOf, RowprintError } from "../../model/errors.ts";
import { isInstant } from "../../model/types.ts";
import { forElementsToo } from "../../shape/faults.ts";
import type { OpenSink, Sink, SinkContext } from "../sink.ts";
import { OpenFolder } from "./open-folder.ts";
import { METADATA_FOLDER, TableFolder } from "./table-folder.ts";

const LOCK_POLL_MS = 20;

/** DuckDB would write these as numbers that every other reader takes for real times. */
const limit = forElementsToo(({ type }, value) => {
  if (isInstant(type))
    return [{ when: `isinf(${value})`, reason: "Parquet has no infinite date or time" }];
  return type === "time"
    ? [{ when: `${value} = time '24:00:00'`, reason: "Parquet has no time 24:00:00" }]
    : [];
});

export class ParquetSink implements Sink {
  readonly id: string;
  readonly defaultSchema = "";
  /** Two of them make a folder's name, which may have 255 bytes. */
  readonly maxNameBytes = 120;
  readonly dialect = "duckdb";
  readonly keepsLedger = false;
  readonly takesOverTables = true;
  readonly storedType = parquetType;
  readonly limit = limit;
  readonly #root: string;
  readonly #partitionBy: string[];
  readonly #context: SinkContext;

  constructor(root: string, partitionBy: string[], context: SinkContext) {
    this.id = `file://${root}`;
    this.#root = root;
    this.#partitionBy = partitionBy;
    this.#context = context;
  }

  dataset(table: TableName): Dataset {
    return { namespace: "file", name: new TableFolder(this.#root, table).path };
  }

  async use<T>(
    access: "read" | "write",
    work: (open: OpenSink) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const { engine, warn } = this.#context;
    using _lock = access === "write" ? await this.#lock(signal) : undefined;
    return await engine.session(
      (db) =>
        work(
          new OpenFolder(
            db,
            { root: this.#root, partitionBy: this.#partitionBy },
            access === "write",
            warn,
          ),
        ),
      signal,
    );
  }

  /** Only another rowprint's commit can hold it, so the wait needs no limit. */
  async #lock(signal: AbortSignal | undefined): Promise<Disposable> {
    for (;;) {
      const lock = this.#tryLock();
      if (lock) return lock;
      await sleep(LOCK_POLL_MS, undefined, { signal });
    }
  }

  #tryLock(): Disposable | undefined {
    try {
      return tryFileLock(join(this.#root, METADATA_FOLDER, ".lock"));
    } catch (cause) {
      throw new RowprintError(
        "sink",
        `The folder ${this.#root} cannot be written: ${messageOf(cause)}`,
        {
          hint: "Check that sink.path is a folder, and that you may write there.",
          cause,
        },
      );
    }
  }
}
