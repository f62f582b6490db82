import { Timestamp } from "mongodb";
import { z } from "zod";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import type { LoggedTable } from "../change-log.ts";
import { describeCollection, tableOf } from "./catalog.ts";
import { atOf, ChangeStream, scopeOf, type Start } from "./change-stream.ts";
import { type Connection, type Deployment, ON_PRIMARY } from "./connection.ts";
import { HISTORY_LOST, isServerError, UNAUTHORIZED } from "./errors.ts";
import { gap, historyLost } from "./position.ts";

/** That of MongoDB 6.0. */
const LEAST_WIRE_VERSION = 17;

const refusal = (message: string, hint: string) => new RowprintError("source", message, { hint });

/** The server's cluster time, or why it has no change stream that can be followed. */
export function clusterTime({ kind, wireVersion, time }: Deployment, place: string) {
  if (kind === "sharded") {
    return refusal(
      `${place} is a sharded cluster, and incremental_strategy: cdc reads replica sets only`,
      "Load it by incremental_column, or with mode: snapshot_diff.",
    );
  }
  if (!time) {
    return refusal(
      `${place} is not a replica set, and so has no change stream`,
      "Start mongod with --replSet rs0, and run rs.initiate(). One member is enough.",
    );
  }
  if (wireVersion >= LEAST_WIRE_VERSION) return atOf(time);
  return refusal(`${place} is older than MongoDB 6.0`, "Upgrade it, or use incremental_column.");
}

async function missingPrivilege(connection: Connection, scope: string): Promise<RowprintError> {
  const users = z.array(z.object({ user: z.string(), db: z.string() }));
  const { authInfo } = z
    .object({ authInfo: z.object({ authenticatedUsers: users }) })
    .parse(await connection.command("admin", { connectionStatus: 1 }));
  const [{ user, db } = { user: "USER", db: "admin" }] = authInfo.authenticatedUsers;
  const [role, what] = scope === "admin" ? ["readAnyDatabase", "every database"] : ["read", scope];
  const quoted = JSON.stringify;
  return refusal(
    `The user ${user} lacks the privileges changeStream and find on ${what}`,
    `Run db.getSiblingDB(${quoted(db)}).grantRolesToUser(${quoted(user)}, [{role: "${role}", db: ${quoted(scope)}}]).`,
  );
}

/** Whether a stream can start here; false if the server answers with one of these codes. */
async function canStart(
  connection: Connection,
  tables: TableName[],
  start: Start,
  ...codes: number[]
) {
  await using stream = new ChangeStream(connection, tables);
  try {
    await stream.open(start, 1);
    return true;
  } catch (error) {
    if (isServerError(error, ...codes)) return false;
    throw error;
  }
}

/** Empty if the user may not read the oplog. A stream does not notice that a restore began a new one. */
async function oplogStart(connection: Connection): Promise<string> {
  try {
    const first = await connection.attempt((client) =>
      client
        .db("local")
        .collection("oplog.rs")
        .findOne({}, { projection: { ts: 1 }, ...ON_PRIMARY }),
    );
    return first?.ts instanceof Timestamp ? atOf(first.ts) : "";
  } catch (error) {
    if (isServerError(error, UNAUTHORIZED)) return "";
    throw error;
  }
}

async function problemOf(connection: Connection, logged: LoggedTable, now: string) {
  const { key, position } = logged;
  const table = tableOf(logged.stream);
  const name = formatTable(table);
  const collection = await describeCollection(connection, table);
  if (collection && collection.type !== "collection") {
    return refusal(
      `${name} is a ${collection.type}, which has no change stream`,
      "Leave it out with exclude_tables, or load it without incremental_strategy: cdc.",
    );
  }
  if (key.join() !== "_id") {
    return refusal(
      `A change stream names a deleted document only by _id, so that must be the key of ${name}`,
      "Remove sink.strategy.unique_key, and do not exclude _id.",
    );
  }
  if (!position) return undefined;
  if (!collection || (position.uuid && collection.uuid && position.uuid !== collection.uuid))
    return gap(table, position.at, "the collection was dropped or renamed, or the server replaced");
  if (position.at > now)
    return gap(table, position.at, "the server is behind that position, as if it was restored");
  return undefined;
}

export async function inspectTables(connection: Connection, tables: LoggedTable[], place: string) {
  const now = clusterTime(await connection.deployment(ON_PRIMARY), place);
  if (now instanceof RowprintError) return tables.map(() => [now]);
  const names = tables.map(({ stream }) => tableOf(stream));
  if (!(await canStart(connection, names, { at: now }, UNAUTHORIZED))) {
    const problem = await missingPrivilege(connection, scopeOf(names));
    return tables.map(() => [problem]);
  }

  const start = await oplogStart(connection);
  const isKept = new Map<string, boolean>();
  const problems: RowprintError[][] = [];
  for (const logged of tables) {
    const problem = await problemOf(connection, logged, now);
    const at = problem ? undefined : logged.position?.at;
    if (at && !isKept.has(at))
      isKept.set(at, at >= start && (await canStart(connection, names, { at }, ...HISTORY_LOST)));
    if (at && !isKept.get(at)) problems.push([historyLost(tableOf(logged.stream), at)]);
    else problems.push(problem ? [problem] : []);
  }
  return problems;
}
