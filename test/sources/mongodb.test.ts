import { createHash } from "node:crypto";
import { Decimal128, Long, ObjectId } from "mongodb";
import { describe, expect, test } from "vitest";
import { freePort } from "../../scripts/servers/server.mjs";
import { parseUrl } from "../../src/sources/mongodb/url.ts";
import { mongoDatabase } from "../support/mongodb.ts";
import { append, loading, merge, nested, SINKS } from "../support/sinks.ts";
import { MIXED_IDS } from "./mongodb-type-cases.ts";

async function setUp(documents, sink = SINKS[0]) {
  const mongo = await mongoDatabase();
  const t = mongo.db.collection("t");
  await t.insertMany(documents);
  return { ...mongo, t, p: loading(sink) };
}

const numbered = (count, fields = (_n) => ({})) =>
  Array.from({ length: count }, (_, n) => ({ _id: n, ...fields(n) }));
const mixed = () => MIXED_IDS.map((_id, n) => ({ _id, n, version: 1 }));

describe("documents", () => {
  test("N1, N3, M6: differing shapes become child tables, with every digit", async () => {
    const price = Decimal128.fromString("12345678901234567890.000000000007");
    const { p, source } = await setUp([
      { _id: 1, items: [{ price, n: Long.MAX_VALUE }, { tags: ["x", "x"] }] },
      { _id: 2, items: [], note: "only here" },
    ]);
    await p.load(source("t"), nested());
    expect(await p.rows("_id, note")).toEqual([
      ["1", null],
      ["2", "only here"],
    ]);
    expect(await p.rows("price, n", "t__items")).toEqual([
      [price.toString(), "9223372036854775807"],
      [null, null],
    ]);
    expect(await p.rows("value, __rowprint__list_index", "t__items__tags")).toEqual([
      ["x", "0"],
      ["x", "1"],
    ]);
  });

  test("normalization: false keeps the id and the document", async () => {
    const { p, source } = await setUp([{ _id: "a", deep: { n: Long.MAX_VALUE } }]);
    await p.load(source("t"), { options: { normalization: false, lineage: false } });
    expect(await p.rows("*")).toEqual([["a", '{"_id":"a","deep":{"n":9223372036854775807}}']]);
  });

  test("a row id hashes the key as canonical Extended JSON", async () => {
    const oid = "65f1a2b3c4d5e6f708192a3b";
    const ids = [7, "7\u001F", new ObjectId(oid), Long.fromInt(8), { b: 1.5, a: new Date(5) }];
    const { p, source, name } = await setUp(ids.map((_id, n) => ({ _id, n })));
    await p.load(source("t"));
    const hashes = [
      '{"$numberInt":"7"}',
      String.raw`"7\u001f"`,
      `{"$oid":"${oid}"}`,
      '{"$numberLong":"8"}',
      '{"b":{"$numberDouble":"1.5"},"a":{"$date":{"$numberLong":"5"}}}',
    ].map((id) =>
      createHash("sha256")
        .update(
          `{"key":{"_id":${id}},"source_schema":"${name}","source_table":"t","source_type":"mongodb"}`,
        )
        .digest("hex"),
    );
    expect((await p.rows("n, __rowprint__row_id")).map(([, id]) => id)).toEqual(hashes);
  });

  test("a rejected document is replayed under its own row id", async () => {
    const { p, t, source } = await setUp([{ _id: new ObjectId(), v: 4 }]);
    await p.load(source("t"), merge());
    await t.insertOne({ v: "n/a" });
    expect(await p.load(source("t"), merge())).toMatchObject({ quarantined_rows: 1 });
    await p.replay(source("t"), merge(), { columns: { v: { type: "text" } } });
    await p.load(source("t"), { table: "fresh" });
    expect(await p.rows("_id, v, __rowprint__row_id")).toEqual(
      await p.rows("_id, v, __rowprint__row_id", "fresh"),
    );
  });

  test("a masked id is in no row and no rejected record", async () => {
    const { p, source } = await setUp([
      { _id: "ada@example.com", v: 1 },
      { _id: "bob@example.com", v: "x" },
    ]);
    p.write(".env", "ROWPRINT_MASK_KEY=a-long-secret-for-this-test");
    await p.load(source("t"), {}, { columns: { _id: { mask: "hash" }, v: { type: "bigint" } } });
    const kept = [await p.rows("*"), await p.quarantine()];
    expect(kept.map(({ length }) => length)).toEqual([1, 1]);
    expect(JSON.stringify(kept)).not.toContain("example.com");
  });
});

