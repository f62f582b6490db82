import { Long } from "mongodb";
import { describe, expect, test } from "vitest";
import { MIXED_IDS, ofCases } from "../sources/mongodb-type-cases.ts";
import { mongoDatabase } from "../support/mongodb.ts";
import { nested } from "../support/sinks.ts";
import { capturing, HISTORY, LOG } from "./support.ts";

/** A pipeline of the collection `t` that has taken its snapshot. The server keeps no post-images. */
async function following(documents, sinks: object = { t: {} }, own?) {
  const mongo = await mongoDatabase(own);
  const t = mongo.db.collection("t");
  await t.insertMany(documents);
  const p = capturing(
    Object.fromEntries(
      Object.entries(sinks).map(([name, keys]) => [name, [mongo.captured("t"), keys]]),
    ),
  );
  await p.run();
  return { ...mongo, t, p };
}

async function problemOf(p) {
  const { json } = await p.json(["check", "m.json"]);
  return json.tables[0].problem;
}

describe("a MongoDB change stream", () => {
  test("S1: every type is the same by snapshot, by insert and by update", async () => {
    const [values, types, texts] = [0, 1, 2].map(ofCases);
    const { p, t } = await following([{ _id: 1, ...values }, { _id: 2 }]);
    await t.updateOne({ _id: 2 }, { $set: values });
    await t.insertOne({ _id: 3, ...values });
    await p.run();
    expect(await p.types("t")).toMatchObject(types);
    const list = Object.keys(texts).map((name) => `"${name}"::text as "${name}"`);
    expect(await p.read(`select ${list.join(", ")} from t`)).toEqual([texts, texts, texts]);
  });

  test("P6, D2, M2: $unset, a new field, an emptied list, and an update of what is then deleted", async () => {
    const documents = [1, 2].map((_id) => ({ _id, v: "x", items: [{ tags: ["a"] }] }));
    const { p, t } = await following([...documents, { _id: 3, items: [{ tags: ["b"] }] }], {
      t: nested(),
    });
    await t.updateOne({ _id: 1 }, { $unset: { v: 1 }, $set: { tier: "gold", items: [] } });
    await t.updateOne({ _id: 2 }, { $set: { v: "y" } });
    await t.deleteOne({ _id: 2 });
    await p.run();
    expect(await p.shown("id, v, tier", "t")).toEqual(["1 null gold", "3 null null"]);
    expect(await p.shown("value", "t__items__tags")).toEqual(["b"]);
  });

  test("S5: a change reaches only its own id, and an id may change its type", async () => {
    const { p, t } = await following(MIXED_IDS.map((_id, n) => ({ _id, n })));
    for (const [n, _id] of MIXED_IDS.entries())
      await (n % 2 ? t.deleteOne({ _id }) : t.updateOne({ _id }, { $inc: { n: 100 } }));
    await t.replaceOne({ _id: 7 }, { _id: Long.fromInt(7), n: 200 });
    await p.run();
    await t.updateOne({ _id: 1.5 }, { $inc: { n: 200 } });
    await p.run();
    await t.updateOne({ _id: 7 }, { $inc: { n: 1 } });
    await p.run();
    const left = await t.find().toArray();
    expect(await p.shown("n", "t")).toEqual(left.map(({ n }) => String(n)).toSorted());
  });

  test("gives each version with no post-images, and its resume token under the naming olake", async () => {
    const olake = { ...LOG, options: { technical_columns_naming: "olake" } };
    const { p, t } = await following([{ _id: 1, v: "a" }], { history: HISTORY, log: olake });
    const stream = t.watch();
    await stream.tryNext();
    for (const v of ["b", "c"]) await t.updateOne({ _id: 1 }, { $set: { v } });
    const { _id: token } = await stream.next();
    await stream.close();
    await p.run();
    expect(await p.shown("v, __rowprint__is_current", "history")).toEqual([
      "a false",
      "b false",
      "c true",
    ]);
    expect(await p.shown("_olake_id, _op_type, v", "log")).toEqual(["1 r a", "1 u b", "1 u c"]);
    const [row] = await p.read("select _cdc_resume_token as token from t where v = 'b'", "log");
    expect([row.token.slice(0, 18), p.warnings]).toEqual([token["_data"].slice(0, 18), []]);
  });

  test("W3: a transaction that was open during a run, and spans replies, lands whole and once", async () => {
    const { p, t, client } = await following([{ _id: -1 }], { t: LOG });
    await using session = client.startSession();
    session.startTransaction();
    const many = Array.from({ length: 10_000 }, (_, _id) => ({ _id, text: "x".repeat(2000) }));
    await t.insertMany(many, { session });
    await t.insertOne({ _id: -2 });
    await p.run();
    await session.commitTransaction();
    await p.run();
    expect(await p.run()).toEqual([]);
    expect(await p.shown("count(*), count(distinct id)", "t")).toEqual(["10002 10002"]);
  });

  test("a field with a technical column's name is refused until it is excluded", async () => {
    const { db, captured } = await mongoDatabase();
    const t = db.collection("t");
    await t.insertMany([{ _id: 1 }, { _id: 2, __rowprint__op: "delete" }]);
    const p = capturing({ t: [captured("t")] });
    await expect(p.run()).rejects.toThrow(/__rowprint__op.*reserved.*exclude/is);
    p.use({ t: [captured("t", { exclude: "__rowprint__op" })] });
    await p.run();
    await t.insertOne({ _id: 3, __rowprint__op: "delete" });
    await p.run();
    expect(await p.inOrder("__rowprint__op", "t")).toEqual(["read", "read", "insert"]);
  });

  test("follows two databases with one reader", async () => {
    const both = [await mongoDatabase(), await mongoDatabase()];
    const insert = (_id) =>
      Promise.all(both.map(({ db }, n) => db.collection("t").insertOne({ _id: _id + n })));
    await insert(10);
    const p = capturing({ a: [both[0].captured("t")], b: [both[1].captured("t")] });
    await p.run();
    await insert(20);
    await p.run();
    expect([await p.shown("id", "a"), await p.shown("id", "b")]).toEqual([
      ["10", "20"],
      ["11", "21"],
    ]);
  });

  test("G3: a collection that was made again is a gap", async () => {
    const { p, t } = await following([{ _id: 1 }]);
    await t.drop();
    await t.insertOne({ _id: 2 });
    await expect(p.run()).rejects.toThrow(/gap.*dropped.*--full-refresh/s);
    await p.run({ fullRefresh: true });
    expect(await p.shown("id", "t")).toEqual(["2"]);
  });

  test("warns where the server has forgotten a version, and still ends as the source", async () => {
    const flags = ["--setParameter", "minSnapshotHistoryWindowInSeconds=0", "--syncdelay=1"];
    const { p, t, db } = await following([{ _id: 1 }, { _id: 2 }], { t: {} }, { flags });
    await t.updateMany({}, { $set: { v: "old" } });
    const { operationTime } = await db.command({ hello: 1 });
    await t.updateOne({ _id: 1 }, { $set: { v: "new" } });
    await t.deleteOne({ _id: 2 });
    const past = { find: "t", readConcern: { level: "snapshot", atClusterTime: operationTime } };
    await expect
      .poll(() => db.command(past).catch(({ codeName }) => codeName), { timeout: 30_000 })
      .toBe("SnapshotTooOld");
    await p.run();
    expect(await p.shown("id, v", "t")).toEqual(["1 new"]);
    expect(p.warnings).toEqual([expect.stringContaining("changeStreamPreAndPostImages")]);
  });
});

