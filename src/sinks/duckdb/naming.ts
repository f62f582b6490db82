import { basename } from "node:path";

/** DuckDB names a database after its file, up to the first dot. */
export function databaseOf(path: string): string {
  return basename(path).split(".").find(Boolean) ?? "";
}
