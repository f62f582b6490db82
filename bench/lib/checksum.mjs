import { spawn } from "node:child_process";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { capture } from "../../scripts/lib/commands.mjs";
import { readersPython } from "../../scripts/lib/readers.mjs";

const SCRIPT = join(import.meta.dirname, "checksum.py");

/**
 * Reads a PostgreSQL table with psql, and gives a function that lists how a folder of Parquet
 * differs from it. `types` maps each column, the key first, to the type in which it is compared.
 */
export async function createParquetCheck({ psql, url, table, types }) {
  const python = await readersPython();
  const args = [SCRIPT, JSON.stringify(types)];
  const copy = `copy ${table} (${Object.keys(types).join(", ")}) to stdout csv`;
  const dump = spawn(psql, ["-X", "-c", copy, url], { stdio: ["ignore", "pipe", "inherit"] });
  // Through cat, because Node's pipes are sockets, which /dev/stdin cannot open.
  const reader = spawn("sh", ["-c", 'cat | "$@"', "sh", python, ...args], {
    stdio: [dump.stdout, "pipe", "inherit"],
  });
  dump.stdout.destroy();
  const source = JSON.parse(await text(reader.stdout));

  return async (folder, addedColumns = []) => {
    const copied = JSON.parse(await capture(python, [...args, folder]));
    if (copied.rows !== source.rows) return [`${copied.rows} rows of ${source.rows}`];
    const changed = Object.keys(types).filter(
      (name) => copied.checksums[name] !== source.checksums[name],
    );
    const unfilled = addedColumns.filter((name) => copied.filled[name] !== source.rows);
    return [
      ...changed.map((name) => `${name} differs`),
      ...unfilled.map((name) => `${name} is not on every row`),
    ];
  };
}
