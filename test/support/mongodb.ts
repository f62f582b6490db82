import { randomBytes } from "node:crypto";
import { MongoClient } from "mongodb";
import { onTestFinished } from "vitest";
import { startMongo } from "../../scripts/servers/mongodb.mjs";
import { sharedServerUrl } from "./servers.ts";

/** An empty database for one test: on the shared replica set or, given `startMongo`'s options, on its own. */
export async function mongoDatabase(own?) {
  const server = own && (await startMongo(own));
  const name = `test_${randomBytes(6).toString("hex")}`;
  const url = Object.assign(new URL(server?.url ?? sharedServerUrl("mongodb")), { pathname: name });
  if (url.username) url.searchParams.set("authSource", "admin");
  const client = new MongoClient(url.href, { minHeartbeatFrequencyMS: 50 });
  const db = client.db();
  onTestFinished(async () => {
    if (!server) await db.dropDatabase();
    await client.close();
    await server?.stop();
  });
  const source = (table, options = {}) => ({ type: "mongodb", url: url.href, table, options });
  return {
    name,
    url: url.href,
    server,
    client,
    db,
    source,
    captured: (table, options = {}) => source(table, { incremental_strategy: "cdc", ...options }),
    /** A collection for which the server keeps each version of a document. */
    withImages: (table) =>
      db.createCollection(table, { changeStreamPreAndPostImages: { enabled: true } }),
  };
}
