import { spawn } from "node:child_process";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { capture } from "../../scripts/lib/commands.mjs";
import { readersPython } from "../../scripts/lib/readers.mjs";

const SCRIPT = join(import.meta.dirname, "checksum.py");

/** The row count and checksums of a PostgreSQL table as psql dumps it, or of the file `csv`. */
async function describeTable({ psql, url, table, types, csv }, addedColumns = []) {
  const columns = { ...types, ...Object.fromEntries(addedColumns.map((name) => [name, "text"])) };
  const copy = `copy ${table} (${Object.keys(columns).join(", ")}) to stdout csv`;
  const reading = [await readersPython(), SCRIPT, JSON.stringify(columns)];
  const [command, ...args] = csv ? ["cat", csv] : [psql, "-X", "-c", copy, url];
  const dump = spawn(command, args, { stdio: ["ignore", "pipe", "inherit"] });
  // Through cat, because Node's pipes are sockets, which /dev/stdin cannot open.
  const reader = spawn("sh", ["-c", 'cat | "$@"', "sh", ...reading], {
    stdio: [dump.stdout, "pipe", "inherit"],
  });
  dump.stdout.destroy();
  return JSON.parse(await text(reader.stdout));
}

/**
 * Reads a PostgreSQL table, and gives a function for each kind of copy that lists how it differs.
 * `types` maps each column, the key first, to the type in which it is compared.
 */
export async function createChecks(original) {
  const { types } = original;
  const source = await describeTable(original);
  const describeFiles = async (...place) =>
    JSON.parse(await capture(await readersPython(), [SCRIPT, JSON.stringify(types), ...place]));

  function differences(copied, addedColumns = []) {
    if (copied.rows !== source.rows) return [`${copied.rows} rows of ${source.rows}`];
    const changed = Object.keys(types).filter(
      (name) => copied.checksums[name] !== source.checksums[name],
    );
    const unfilled = addedColumns.filter((name) => copied.filled[name] !== source.rows);
    return [
      ...changed.map((name) => `${name} differs`),
      ...unfilled.map((name) => `${name} is not on every row`),
    ];
  }

  return {
    parquet: async (folder, added) => differences(await describeFiles(folder), added),
    duckdb: async ({ path, table }, added) => differences(await describeFiles(path, table), added),
    postgres: async ({ url, table }, added) =>
      differences(await describeTable({ ...original, url, table }, added), added),
  };
}

export async function createParquetCheck(original) {
  return (await createChecks(original)).parquet;
}
