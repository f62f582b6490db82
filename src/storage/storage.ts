export interface StoredFile {
  location: string;
  bytes: number;
  modifiedAt: Date;
}

/**
 * Files on local disk or S3, by location: an absolute path, or an `s3://` URL. Calls fail with the
 * code `connection` where trying again may help. Dispose of it once its local paths are not needed.
 */
export interface Storage extends AsyncDisposable {
  /** Undefined if there is no such file. */
  read(location: string): Promise<Buffer | undefined>;
  /** Resolves once the file would survive a crash. */
  write(location: string, content: Buffer): Promise<void>;
  /** As `write`, from a local file that no longer changes. */
  upload(location: string, path: string): Promise<void>;
  /**
   * Paths at which DuckDB can read these files, in order. Only for files that never change.
   * They stay on disk until this is disposed of, or the process ends.
   */
  localPaths(locations: string[]): Promise<string[]>;
  /** Every file below the folder, at any depth. The folder need not exist. */
  list(folder: string): AsyncIterable<StoredFile>;
  /** A missing file is no error. */
  remove(locations: string[]): Promise<void>;
}
