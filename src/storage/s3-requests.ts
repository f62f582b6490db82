import { setMaxListeners } from "node:events";
import { RowprintError } from "../model/errors.ts";
import { parseS3 } from "./location.ts";
import { connect } from "./s3-client.ts";
import { type Action, s3Error } from "./s3-errors.ts";
import type { S3Settings, StorageOptions } from "./s3-settings.ts";
import type { Call } from "./s3-transfer.ts";

/** What reading or copying a missing object fails with. */
export class MissingObject extends RowprintError {}

/** Sends requests under one set of settings and one signal, and explains their failures. */
export class S3Requests {
  readonly #settings: S3Settings;
  readonly #side: "source" | "sink";
  readonly #signal: AbortSignal | undefined;

  constructor(settings: S3Settings, { signal, side = "sink" }: Omit<StorageOptions, "s3">) {
    this.#settings = settings;
    this.#side = side;
    this.#signal = signal;
    // Each request under way listens to it, and Node warns of more than ten.
    if (signal) setMaxListeners(0, signal);
  }

  async server(): Promise<string | undefined> {
    return (await connect(this.#settings)).server;
  }

  async send<T>(action: Action, location: string, request: (call: Call) => Promise<T>): Promise<T> {
    const { bucket, key } = parseS3(location);
    const { client } = await connect(this.#settings);
    const options = this.#signal ? { abortSignal: this.#signal } : {};
    try {
      return await request({ client, object: { Bucket: bucket, Key: key }, options });
    } catch (error) {
      throw await this.explain(error, action, location);
    }
  }

  async explain(error: unknown, action: Action, location: string): Promise<Error> {
    this.#signal?.throwIfAborted();
    return s3Error(error, { action, location, server: await this.server(), side: this.#side });
  }

  missing(location: string): MissingObject {
    return new MissingObject(this.#side, `${location} does not exist`, {
      hint: "Check that nothing else removes files there.",
    });
  }
}
