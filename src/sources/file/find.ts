import { isS3 } from "../../storage/location.ts";
import type { Files } from "./files.ts";
import { localFiles } from "./local-files.ts";

/** Fails if the path names no file, folder or glob. A relative one starts at `folder`. */
export async function findFiles(folder: string, path: string, signal: AbortSignal): Promise<Files> {
  if (!isS3(path)) return localFiles(folder, path, signal);
  const { s3Files } = await import("./s3-files.ts");
  return s3Files(path, signal);
}
