import { realpath, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { glob } from "tinyglobby";
import { MAX_SCRIPT_BYTES } from "../../lineage/sql/limits.ts";
import { shownPath } from "../../manifest/text-file.ts";
import { RowprintError } from "../../model/errors.ts";
import { readText } from "../text-input.ts";

export interface SqlFile {
  /** Absolute. */
  path: string;
  text: string;
}

const LIMIT = {
  mebibytes: MAX_SCRIPT_BYTES / 2 ** 20,
  split: "Split it, or leave out its rows of data.",
};

const hint = "Name a file of SQL, a folder of .sql files, or a postgres:// URL.";

async function filesAt(path: string): Promise<string[]> {
  if (/^[a-z][\w+:]+:\/\//i.test(path))
    throw new RowprintError("usage", "Views are read from PostgreSQL only", {
      hint: "For another database, save its definitions to .sql files, and name those.",
    });
  const stats = await stat(path).catch(() => undefined);
  if (!stats) throw new RowprintError("usage", `There is no file at ${shownPath(path)}`, { hint });
  if (stats.isFile()) return [resolve(path)];
  if (!stats.isDirectory())
    throw new RowprintError("usage", `${path} is a pipe or a device, not a file`, { hint });
  const files = await glob("**/*.{sql,ddl,hql}", {
    cwd: path,
    absolute: true,
    caseSensitiveMatch: false,
    ignore: ["**/node_modules"],
  });
  if (files.length > 0) return files;
  throw new RowprintError("usage", `${shownPath(path)} holds no .sql file`, { hint });
}

/** Numbers count as numbers, so that the migration `V2` comes before `V10`. */
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** Each file once, in the order of their names. `roots` are the paths with no link in them. */
export async function readSqlFiles(paths: string[], signal: AbortSignal) {
  const roots = await Promise.all(paths.map((path) => realpath(path).catch(() => path)));
  const found = new Set((await Promise.all(roots.map(filesAt))).flat());
  const files: SqlFile[] = [];
  for (const path of [...found].toSorted(byName))
    files.push({ path, text: await readText(path, LIMIT, signal) });
  // As a failed export leaves it. Importing that would retire the jobs of the last good one.
  if (files.every(({ text }) => text.trim() === ""))
    throw new RowprintError("bad_data", `There is no SQL in ${paths.map(shownPath).join(", ")}`, {
      hint: "Nothing was imported. Check that the export worked.",
    });
  return { roots, files };
}
