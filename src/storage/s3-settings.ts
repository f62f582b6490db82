export interface S3Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  /** A provider is called again shortly before this. */
  expiration?: Date;
}

/** What is absent comes from the standard AWS variables, files and roles. */
export interface S3Settings {
  endpoint?: string | undefined;
  region?: string | undefined;
  /** By default, true with a custom endpoint. */
  pathStyle?: boolean | undefined;
  credentials?: S3Credentials | (() => Promise<S3Credentials>) | undefined;
}

export interface StorageOptions {
  signal?: AbortSignal | undefined;
  s3?: S3Settings | undefined;
  /** The code of errors that trying again cannot mend; `sink` by default. */
  side?: "source" | "sink";
}
