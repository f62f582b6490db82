import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { BIN } from "../../scripts/lib/paths.mjs";

/** rowprint with its defaults, as a contender that copies a PostgreSQL table to Parquet. */
export function rowprintToParquet({ url, table, checkParquet }) {
  const manifest = {
    source: { type: "postgres", url, table: `public.${table}` },
    sink: { type: "parquet", path: "lake", table },
  };
  return {
    name: "rowprint",
    async prepare(folder) {
      await writeFile(join(folder, "bench.json"), JSON.stringify(manifest));
      const env = { ROWPRINT_PROJECT: folder };
      return { command: process.execPath, args: [BIN, "run", "bench.json"], env };
    },
    check: (folder) =>
      checkParquet(join(folder, "lake", table), ["__rowprint__load_id", "__rowprint__row_id"]),
  };
}
