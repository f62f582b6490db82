import { RowprintError } from "../../model/errors.ts";
import { groupBy } from "../../model/lists.ts";
import { formatS3, isS3, parseS3 } from "../../storage/location.ts";
import { openStorage } from "../../storage/open.ts";
import type { StorageOptions } from "../../storage/s3-settings.ts";
import type { Storage, StoredFile } from "../../storage/storage.ts";

/** One spelling for the ways in which engines write a location. Iceberg does not percent-encode. */
export function plainLocation(location: string): string {
  const path = location.replace(/^file:(\/\/(localhost)?(?=\/))?/, "");
  if (path.startsWith("/")) return path.replaceAll(/\/{2,}/g, "/");
  if (isS3(location)) return formatS3(parseS3(location));
  throw new RowprintError(
    "sink",
    `An Iceberg table has files that rowprint cannot reach: ${location}`,
    {
      hint: "Use a warehouse on local disk or at an s3:// address.",
    },
  );
}

/** A table's files, wherever each one is. */
export class Files implements AsyncDisposable {
  readonly #options: StorageOptions;
  readonly #storages = new Map<boolean, Promise<Storage>>();

  constructor(options: StorageOptions) {
    this.#options = options;
  }

  async #at(location: string): Promise<[Storage, string]> {
    const plain = plainLocation(location);
    const storage = this.#storages.get(isS3(plain)) ?? openStorage(plain, this.#options);
    this.#storages.set(isS3(plain), storage);
    return [await storage, plain];
  }

  async find(location: string): Promise<Buffer | undefined> {
    const [storage, plain] = await this.#at(location);
    return storage.read(plain);
  }

  /** What `parse` makes of a file that must exist. */
  async read<T>(location: string, parse: (content: Buffer) => T): Promise<T> {
    const content = await this.find(location);
    try {
      if (!content) throw new Error("it is missing");
      return parse(content);
    } catch (cause) {
      if (cause instanceof RowprintError || !(cause instanceof Error)) throw cause;
      throw new RowprintError(
        "state",
        `The Iceberg file ${location} cannot be read: ${cause.message}`,
        {
          hint: "Restore the file, or drop the table and load it again.",
          cause,
        },
      );
    }
  }

  async write(location: string, content: Buffer): Promise<void> {
    const [storage, plain] = await this.#at(location);
    await storage.write(plain, content);
  }

  async upload(location: string, path: string): Promise<void> {
    const [storage, plain] = await this.#at(location);
    await storage.upload(plain, path);
  }

  /** Gives plain locations. */
  async *list(folder: string): AsyncIterable<StoredFile> {
    const [storage, plain] = await this.#at(folder);
    yield* storage.list(plain);
  }

  async #byStorage(locations: string[]): Promise<[Storage, string[]][]> {
    const groups = groupBy(locations.map(plainLocation), isS3).values();
    return Promise.all(
      [...groups].map(async (group) => [(await this.#at(group[0] ?? ""))[0], group]),
    );
  }

  /** Paths at which DuckDB can read them, in order, until this is disposed of. */
  async localPaths(locations: string[]): Promise<string[]> {
    const paths = new Map<string, string | undefined>();
    for (const [storage, group] of await this.#byStorage(locations)) {
      const found = await storage.localPaths(group);
      for (const [index, location] of group.entries()) paths.set(location, found[index]);
    }
    return locations.map((location) => paths.get(plainLocation(location)) ?? location);
  }

  async remove(locations: string[]): Promise<void> {
    for (const [storage, group] of await this.#byStorage(locations)) await storage.remove(group);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const storage of this.#storages.values()) await (await storage)[Symbol.asyncDispose]();
  }
}
