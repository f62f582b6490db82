import { vi } from "vitest";
import { mongoDatabase } from "../support/mongodb.ts";

const WRITES = {
  insert: (collection, _id, v, options) => collection.insertOne({ _id, v }, options),
  update: (collection, _id, v, options) => collection.updateOne({ _id }, { $set: { v } }, options),
  delete: (collection, _id, _v, options) => collection.deleteOne({ _id }, options),
};

/** Writes until the oplog has rolled over all that it holds now. It is cut only at a checkpoint. */
async function rollOver(client) {
  const { operationTime } = await client.db().command({ hello: 1 });
  await vi.waitUntil(
    async () => {
      await client
        .db("noise")
        .collection("large")
        .insertOne({ text: "x".repeat(500_000) });
      const first = await client
        .db("local")
        .collection("oplog.rs")
        .findOne({}, { projection: { ts: 1 } });
      return first.ts.greaterThan(operationTime);
    },
    { timeout: 60_000, interval: 100 },
  );
}

export const MONGODB_LOG = {
  name: "mongodb",
  async start({ ownServer = false } = {}) {
    const { client, db, server, captured, withImages } = await mongoDatabase(
      ownServer ? { flags: ["--oplogSize=1", "--syncdelay=1"] } : undefined,
    );
    const documents = (count) =>
      Array.from({ length: count }, (_, at) => ({ _id: at + 1, v: "x" }));
    return {
      source: captured,
      create: withImages,
      transact: (steps) =>
        client.withSession((session) =>
          session.withTransaction(async () => {
            for (const [op, table, id, v] of steps)
              await WRITES[op](db.collection(table), id, v, { session });
          }),
        ),
      fill: (table, count) => db.collection(table).insertMany(documents(count)),
      rows: async (table) =>
        (await db.collection(table).find().toArray()).map(({ _id, v }) => [String(_id), v]),
      makeNoise: () => db.collection("noise").insertMany(documents(1000)),
      restart: () => server.restart(),
      loseLog: () => rollOver(client),
    };
  },
};