describe("check", () => {
  test("refuses a view, and any key but _id", async () => {
    const { db, captured } = await mongoDatabase();
    await db.collection("t").insertOne({ code: 1 });
    await db.createCollection("v", { viewOn: "t", pipeline: [] });
    expect(await problemOf(capturing({ v: [captured("v"), LOG] }))).toMatch(/is a view/);
    const keyed = { strategy: { unique_key: "code" } };
    expect(await problemOf(capturing({ t: [captured("t"), keyed] }))).toMatch(/only by _id/);
  });

  test("says how to make a replica set of a server that can only be read whole", async () => {
    const { db, source, captured } = await mongoDatabase({ standalone: true });
    await db.collection("t").insertOne({ _id: 1 });
    const p = capturing({ t: [captured("t")] });
    expect(await problemOf(p)).toMatch(/--replSet.*rs\.initiate/s);
    await p.load(source("t"));
    expect(await p.shown("id", "t")).toEqual(["1"]);
  });

  test("names a missing privilege, with a grant that is enough", async () => {
    const { db, name, server } = await mongoDatabase({ auth: true });
    await db.collection("t").insertOne({ _id: 1 });
    const privileges = [{ resource: { db: name, collection: "t" }, actions: ["find"] }];
    await db.command({ createRole: "finder", privileges, roles: [] });
    await db.command({ createUser: "loader", pwd: "secret-word", roles: ["finder"] });
    const url = `mongodb://loader:secret-word@127.0.0.1:${server.port}/${name}`;
    const p = capturing({
      t: [{ type: "mongodb", url, table: "t", options: { incremental_strategy: "cdc" } }],
    });
    await p.load({ type: "mongodb", url, table: "t" }, { table: "whole" });
    expect(await p.shown("id", "whole")).toEqual(["1"]);
    expect(await problemOf(p)).toContain(
      `db.getSiblingDB("${name}").grantRolesToUser("loader", [{role: "read", db: "${name}"}])`,
    );
    await db.command({ grantRolesToUser: "loader", roles: [{ role: "read", db: name }] });
    await p.run();
    await db.collection("t").updateOne({ _id: 1 }, { $set: { v: "x" } });
    await p.run();
    expect(await p.shown("id, v", "t")).toEqual(["1 x"]);
  });
});
