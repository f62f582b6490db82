import type { Document } from "mongodb";
import pLimit from "p-limit";
import type { TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import { memberOf, sendable, type Value } from "./bson.ts";
import { type ChangeEvent, timeOf } from "./change-stream.ts";
import type { Connection } from "./connection.ts";
import { idText } from "./document-json.ts";
import { isServerError, SNAPSHOT_GONE } from "./errors.ts";
import { readingAt, readingSince } from "./view.ts";

const SIDE_BY_SIDE = 8;
/** InvalidOptions: a capped collection has no snapshots. */
const NO_SNAPSHOTS = [...SNAPSHOT_GONE, 72];

function idToSend(id: Value | undefined, { schema, name }: TableName): unknown {
  const value = id && sendable(id);
  if (value !== undefined) return value;
  throw new RowprintError(
    "bad_data",
    `A document of ${schema}.${name} was updated whose _id the driver cannot send`,
    {
      hint: "Turn on changeStreamPreAndPostImages for the collection, and run with --full-refresh.",
    },
  );
}

async function fill(
  connection: Connection,
  table: TableName,
  updates: ChangeEvent[],
  concern: Document,
): Promise<void> {
  const filter = { _id: { $in: updates.map(({ id }) => idToSend(id, table)) } };
  const found = await connection.documents(table.schema, { find: table.name, filter, ...concern });
  const byId = new Map(found.map((document) => [idText(memberOf(document, "_id")), document]));
  for (const update of updates) update.document = byId.get(idText(update.id));
}

/**
 * Gives updates that have no post-image their documents: as their transaction left them if the
 * server still knows that, else as they are now. One that has been deleted since gets none.
 */
export async function lookUp(connection: Connection, table: TableName, updates: ChangeEvent[]) {
  const transactions = new Map<string, ChangeEvent[]>();
  for (const update of updates)
    if (!transactions.get(update.at)?.push(update)) transactions.set(update.at, [update]);
  const newest = updates.at(-1)?.at ?? "";
  const tooOld: ChangeEvent[] = [];
  let forgotten = "";

  const asItWas = async ([at, events]: [string, ChangeEvent[]]) => {
    try {
      if (at > forgotten) return await fill(connection, table, events, readingAt(timeOf(at)));
    } catch (error) {
      if (!isServerError(error, ...NO_SNAPSHOTS)) throw error;
      if (at > forgotten) forgotten = at;
    }
    tooOld.push(...events);
  };
  // Newest first, so that one refusal answers for all that are older.
  await pLimit(SIDE_BY_SIDE).map([...transactions].toReversed(), asItWas);
  if (tooOld.length > 0) await fill(connection, table, tooOld, readingSince(timeOf(newest)));
  return { areExact: tooOld.length === 0 };
}
