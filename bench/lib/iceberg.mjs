import { join } from "node:path";
import { capture } from "../../scripts/lib/commands.mjs";
import { readersPython } from "../../scripts/lib/readers.mjs";

/** Reads the Iceberg table in a folder with PyIceberg, and gives a folder of Parquet with its rows. */
export async function readIceberg(table) {
  const out = `${table}-as-read`;
  await capture(await readersPython(), [join(import.meta.dirname, "iceberg.py"), table, out]);
  return out;
}
