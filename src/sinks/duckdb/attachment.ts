import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { Engine } from "../../engine/engine.ts";
import { quoteName, quoteText } from "../../engine/sql.ts";
import { messageOf, RowprintError } from "../../model/errors.ts";
import { sha256 } from "../../model/ids.ts";

const LOCK_WAIT_MS = 10_000;
const LOCK_POLL_MS = 100;

/** One database file in the shared engine. Its users take turns, and the last lets go of it. */
export class Attachment {
  static readonly #byPath = new Map<string, Attachment>();

  static of(path: string): Attachment {
    const attachment = Attachment.#byPath.get(path) ?? new Attachment(path);
    Attachment.#byPath.set(path, attachment);
    return attachment;
  }

  /** Not the file's name, which could be taken for a schema's. */
  readonly catalog: string;
  readonly #path: string;
  readonly #turns = pLimit(1);
  #access: "read" | "write" | undefined;

  private constructor(path: string) {
    this.#path = path;
    this.catalog = `sink_${sha256(path).slice(0, 12)}`;
  }

  use<T>(
    engine: Engine,
    access: "read" | "write",
    work: () => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    return this.#turns(async () => {
      try {
        if (this.#access !== "write" && this.#access !== access) {
          await this.#detach(engine);
          await this.#attach(engine, access, signal);
        }
        return await work();
      } finally {
        if (this.#turns.pendingCount === 0) await this.#detach(engine);
      }
    });
  }

  async #detach(engine: Engine): Promise<void> {
    if (!this.#access) return;
    this.#access = undefined;
    await engine.session((db) => db.run(`detach database if exists ${quoteName(this.catalog)}`));
  }

  #statement(access: "read" | "write"): string {
    const attach = (path: string, options: string) =>
      `attach ${quoteText(path)} as ${quoteName(this.catalog)} (${options})`;
    if (existsSync(this.#path))
      return attach(this.#path, `type duckdb, read_only ${access === "read"}`);
    if (access === "read") return attach(":memory:", "type duckdb");
    // DuckDB 1.x cannot open the newest format.
    return attach(this.#path, "type duckdb, storage_version 'v1.0.0'");
  }

  async #attach(
    engine: Engine,
    access: "read" | "write",
    signal: AbortSignal | undefined,
  ): Promise<void> {
    const deadline = Date.now() + LOCK_WAIT_MS;
    for (;;) {
      try {
        if (access === "write") await mkdir(dirname(this.#path), { recursive: true });
        await engine.session((db) => db.run(this.#statement(access)));
        this.#access = access;
        return;
      } catch (error) {
        const isLocked = messageOf(error).includes("Could not set lock");
        // A detached file stays open until the queries that began before then have ended.
        const isClosing = messageOf(error).includes("Unique file handle conflict");
        if (!(isLocked || isClosing) || Date.now() > deadline)
          throw this.#cannotOpen(error, isLocked);
        await sleep(LOCK_POLL_MS, undefined, { signal });
      }
    }
  }

  #cannotOpen(cause: unknown, isLocked: boolean): RowprintError {
    if (!isLocked) {
      return new RowprintError(
        "sink",
        `${this.#path} cannot be opened as a DuckDB database: ${messageOf(cause)}`,
        {
          hint: "Check sink.path, and that you may write there.",
          cause,
        },
      );
    }
    const holder = /held in (.+? \(PID \d+\))/.exec(messageOf(cause))?.[1];
    return new RowprintError(
      "busy",
      `${this.#path} is open in another program${holder ? `: ${holder}` : ""}`,
      {
        hint: `rowprint waited ${LOCK_WAIT_MS / 1000} s for its lock. Close the file there, then run again.`,
        cause,
      },
    );
  }
}
