import { writeFile } from "node:fs/promises";
import { RowprintError } from "../../model/errors.ts";
import type { ParquetBatch } from "../batch.ts";
import { digestOf, newHash } from "./fingerprint.ts";
import type { Input } from "./input.ts";
import type { Mark } from "./position.ts";
import type { SpoolFolder } from "../spool-folder.ts";

export const PARQUET_SIGNATURE = "PAR1";

/** Checks that the file is whole, and gives its mark. */
export async function markParquet(input: Input): Promise<Mark> {
  const hash = newHash();
  const { length: ends } = PARQUET_SIGNATURE;
  let length = 0;
  let start = "";
  let end = "";
  for await (const bytes of input.bytes()) {
    hash.update(bytes);
    length += bytes.length;
    start ||= bytes.toString("latin1", 0, ends);
    end = (end + bytes.subarray(-ends).toString("latin1")).slice(-ends);
  }
  if (start !== PARQUET_SIGNATURE || end !== PARQUET_SIGNATURE) {
    throw new RowprintError("bad_data", `${input.path} is cut off, or is not a Parquet file`, {
      hint: "Fetch it again, or wait until it is fully written. For another format, set source.options.format.",
    });
  }
  return { length, digest: digestOf(hash), stamp: input.stamp };
}

export async function parquetBatch(
  input: Input,
  file: string,
  folder: SpoolFolder,
): Promise<ParquetBatch> {
  if (!input.isGzip) return { format: "parquet", path: input.localPath, file };
  const path = folder.newPath();
  await writeFile(path, input.bytes(), { mode: 0o600 });
  return { format: "parquet", path, file };
}
