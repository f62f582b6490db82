import { type Document, type MongoClient, Timestamp } from "mongodb";
import { z } from "zod";
import { classify } from "./errors.ts";
import type { Server } from "./url.ts";

export interface Access {
  server: Server;
  signal: AbortSignal;
  warn(message: string): void;
}

const Hello = z.object({
  setName: z.string().optional(),
  msg: z.string().optional(),
  maxWireVersion: z.number(),
  operationTime: z.instanceof(Timestamp).optional(),
});

export interface Deployment {
  kind: "standalone" | "replica set" | "sharded";
  wireVersion: number;
  /** The cluster time of its latest write; a standalone server has none. */
  time: Timestamp | undefined;
}

/** A full 16 MB reply of small documents outlives the young heap, and piles up in the old one. */
const REPLY_DOCUMENTS = 2000;

/** The log is read there, and a secondary's clock may be behind a saved position. */
export const ON_PRIMARY = { readPreference: "primary" } as const;

export const asBuffer = ({ buffer, byteOffset, length }: Uint8Array): Buffer =>
  Buffer.from(buffer, byteOffset, length);

/** A pool of connections for one task, whose failures are our errors. An abort closes it. */
export class Connection implements AsyncDisposable {
  readonly client: MongoClient;
  readonly #signal: AbortSignal;
  readonly #failed: string;
  readonly #onAbort = () => void this[Symbol.asyncDispose]();

  /** `task` ends the sentence "Could not …". It connects on first use. */
  constructor({ server, signal }: Access, task: string) {
    signal.throwIfAborted();
    this.client = server.newClient();
    this.#signal = signal;
    this.#failed = `Could not ${task} on MongoDB at ${server.name}`;
    signal.addEventListener("abort", this.#onAbort);
  }

  /** For work whose result goes on using the connection, and closes it. */
  static async handOver<T>(
    access: Access,
    task: string,
    work: (connection: Connection) => Promise<T>,
  ): Promise<T> {
    const connection = new Connection(access, task);
    try {
      return await work(connection);
    } catch (error) {
      await connection[Symbol.asyncDispose]();
      throw error;
    }
  }

  async attempt<T>(work: (client: MongoClient) => Promise<T>): Promise<T> {
    try {
      this.#signal.throwIfAborted();
      return await work(this.client);
    } catch (error) {
      this.#signal.throwIfAborted();
      throw classify(error, this.#failed);
    }
  }

  /** Runs a command where the URL's read preference says. */
  command(database: string, command: Document, options: Document = {}): Promise<Document> {
    return this.attempt((client) =>
      client.db(database).command(command, { readPreference: client.readPreference, ...options }),
    );
  }

  /** The undecoded documents of a command's cursor, a reply at a time. */
  async *replies(database: string, command: Document): AsyncGenerator<Buffer[]> {
    const { readPreference } = this.client;
    const cursor = this.client
      .db(database)
      .runCursorCommand(command, { raw: true, readPreference })
      .setBatchSize(REPLY_DOCUMENTS);
    try {
      while (await this.attempt(() => cursor.hasNext())) {
        const documents: unknown[] = cursor.readBufferedDocuments();
        yield documents.filter((each) => each instanceof Uint8Array).map(asBuffer);
      }
    } finally {
      await cursor.close().catch(() => {});
    }
  }

  async documents(database: string, command: Document): Promise<Buffer[]> {
    const replies: Buffer[][] = [];
    for await (const reply of this.replies(database, command)) replies.push(reply);
    return replies.flat();
  }

  async deployment(options: Document = {}): Promise<Deployment> {
    const hello = Hello.parse(await this.command("admin", { hello: 1 }, options));
    const kind =
      hello.msg === "isdbgrid" ? "sharded" : hello.setName ? "replica set" : "standalone";
    return { kind, wireVersion: hello.maxWireVersion, time: hello.operationTime };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#signal.removeEventListener("abort", this.#onAbort);
    // What was read stands, whether or not the server hears the goodbye.
    await this.client.close().catch(() => {});
  }
}
