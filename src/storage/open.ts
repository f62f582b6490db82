import { LocalStorage } from "./local.ts";
import { isS3 } from "./location.ts";
import type { StorageOptions } from "./s3-settings.ts";
import type { S3Storage } from "./s3.ts";
import type { Storage } from "./storage.ts";

/** The AWS SDK is loaded here, on first use. */
export async function openS3({ s3, ...options }: StorageOptions = {}): Promise<S3Storage> {
  const { S3Storage } = await import("./s3.ts");
  return new S3Storage(s3, options);
}

/** The storage that holds this location, and any other of its kind. */
export async function openStorage(location: string, options?: StorageOptions): Promise<Storage> {
  return isS3(location) ? await openS3(options) : new LocalStorage();
}
