import { hasCode, messageOf, RowprintError } from "../model/errors.ts";

const SQLITE = { busy: 5, corrupt: 11, full: 13, notADatabase: 26 };

function hasSqliteCode(error: unknown, ...codes: number[]): boolean {
  // The low byte is the primary result code; the rest refines it.
  return (
    error instanceof Error && "errcode" in error && codes.includes(Number(error.errcode) & 0xff)
  );
}

export function isBusy(error: unknown): boolean {
  // The driver gives no code where a statement that returns rows fails.
  return hasSqliteCode(error, SQLITE.busy) || messageOf(error) === "database is locked";
}

function hintFor(error: unknown): string {
  if (isBusy(error)) return "Close the program that is writing to it, and try again.";
  if (hasSqliteCode(error, SQLITE.full) || hasCode(error, "ENOSPC", "EDQUOT")) {
    return "Free some space on its disk, and try again.";
  }
  if (hasSqliteCode(error, SQLITE.corrupt, SQLITE.notADatabase)) {
    return "Restore it from a backup, or move it away to start a new one. That loses the history of loads and any unsent events, but no position: those are kept in the sinks.";
  }
  return "Check that .rowprint is a folder on a disk with free space, and that this user can read and write it and its files. --project chooses another place.";
}

/** Explains why a file or folder of the local store cannot be used. */
export function storeFailure(path: string, cause: unknown): RowprintError {
  return new RowprintError("state", `Cannot use the store at ${path}: ${messageOf(cause)}`, {
    hint: hintFor(cause),
    cause,
  });
}
