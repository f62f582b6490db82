import type { Dataset } from "../model/dataset.ts";
import { RowprintError } from "../model/errors.ts";

const S3_URL = /^s3[an]?:\/\/([^/]*)\/?(.*)$/is;

export interface S3Address {
  bucket: string;
  key: string;
}

export function isS3(location: string): boolean {
  return S3_URL.test(location);
}

/** The key is taken as written, as the AWS CLI takes it: `%`, `?` and `#` mean nothing special. */
export function parseS3(location: string): S3Address {
  const [, bucket = "", key = ""] = S3_URL.exec(location) ?? [];
  if (/^[\w.-]+$/.test(bucket)) return { bucket, key };
  // Not quoted, since what stands before the bucket may be a secret key.
  throw new RowprintError("manifest", "An s3:// path does not start with a bucket's name", {
    hint: "Write s3://BUCKET/KEY. Credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server's address in AWS_ENDPOINT_URL.",
  });
}

export function formatS3({ bucket, key }: S3Address): string {
  return `s3://${bucket}/${key}`;
}

/** One spelling of a file or folder: `s3://`, and no slash at the end. */
export function normaliseS3(location: string): string {
  return formatS3(parseS3(location)).replace(/\/+$/, "");
}

/** Some stores tidy an empty step, `.` or `..` away, and then list keys that nobody wrote. */
export function hasOddStep(location: string): boolean {
  return isS3(location) && /\/\.{0,2}\//.test(`${location.replace(/^\w+:\/\/|\/+$/g, "")}/`);
}

export const ODD_STEP =
  "must not have //, /./ or /../ in its prefix, since stores differ on what those mean";

/** As OpenLineage names it. */
export function datasetAt(location: string): Dataset {
  if (!isS3(location)) return { namespace: "file", name: location };
  const { bucket, key } = parseS3(normaliseS3(location));
  return { namespace: `s3://${bucket}`, name: key || "/" };
}

/** The reverse of `datasetAt`; undefined for what is no file or folder. */
export function locationOf({ namespace, name }: Dataset): string | undefined {
  if (isS3(namespace)) return normaliseS3(`${namespace}/${name}`);
  return namespace === "file" ? name : undefined;
}
