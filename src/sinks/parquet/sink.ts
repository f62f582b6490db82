import { setTimeout as sleep } from "node:timers/promises";
import { parquetType } from "../../engine/rows.ts";
import type { Dataset, TableName } from "../../model/dataset.ts";
import { datasetAt, isS3 } from "../../storage/location.ts";
import { limit } from "../parquet-limit.ts";
import type { OpenSink, Sink, SinkContext } from "../sink.ts";
import { tablePath } from "./layout.ts";
import { openLocalLake } from "./local-lake.ts";
import { type FolderSettings, OpenFolder } from "./open-folder.ts";
import { type Lake, Overtaken } from "./table-folder.ts";

/** Each lost race is another writer's commit, so this many may go first. */
const MOST_ATTEMPTS = 20;
const PAUSE_MS = 50;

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
  readonly #settings: FolderSettings;
  readonly #context: SinkContext;

  /** `root` is an absolute path, or an `s3://` URL with no slash at its end. */
  constructor(root: string, settings: FolderSettings, context: SinkContext) {
    this.id = isS3(root) ? root : `file://${root}`;
    this.#root = root;
    this.#settings = settings;
    this.#context = context;
  }

  dataset(table: TableName): Dataset {
    return datasetAt(`${this.#root.replace(/\/$/, "")}/${tablePath(table)}`);
  }

  /** S3 has no lock to wait for: a writer that loses the race starts again from the winner's commit. */
  async use<T>(
    access: "read" | "write",
    work: (open: OpenSink) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const mayWrite = access === "write";
    for (let attempt = 1; ; attempt += 1) {
      try {
        await using lake = await this.#open(mayWrite, signal);
        return await this.#context.engine.session(
          (db) => work(new OpenFolder(db, lake, this.#settings, mayWrite)),
          signal,
        );
      } catch (error) {
        if (!(error instanceof Overtaken) || attempt === MOST_ATTEMPTS) throw error;
        await sleep(Math.random() * PAUSE_MS * attempt, undefined, { signal });
      }
    }
  }

  async #open(mayWrite: boolean, signal: AbortSignal | undefined): Promise<Lake> {
    const { warn } = this.#context;
    if (!isS3(this.#root)) return openLocalLake(this.#root, mayWrite, warn, signal);
    const { S3Lake } = await import("./s3-lake.ts");
    return new S3Lake(this.#root, warn, signal);
  }
}
