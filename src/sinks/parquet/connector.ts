import { resolve } from "node:path";
import { z } from "zod";
import { hasOddStep, isS3, normaliseS3, ODD_STEP } from "../../storage/location.ts";
import type { SinkConnector } from "../sink.ts";
import { PartitionBy } from "../partitioning.ts";

const keys = z.strictObject({
  path: z
    .string()
    .regex(
      /^(?:(?![\w+.-]+:\/\/).|s3[an]?:\/\/[\w.-]+(?:\/|$))/,
      "must be a local folder, or s3://BUCKET/PREFIX",
    )
    .refine((path) => !hasOddStep(path), ODD_STEP)
    .describe(
      "The folder, or `s3://` prefix, that holds a folder for each table; it is created if missing",
    ),
});

const options = z.strictObject({
  partition_by: PartitionBy.optional().describe(
    "Folders in Hive's layout, by columns or by such as day(COLUMN)",
  ),
});

/** A URL but S3's, or a name that promises one file of another kind. */
const NOT_A_FOLDER =
  /^(?!s3[an]?:)[\w+.-]+:\/\/|\.(csv|tsv|jsonl?|ndjson|xlsx|gz|sqlite3?|ya?ml)$/i;

export const parquet: SinkConnector = {
  keys,
  options,
  keysFor: (location) => (NOT_A_FOLDER.test(location) ? undefined : { path: location }),
  async open(spec, context) {
    const { ParquetSink } = await import("./sink.ts");
    const { path } = keys.parse(spec.keys);
    return new ParquetSink(
      isS3(path) ? normaliseS3(path) : resolve(spec.folder, path),
      { partitionBy: options.parse(spec.options).partition_by ?? [], adopt: spec.adopt },
      context,
    );
  },
};
