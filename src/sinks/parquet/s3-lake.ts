import { unescape as decodePercents } from "node:querystring";
import type { TableName } from "../../model/dataset.ts";
import { S3Storage } from "../../storage/s3.ts";
import { METADATA_FOLDER, metadataPath, pathStep, tablesOf } from "./layout.ts";
import { S3Folder } from "./s3-folder.ts";
import type { Lake } from "./table-folder.ts";

export class S3Lake implements Lake {
  readonly root: string;
  readonly isRemote = true;
  readonly #storage: S3Storage;
  readonly #warn: (message: string) => void;
  /** Each keeps to the version that it first saw. */
  readonly #folders = new Map<string, S3Folder>();

  constructor(root: string, warn: (message: string) => void, signal: AbortSignal | undefined) {
    this.root = root;
    this.#storage = new S3Storage({}, { signal });
    this.#warn = warn;
  }

  folder(table: TableName): S3Folder {
    const key = metadataPath(table);
    const folder =
      this.#folders.get(key) ??
      new S3Folder({ storage: this.#storage, root: this.root, table, warn: this.#warn });
    this.#folders.set(key, folder);
    return folder;
  }

  async folders(): Promise<S3Folder[]> {
    const entries = await this.#storage.foldersIn(`${this.root}/${METADATA_FOLDER}`);
    return tablesOf(entries).map((table) => this.folder(table));
  }

  async namesIn(schema: string): Promise<string[]> {
    const names = await this.#storage.foldersIn(`${this.root}/${pathStep(schema)}`);
    return names.map((name) => decodePercents(name));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#storage[Symbol.asyncDispose]();
  }
}
