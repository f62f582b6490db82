import { randomUUID } from "node:crypto";
import { availableParallelism, totalmem } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { RowprintError } from "../model/errors.ts";
import { isOutOfMemory, Session } from "./session.ts";

const MEBIBYTE = 2 ** 20;
const THREADS = Math.min(availableParallelism(), 8);
const FIRST_MEMORY_LIMIT = Math.max(THREADS, 2) * 128 * MEBIBYTE;
const LAST_MEMORY_LIMIT = 0.8 * Math.min(totalmem(), process.constrainedMemory() || Infinity);

interface SharedInstance {
  instance: Promise<DuckDBInstance>;
  users: number;
  memoryLimit: number;
  /** Calls of `sideBySide` under way. */
  soloists: number;
}

// One for the process, because two instances that attach one file lose commits.
let shared: SharedInstance | undefined;

/** Embedded DuckDB. It keeps to a small memory limit, and spills to disk beyond it. */
export class Engine implements AsyncDisposable {
  readonly #shared: SharedInstance;

  /** Starts DuckDB in the background. `spillFolder` must exist by the time that it spills. */
  constructor(spillFolder: string) {
    shared ??= {
      users: 0,
      soloists: 0,
      memoryLimit: FIRST_MEMORY_LIMIT,
      instance: DuckDBInstance.create(":memory:", {
        autoinstall_known_extensions: "false",
        autoload_known_extensions: "false",
        // A spool file's path may be used again.
        enable_external_file_cache: "false",
        // A small merge would otherwise pay for repacking every row group of a large table at once.
        max_vacuum_tasks: "1",
        threads: String(THREADS),
        memory_limit: `${FIRST_MEMORY_LIMIT}B`,
        temp_directory: join(spillFolder, `rowprint-spill-${randomUUID()}`),
      }),
    };
    shared.users += 1;
    this.#shared = shared;
  }

  /**
   * Runs `work` on a connection of its own. Work that cannot spill, such as a very wide row group,
   * is started again with more memory, so `work` must be safe to repeat.
   */
  async session<T>(work: (db: Session) => Promise<T>, signal?: AbortSignal): Promise<T> {
    for (;;) {
      const limit = this.#shared.memoryLimit;
      try {
        await using db = new Session(await (await this.#shared.instance).connect(), signal);
        await db.run("set TimeZone = 'UTC'; set Calendar = 'gregorian'");
        return await work(db);
      } catch (error) {
        signal?.throwIfAborted();
        if (!isOutOfMemory(error)) throw error;
        await this.#raiseMemoryLimit(limit, error);
      }
    }
  }

  /**
   * For work that fills every core with queries of its own: each then runs on its caller's thread.
   * A caller whose task went to one of DuckDB's threads would spin while it waits.
   */
  async sideBySide<T>(queries: number, work: () => Promise<T>): Promise<T> {
    if (queries < THREADS) return work();
    const count = (change: number) => {
      this.#shared.soloists += change;
      return this.session((db) =>
        db.run(`set external_threads = ${this.#shared.soloists > 0 ? THREADS : 1}`),
      );
    };
    try {
      await count(1);
      return await work();
    } finally {
      await count(-1);
    }
  }

  async #raiseMemoryLimit(exhausted: number, cause: unknown): Promise<void> {
    if (exhausted >= LAST_MEMORY_LIMIT) {
      throw new RowprintError("limit", "This step needs more memory or disk than the machine has", {
        hint: "Free some disk space, lower source.options.max_threads, or load fewer columns.",
        cause,
      });
    }
    const limit = Math.floor(Math.min(exhausted * 2, LAST_MEMORY_LIMIT));
    if (limit <= this.#shared.memoryLimit) return;
    this.#shared.memoryLimit = limit;
    await this.session((db) => db.run(`set memory_limit = '${limit}B'`));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#shared.users -= 1;
    if (this.#shared.users > 0) return;
    shared = undefined;
    (await this.#shared.instance).closeSync();
  }
}
