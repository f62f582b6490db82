import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { quoteText, type Sql } from "./sql.ts";

export const THREADS = Math.min(availableParallelism(), 8);
const FIRST_MEMORY_LIMIT = Math.max(THREADS, 2) * 128 * 2 ** 20;

/** Starting DuckDB is a quarter of a small load, so it waits this long for the next. */
const IDLE_MS = 2000;

// One for the process, because two instances that attach one file lose commits.
let current: Instance | undefined;

async function configured(database: Promise<DuckDBInstance>, sql: Sql): Promise<DuckDBInstance> {
  const connection = await (await database).connect();
  try {
    await connection.run(sql);
    return await database;
  } finally {
    connection.closeSync();
  }
}

function start(spillPath: string): Promise<DuckDBInstance> {
  const database = DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    // A spool file's path may be used again.
    enable_external_file_cache: "false",
    // A small merge would otherwise pay for repacking every row group of a large table at once.
    max_vacuum_tasks: "1",
    threads: String(THREADS),
    memory_limit: `${FIRST_MEMORY_LIMIT}B`,
    temp_directory: spillPath,
  });
  return configured(database, "set global TimeZone = 'UTC'; set global Calendar = 'gregorian'");
}

/** The process's DuckDB, from its first user until shortly after its last. */
export class Instance {
  /** `spillFolder` counts only if nobody else is using the instance. */
  static acquire(spillFolder: string): Instance {
    const spillPath = join(spillFolder, `rowprint-spill-${randomUUID()}`);
    if (current && current.#users === 0) current.#resume(spillPath);
    current ??= new Instance(spillPath);
    current.#users += 1;
    return current;
  }

  database: Promise<DuckDBInstance>;
  memoryLimit = FIRST_MEMORY_LIMIT;
  /** Calls of `sideBySide` under way. */
  soloists = 0;
  /** Failed work may have left something behind, so the next user gets a new instance. */
  hasFailed = false;
  #users = 0;
  #spillPath: string;
  #stopWaiting: (() => void) | undefined;

  private constructor(spillPath: string) {
    this.#spillPath = spillPath;
    this.database = start(spillPath);
  }

  #resume(spillPath: string): void {
    this.#stopWaiting?.();
    this.#spillPath = spillPath;
    this.database = configured(this.database, `set temp_directory = ${quoteText(spillPath)}`);
  }

  async release(): Promise<void> {
    // It still counts as a user meanwhile, so that nobody resumes what has not been put to rest.
    const database = await this.database.catch((error: unknown) => {
      if (current === this) current = undefined;
      throw error;
    });
    this.#users -= 1;
    if (this.#users > 0) return;
    const close = () => {
      this.#stopWaiting?.();
      current = undefined;
      database.closeSync();
    };
    // DuckDB cannot move a spill folder that it has used, and removes it only as it closes.
    if (this.hasFailed || existsSync(this.#spillPath)) return close();
    const timer = setTimeout(close, IDLE_MS).unref();
    process.once("exit", close);
    this.#stopWaiting = () => {
      clearTimeout(timer);
      process.off("exit", close);
    };
  }
}