describe("ids of several types", () => {
  test("S5: chunks of one, killed midway, give each document once", async () => {
    const { p, source } = await setUp(mixed());
    const chunked = source("t", { chunk_rows: 1, max_threads: 2 });
    p.write("m.json", p.manifest(chunked, merge()));
    const killed = await p.cli(["run", "m.json"], { ROWPRINT_CRASH_AT: "batch_staged:3" });
    expect(killed.signal).toBe("SIGKILL");
    await p.load(chunked, merge());
    const all = String(MIXED_IDS.length);
    expect(await p.rows("count(*), count(distinct n), count(distinct __rowprint__row_id)")).toEqual(
      [[all, all, all]],
    );
  });

  test.each([
    ["a merge", SINKS[1], merge()],
    [
      "a diff with no lineage",
      SINKS[2],
      { strategy: { mode: "snapshot_diff" }, options: { lineage: false } },
    ],
    ["the naming olake", SINKS[0], { ...merge(), options: { technical_columns_naming: "olake" } }],
  ])("stay apart under %s, also where the first load had only integers", async (_, sink, keys) => {
    const [first, ...rest] = mixed();
    const { p, t, source } = await setUp([first], sink);
    await p.load(source("t"), keys);
    await t.insertMany(rest);
    await t.updateOne({ _id: 7 }, { $set: { version: 2 } });
    expect(await p.load(source("t"), keys)).toMatchObject({
      inserted_rows: rest.length,
      updated_rows: 1,
    });
    expect(await p.rows("count(*), count(distinct n)")).toEqual([
      Array(2).fill(`${rest.length + 1}`),
    ]);
    expect(await p.read("select _id, n::text as n from t where version = 2")).toEqual([
      { _id: "7", n: "0" },
    ]);
  });

  test("are refused as a cursor", async () => {
    const { p, source } = await setUp(mixed());
    expect(await p.refusal(source("t", { incremental_column: "_id" }), append())).toMatch(
      /_id cannot be the cursor/,
    );
  });
});

