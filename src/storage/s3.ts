import { writeFile } from "node:fs/promises";
import { IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  type S3Client,
} from "@aws-sdk/client-s3";
import { RowprintError } from "../model/errors.ts";
import { FileCache } from "./cache.ts";
import { formatS3, parseS3 } from "./location.ts";
import { inParallel } from "./parallel.ts";
import { connect, IDLE_TIMEOUT_MS } from "./s3-client.ts";
import { type Action, s3Error, statusOf } from "./s3-errors.ts";
import type { S3Settings, StorageOptions } from "./s3-settings.ts";
import { uploadFile } from "./s3-upload.ts";
import type { Storage, StoredFile } from "./storage.ts";

const PARALLEL_FILES = 8;
const PARALLEL_REMOVALS = 32;
/** Broken downloads in a row that brought no byte. */
const RESUMES = 4;

export interface S3Object extends StoredFile {
  /** The ETag, which changes with the content. */
  version: string;
}

export interface ByteRange {
  start?: number;
  /** Excluded. */
  end?: number;
  /** Fail, rather than read any other version. */
  version?: string;
}

type Request<T> = (client: S3Client, object: { Bucket: string; Key: string }) => Promise<T>;

/** What a read of a missing object fails with. */
export class MissingObject extends RowprintError {}

export class S3Storage implements Storage {
  readonly #settings: S3Settings;
  readonly #side: "source" | "sink";
  readonly #options: { abortSignal?: AbortSignal };
  readonly #cache = new FileCache();

  constructor(settings: S3Settings = {}, { signal, side }: Omit<StorageOptions, "s3"> = {}) {
    this.#settings = settings;
    this.#side = side ?? "sink";
    this.#options = signal ? { abortSignal: signal } : {};
  }

  async #send<T>(action: Action, location: string, request: Request<T>): Promise<T> {
    const { bucket, key } = parseS3(location);
    const { client } = await connect(this.#settings);
    try {
      return await request(client, { Bucket: bucket, Key: key });
    } catch (error) {
      throw await this.#explain(error, action, location);
    }
  }

  async #explain(error: unknown, action: Action, location: string): Promise<Error> {
    this.#options.abortSignal?.throwIfAborted();
    const { server } = await connect(this.#settings);
    return s3Error(error, { action, location, server, side: this.#side });
  }

  async #cacheKey(location: string): Promise<string> {
    const { server = "" } = await connect(this.#settings);
    return `${server} ${formatS3(parseS3(location))}`;
  }

  #get(location: string, { start = 0, end, version }: ByteRange) {
    const last = end === undefined ? "" : end - 1;
    const Range = start === 0 && end === undefined ? undefined : `bytes=${start}-${last}`;
    const replaced = () =>
      new RowprintError("connection", `${location} was replaced while it was being read`, {
        hint: "Run again once it has been written.",
      });
    return this.#send("read", location, async (client, object) => {
      const { Body, ETag, ContentLength } = await client
        .send(new GetObjectCommand({ ...object, Range, IfMatch: version }), this.#options)
        .catch((error: unknown) => {
          if (statusOf(error) === 412) throw replaced();
          if (!(error instanceof Error) || error.name !== "NoSuchKey") throw error;
          throw new MissingObject(this.#side, `${location} does not exist`, {
            hint: "Check that nothing else removes files there.",
          });
        });
      if (!(Body instanceof IncomingMessage)) throw new Error("the reply has no body");
      // Not every store honours If-Match.
      if (version !== undefined && ETag !== version) {
        Body.destroy();
        throw replaced();
      }
      Body.setTimeout(IDLE_TIMEOUT_MS, () => Body.destroy(new Error("the reply stalled")));
      const body: AsyncIterable<Buffer> = Body;
      return { body, version: ETag, bytes: ContentLength };
    });
  }

  /** The bytes of one version of an object. A broken download goes on from where it stopped. */
  async *stream(location: string, range: ByteRange = {}): AsyncGenerator<Buffer> {
    const rest = { start: 0, ...range };
    for (let failures = 0; rest.start < (rest.end ?? Infinity); failures += 1) {
      const { body, version, bytes } = await this.#get(location, rest);
      if (version !== undefined) rest.version = version;
      if (bytes !== undefined) rest.end ??= rest.start + bytes;
      try {
        for await (const chunk of body) {
          rest.start += chunk.length;
          failures = 0;
          yield chunk;
        }
        return;
      } catch (error) {
        if (failures >= RESUMES || version === undefined)
          throw await this.#explain(error, "read", location);
      }
    }
  }

  async read(location: string): Promise<Buffer | undefined> {
    try {
      return await buffer(this.stream(location));
    } catch (error) {
      if (error instanceof MissingObject) return undefined;
      throw error;
    }
  }

  async write(location: string, Body: Buffer): Promise<void> {
    await this.#send("written", location, (client, object) =>
      client.send(new PutObjectCommand({ ...object, Body }), this.#options),
    );
  }

  async upload(location: string, path: string): Promise<void> {
    await this.#send("written", location, (client, object) =>
      uploadFile(client, object, path, this.#options),
    );
    await this.#cache.offer(await this.#cacheKey(location), path);
  }

  localPaths(locations: string[]): Promise<string[]> {
    return inParallel(locations, PARALLEL_FILES, async (location) =>
      this.#cache.get(await this.#cacheKey(location), (path) =>
        writeFile(path, this.stream(location)),
      ),
    );
  }

  /** Locations start as `folder` is spelt, so `s3a://` stays `s3a://`. */
  list(folder: string): AsyncIterable<S3Object> {
    return this.startingWith(folder.endsWith("/") ? folder : `${folder}/`);
  }

  /** The objects whose locations start with this text. */
  async *startingWith(prefix: string): AsyncGenerator<S3Object> {
    const { key } = parseS3(prefix);
    const bucketUrl = prefix.slice(0, prefix.length - key.length).replace(/\/?$/, "/");
    let ContinuationToken: string | undefined;
    do {
      const page = await this.#send("listed", prefix, (client, { Bucket }) =>
        client.send(
          new ListObjectsV2Command({ Bucket, Prefix: key, ContinuationToken }),
          this.#options,
        ),
      );
      for (const { Key = "", Size = 0, LastModified, ETag = "" } of page.Contents ?? []) {
        // Consoles make these to show an empty folder.
        if (Key.endsWith("/")) continue;
        const modifiedAt = LastModified ?? new Date();
        yield { location: bucketUrl + Key, bytes: Size, modifiedAt, version: ETag };
      }
      ContinuationToken = page.IsTruncated ? page.NextContinuationToken : undefined;
    } while (ContinuationToken);
  }

  /** One request each: stores disagree on the checksum that a bulk delete needs. */
  async remove(locations: string[]): Promise<void> {
    await inParallel(locations, PARALLEL_REMOVALS, async (location) => {
      await this.#send("removed", location, (client, object) =>
        client.send(new DeleteObjectCommand(object), this.#options).catch((error: unknown) => {
          if (!(error instanceof Error) || error.name !== "NoSuchKey") throw error;
        }),
      );
      await this.#cache.forget(await this.#cacheKey(location));
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#cache[Symbol.asyncDispose]();
  }
}
