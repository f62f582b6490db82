import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";

const SQLITE_BUSY = 5;

/**
 * Takes an exclusive lock, or returns undefined if it is held, in this process or another.
 * Node has no flock, so SQLite's file lock stands in: the kernel frees it when the holder dies.
 */
export function tryFileLock(path: string): Disposable | undefined {
  mkdirSync(dirname(path), { recursive: true });
  const database = new DatabaseSync(path);
  try {
    database.exec("pragma journal_mode = memory; begin immediate");
  } catch (error) {
    database.close();
    if (error instanceof Error && "errcode" in error && error.errcode === SQLITE_BUSY)
      return undefined;
    throw error;
  }
  return { [Symbol.dispose]: () => database.close() };
}