describe("reading", () => {
  test("sampled chunks hold every document once", async () => {
    const ids = (n) => ({ _id: [n, `s${n}`, new ObjectId()][n % 3], n });
    const { p, source } = await setUp(numbered(6000, ids));
    await p.load(source("t", { chunk_rows: 1000 }));
    expect(await p.rows("count(*), count(distinct n)")).toEqual([["6000", "6000"]]);
  });

  test.each([
    ["date", (n) => new Date(1_900_000_000_000 + n)],
    ["long", (n) => Long.fromBigInt(2n ** 53n + BigInt(n))],
    ["ObjectId", (n) => new ObjectId(n.toString(16).padStart(24, "a"))],
  ])("C1, C3: a %s cursor takes a tie once, and the server sends little else", async (_, at) => {
    const old = numbered(50, (n) => ({ updatedAt: at(16 + n) }));
    const { p, t, db, name, source } = await setUp([...old, { _id: 100 }]);
    const byCursor = source("t", { incremental_column: "updated_at" });
    expect(await p.load(byCursor, append())).toMatchObject({ loaded_rows: 51 });
    await t.insertMany([
      { _id: 101, updatedAt: at(65) },
      { _id: 102, updatedAt: at(66) },
    ]);
    await db.command({ profile: 2 });
    expect(await p.load(byCursor, append())).toMatchObject({ loaded_rows: 2 });
    await db.command({ profile: 0 });
    const reads = { ns: `${name}.t`, "command.find": "t", "command.limit": { $exists: false } };
    const [read] = await db.collection("system.profile").find(reads).toArray();
    expect(read.nreturned).toBeLessThan(7);
    expect(await p.load(byCursor, append())).toMatchObject({ loaded_rows: 0 });
    expect(await p.rows("count(*), count(distinct _id)")).toEqual([["53", "53"]]);
  });

  test("C7: a backfill takes its range, and leaves out the end", async () => {
    const { p, source } = await setUp(numbered(10, (n) => ({ n })));
    const chunk = { column: "n", from: 2, to: 8, step: 3 };
    await p.runManifest(
      p.manifest(source("t"), { strategy: { mode: "backfill", backfill: { chunk } } }),
    );
    expect((await p.rows("n")).flat()).toEqual(["2", "3", "4", "5", "6", "7"]);
  });

  test("a filter is a MongoDB query or SQL, and a long number in it is not rounded", async () => {
    const { p, source } = await setUp(numbered(4, (n) => ({ n })));
    for (const filter of ['{"n": {"$gte": 2}}', "n >= 2"]) {
      await p.load(source("t", { filter }));
      expect(await p.rows("n")).toEqual([["2"], ["3"]]);
    }
    expect(await p.refusal(source("t", { filter: '{"n": 9007199254740993}' }))).toMatch(
      /\$numberLong/,
    );
    expect(await p.refusal(source("t", { filter: "{n: 1}" }))).toMatch(/Extended JSON/);
  });

  test("M7, R2: a view's equal rows both land, and an empty collection empties its table", async () => {
    const { p, t, db, source } = await setUp(numbered(2, () => ({ item: "tea" })));
    await db.createCollection("v", { viewOn: "t", pipeline: [{ $unset: "_id" }] });
    await p.load(source("v"), { table: "v" });
    expect(await p.rows("item, count(distinct __rowprint__row_id) over ()", "v")).toEqual(
      Array(2).fill(["tea", "2"]),
    );
    await p.load(source("t"));
    await t.deleteMany({});
    await p.load(source("t"));
    expect(await p.rows("_id")).toEqual([]);
  });
});

describe("commands", () => {
  test("discover lists collections, copy takes a URL, and a misspelt name gets a guess", async () => {
    const { p, db, url, name, source } = await setUp(numbered(3));
    await db.createCollection("orders");
    expect((await p.json(["discover", url])).json).toMatchObject([
      { schema: name, name: "orders", estimated_rows: 0 },
      { schema: name, name: "t", estimated_rows: 3, primary_key: ["_id"] },
    ]);
    expect(await p.cli(["copy", url, "out.duckdb", "--table", "t"])).toMatchObject({ code: 0 });
    expect(await p.rows("count(*)")).toEqual([["3"]]);
    expect(await p.refusal(source("order"))).toContain(`Did you mean ${name}.orders?`);
  });

  test("L2: spellings of one server give one name", () => {
    const urls = ["mongodb://DB.example/shop", "mongodb://a:b@other.example,db.example:27017/?w=1"];
    for (const url of urls) expect(parseUrl(url, ".").name).toBe("db.example:27017");
  });

  test("L1: a URL that fails never shows its password", async () => {
    const { p, url } = await setUp(numbered(1));
    const closed = `127.0.0.1:${await freePort()}/d?serverSelectionTimeoutMS=100`;
    for (const [rest, cause] of [
      [`Canary%409@${url.slice("mongodb://".length)}`, /Authentication failed.*authSource/s],
      [`Canary@9@${closed}`, /URL is not valid/],
      [`Canary%409@${closed}`, /ECONNREFUSED/],
    ]) {
      p.write("m.json", p.manifest({ type: "mongodb", url: `mongodb://me:${rest}`, table: "t" }));
      const { code, stdout, stderr } = await p.cli(["check", "m.json"]);
      expect(code).not.toBe(0);
      expect(stdout + stderr).toMatch(cause);
      expect(stdout + stderr).not.toContain("Canary");
    }
  });
});
