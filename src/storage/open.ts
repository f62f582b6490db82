import { LocalStorage } from "./local.ts";
import { isS3 } from "./location.ts";
import type { StorageOptions } from "./s3-settings.ts";
import type { Storage } from "./storage.ts";

/** The storage that holds this location, and any other of its kind. Only S3 loads the AWS SDK. */
export async function openStorage(
  location: string,
  { s3, ...options }: StorageOptions = {},
): Promise<Storage> {
  if (!isS3(location)) return new LocalStorage();
  const { S3Storage } = await import("./s3.ts");
  return new S3Storage(s3, options);
}
