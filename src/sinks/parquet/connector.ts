import { resolve } from "node:path";
import { z } from "zod";
import type { SinkConnector } from "../sink.ts";
import { PartitionBy } from "../partitioning.ts";

const keys = z.strictObject({
  path: z
    .string()
    .regex(/^(?!\w+:\/\/)./, "must be a local folder")
    .describe("The folder that holds a folder for each table; it is created if missing"),
});

const options = z.strictObject({
  partition_by: PartitionBy.optional().describe(
    "Folders in Hive's layout, by columns or by such as day(COLUMN)",
  ),
});

/** A URL, or a name that promises one file of another kind. */
const NOT_A_FOLDER = /^\w+:\/\/|\.(csv|tsv|jsonl?|ndjson|xlsx|gz|sqlite3?|ya?ml)$/i;

export const parquet: SinkConnector = {
  keys,
  options,
  keysFor: (location) => (NOT_A_FOLDER.test(location) ? undefined : { path: location }),
  async open(spec, context) {
    const { ParquetSink } = await import("./sink.ts");
    return new ParquetSink(
      resolve(spec.folder, keys.parse(spec.keys).path),
      options.parse(spec.options).partition_by ?? [],
      context,
    );
  },
};
