import { type ClientSession, type Document, Long, Timestamp } from "mongodb";
import { z } from "zod";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { sha256 } from "../../model/ids.ts";
import { memberOf, membersOf, textOf, TYPE, type Value } from "./bson.ts";
import { asBuffer, type Connection, ON_PRIMARY } from "./connection.ts";

/** A cluster time as 16 hex digits, which sort as the oplog does. */
export const atOf = (time: Timestamp): string => time.toBigInt().toString(16).padStart(16, "0");
export const timeOf = (at: string): Timestamp => new Timestamp(BigInt(`0x${at}`));

/** A resume token is hex: a byte for the type, and then the cluster time. */
const atOfToken = (token: string) => token.slice(2, 18).toLowerCase();

/** A place in the stream. */
export interface Mark {
  token: string;
  /** The token of an event whose `_id` is a long or a double comes with a second part. */
  isWhole: boolean;
  /** The same for all events of a transaction. */
  at: string;
}

export interface ChangeEvent extends Mark {
  /** In milliseconds, by the server's clock. */
  wallTime: number;
  operation: string;
  /** `database.collection`, and for a rename also the new name. */
  namespaces: string[];
  id: Value | undefined;
  /** Absent from an update unless the server kept a post-image. */
  document: Buffer | undefined;
}

/** Its mark says how far the server has searched the oplog. */
export interface Reply extends Mark {
  events: ChangeEvent[];
}

export type Start = { token: string } | { at: string };

/** The one database that these tables are in, or `admin` for a stream of every database. */
export function scopeOf(tables: TableName[]): string {
  const [database = "admin", ...others] = new Set(tables.map(({ schema }) => schema));
  return others.length === 0 ? database : "admin";
}

/** The server looks for a token's own event, which a stream of other tables may lack. */
export function filterOf(tables: TableName[]): string {
  return sha256([...new Set(tables.map(formatTable))].toSorted().join("\0")).slice(0, 16);
}

function pipelineOf(tables: TableName[], start: Start): Document[] {
  const named = (field: string) =>
    tables.map(({ schema, name }) => ({ [`${field}.db`]: schema, [`${field}.coll`]: name }));
  const options = {
    fullDocument: "whenAvailable",
    ...(scopeOf(tables) === "admin" && { allChangesForCluster: true }),
    ...("token" in start
      ? { startAfter: { _data: start.token } }
      : { startAtOperationTime: timeOf(start.at) }),
  };
  return [
    { $changeStream: options },
    { $match: { $or: [...named("ns"), ...named("to")] } },
    // With it, an event could be twice the size of a document, which is more than a reply holds.
    { $unset: "updateDescription" },
  ];
}

function textIn(document: Value | undefined, name: string): string {
  const value = memberOf(document?.bytes, name);
  return value ? textOf(value) : "";
}

function markOf(resumeToken: Value | undefined): Mark {
  const token = textIn(resumeToken, "_data");
  return { token, at: atOfToken(token), isWhole: !memberOf(resumeToken?.bytes, "_typeBits") };
}

function parseEvent(bytes: Buffer): ChangeEvent {
  const fields = new Map(membersOf(bytes));
  const mark = markOf(fields.get("_id"));
  const [operation, document] = [fields.get("operationType"), fields.get("fullDocument")];
  return {
    ...mark,
    wallTime: Number(fields.get("wallTime")?.bytes.readBigInt64LE() ?? timeOf(mark.at).t * 1000),
    operation: operation ? textOf(operation) : "",
    namespaces: [fields.get("ns"), fields.get("to")]
      .filter((each) => each !== undefined)
      .map((each) => `${textIn(each, "db")}.${textIn(each, "coll")}`),
    id: memberOf(fields.get("documentKey")?.bytes, "_id"),
    document: document?.type === TYPE.object ? document.bytes : undefined,
  };
}

/** The driver's own change stream decodes documents, and hides where a reply ends. */
export class ChangeStream implements AsyncDisposable {
  readonly #connection: Connection;
  readonly #scope: string;
  readonly #tables: TableName[];
  readonly #session: ClientSession;
  #id = 0n;

  constructor(connection: Connection, tables: TableName[]) {
    this.#connection = connection;
    this.#scope = scopeOf(tables);
    this.#tables = tables;
    this.#session = connection.client.startSession({ causalConsistency: false });
  }

  /** A start by time includes the events at that time. */
  open(start: Start, batchSize: number): Promise<Reply> {
    const pipeline = pipelineOf(this.#tables, start);
    return this.#send({ aggregate: 1, pipeline, cursor: { batchSize } });
  }

  /** The server ends a stream when its database is dropped. */
  get isEnded(): boolean {
    return this.#id === 0n;
  }

  /** An empty reply means that the server has nothing more up to its token. */
  next(waitMs: number): Promise<Reply> {
    const getMore = Long.fromBigInt(this.#id);
    return this.#send({ getMore, collection: "$cmd.aggregate", maxTimeMS: waitMs });
  }

  async #send(command: Document): Promise<Reply> {
    const options = { raw: true, session: this.#session, ...ON_PRIMARY };
    const reply = await this.#connection.command(this.#scope, command, options);
    const cursor = new Map(membersOf(asBuffer(z.instanceof(Uint8Array).parse(reply.cursor))));
    this.#id = cursor.get("id")?.bytes.readBigInt64LE() ?? 0n;
    const batch = cursor.get("firstBatch") ?? cursor.get("nextBatch");
    const events = batch ? membersOf(batch.bytes).map(([, { bytes }]) => parseEvent(bytes)) : [];
    return { events, ...markOf(cursor.get("postBatchResumeToken")) };
  }

  /** Closing the connection then tells the server, which ends the session's cursor. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.#session.endSession();
  }
}
