import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { idAsUuid, newId } from "../../src/model/ids.ts";
import { readWithDuckDb } from "../support/project.ts";
import { file, jsonLines, loading, merge, SINKS, sourceDatabase } from "../support/sinks.ts";

const [duckdb] = SINKS;
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const FILE_SOURCE = '"source_schema":"","source_table":"t","source_type":"file"';
const TABLE_SOURCE = '"source_schema":"public","source_table":"orders","source_type":"postgres"';

describe.each(SINKS)("technical columns on $name", (sink) => {
  const standard = ["load_id", "loaded_at", "row_id", "extracted_at"];
  test.each([
    [false, []],
    [{ preset: "minimal" }, ["load_id", "loaded_at"]],
    [true, standard],
    [{ preset: "debug" }, [...standard, "op", "meta"]],
    [{ preset: "hierarchical" }, [...standard, "parent_row_id", "root_row_id", "list_index"]],
    [
      { preset: "minimal", features: { identity: false, run_identity: true, changes: true } },
      ["run_id", "changed_at", "position"],
    ],
  ])("lineage %j gives %j", async (lineage, roles) => {
    const p = loading(sink, { "a.csv": "id\n1\n" });
    await p.load(file("a.csv"), { options: { lineage } });
    expect(Object.keys(await p.types())).toEqual([
      "id",
      ...roles.map((role) => `__rowprint__${role}`),
    ]);
  });

  test("each column holds what it says", async () => {
    const p = loading(sink, { "d/1.csv": 'id,v\n1,"two\nlines"\n\n2,b\n' });
    const keys = {
      ...merge("id"),
      options: { lineage: { preset: "debug", features: { run_identity: true, hierarchy: true } } },
    };
    const first = await p.load(file("d/*.csv"), keys);
    p.write("d/2.csv", "id,v\n1,c\n");
    const second = await p.load(file("d/*.csv"), keys);
    const list = `id, __rowprint__op, __rowprint__meta, __rowprint__run_id, __rowprint__root_row_id = __rowprint__row_id,
      strftime(__rowprint__loaded_at, '%Y-%m-%dT%H:%M:%S.%fZ'), __rowprint__extracted_at > __rowprint__loaded_at`;
    expect(await p.rows(list)).toEqual([
      [
        "1",
        "update",
        '{"file":"2.csv","line":2,"record":1}',
        second.run_id,
        "true",
        second.started_at,
        "true",
      ],
      [
        "2",
        "insert",
        '{"file":"1.csv","line":5,"record":2}',
        first.run_id,
        "true",
        first.started_at,
        "true",
      ],
    ]);
  });

  test("olake naming always has its three columns", async () => {
    const p = loading(sink, { "a.csv": "id,v\n7,a\n" });
    const options = { technical_columns_naming: "olake", lineage: false };
    await p.load(file("a.csv"), { strategy: { unique_key: "id" }, options });
    await p.load(file("a.csv"), { table: "two", strategy: { unique_key: ["v", "id"] }, options });
    await p.load(file("a.csv"), { table: "none", options });
    expect(Object.keys(await p.types())).toEqual([
      "id",
      "v",
      "_op_type",
      "_olake_id",
      "_olake_timestamp",
    ]);
    expect(await p.rows("_op_type, _olake_id")).toEqual([["r", "7"]]);
    for (const table of ["two", "none"])
      expect(await p.rows("_olake_id", table)).toEqual([[sha256('{"id":7,"v":"a"}')]]);
  });

  test("legacy_compat fills the meta__ columns that exist, and creates none", async () => {
    const p = loading(sink, { "d/1.csv": "id\n1\n" });
    await sink.createForeign(
      p,
      "t",
      "select 0::bigint id, null::timestamp meta__load_dtm, null::timestamp meta__update_dtm",
    );
    const keys = {
      ...merge("id"),
      options: { technical_columns_naming: "legacy_compat", adopt: true },
    };
    const first = await p.load(file("d/*.csv"), keys);
    p.write("d/2.csv", "id\n1\n");
    const second = await p.load(file("d/*.csv"), keys);
    const times = "strftime(columns('meta__'), '%Y-%m-%dT%H:%M:%S.%fZ')";
    expect((await p.rows(`id, ${times}`))[1]).toEqual(["1", first.started_at, second.started_at]);
    await p.load(file("d/*.csv"), { ...keys, table: "fresh" });
    expect(Object.keys(await p.types("fresh")).join()).not.toContain("meta__");
  });
});

test("dpone naming also names the loads table, and reserves its prefix", async () => {
  const p = loading(duckdb, { "a.csv": "id\n1\n", "b.csv": "__dpone__x\n1\n" });
  const keys = { options: { technical_columns_naming: "dpone" } };
  await p.load(file("a.csv"), keys);
  const joined = "select status from t join etl_state.__dpone__loads on load_id = __dpone__load_id";
  expect(await readWithDuckDb(joined, p.path("out.duckdb"))).toEqual([{ status: "committed" }]);
  expect(await p.refusal(file("b.csv"), keys)).toContain("reserved");
});

test("a load id is a ULID and a UUIDv7", () => {
  const id = newId();
  expect(id).toMatch(/^[0-7][0-9A-HJKMNP-TV-Z]{25}$/);
  expect(idAsUuid(id)).toMatch(/^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
});

// Stored ids must never change.
describe("row id vectors", () => {
  const idsOf = async (p) => (await p.rows("__rowprint__row_id")).flat();

  test("a table with a key, and a shard of it", async () => {
    const db = await sourceDatabase(
      "create table orders (id int primary key, v text); insert into orders values (42, 'x')",
    );
    const p = loading(duckdb);
    await p.load(db.table("orders"));
    expect(await idsOf(p)).toEqual([
      "89175fb2d59a382fec042ae4edef8f174e5072a3c225cc8813c52bdfe5bde772",
    ]);
    await p.load({ ...db.table("orders"), id: "eu" });
    expect(await idsOf(p)).toEqual([sha256(`{"key":{"id":42},"source_id":"eu",${TABLE_SOURCE}}`)]);
  });

  test("a key of every kind of value", async () => {
    const db = await sourceDatabase(String.raw`
      create table orders as select true b, '\x00ff'::bytea by, date '2030-01-31' d, 0.1::float8 f, 7::numeric(9) i, 1.50::numeric(4,2) n,
        timestamp '2030-01-31 10:00:00.5' t, 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid "U", timestamptz '2030-01-31 10:00+02' z`);
    const p = loading(duckdb);
    await p.load(db.table("orders"), merge(["z", "U", "t", "n", "i", "f", "d", "by", "b"]));
    const key = String.raw`"U":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11","b":"true","by":"\\x00ff","d":"2030-01-31","f":"0.1","i":7,"n":"1.50","t":"2030-01-31 10:00:00.5","z":"2030-01-31 08:00:00+00"`;
    expect(await idsOf(p)).toEqual([sha256(`{"key":{${key}},${TABLE_SOURCE}}`)]);
  });

  test("a CSV key is as the file gave it, whatever the column's type", async () => {
    const p = loading(duckdb, { "a.csv": "Order ID,v\n42,a\n007,b\n" });
    await p.load(file("a.csv"), merge("order_id"));
    const expected = ["42", '"007"'].map((value) =>
      sha256(`{"key":{"order_id":${value}},${FILE_SOURCE}}`),
    );
    expect(await idsOf(p)).toEqual(expected.toSorted());
  });

  test("a JSON string key is escaped as JSON.stringify escapes it", async () => {
    const controls = Array.from({ length: 32 }, (_, code) => String.fromCharCode(code)).join("");
    const keys = ["42", "é🦉/\u007f\u2028", `"\\u001F\\${controls}`];
    const p = loading(duckdb, { "a.jsonl": jsonLines(...keys.map((id) => ({ id }))) });
    await p.load(file("a.jsonl"), merge("id"));
    expect(await idsOf(p)).toEqual(
      keys.map((id) => sha256(`{"key":${JSON.stringify({ id })},${FILE_SOURCE}}`)).toSorted(),
    );
  });

  test("a file without a key", async () => {
    const p = loading(duckdb, { "in/2030/a.csv": "Qty,item,note\n2,tea,\n2,tea,\n" });
    await p.load(file("in/**/*.csv"));
    const expected = [1, 2].map((n) =>
      sha256(`{"file":"2030/a.csv","record":${n},"row":{"item":"tea","qty":2},${FILE_SOURCE}}`),
    );
    expect(await idsOf(p)).toEqual(expected.toSorted());
  });

  test("M7: a table without a key, however it is chunked", async () => {
    const db = await sourceDatabase(
      "create table orders as select 'tea' item, 2 qty, null::text note from generate_series(1, 3000)",
    );
    const p = loading(duckdb);
    await p.load(db.table("orders", { chunk_rows: 1000 }));
    const first = sha256(`{"row":{"item":"tea","qty":2},${TABLE_SOURCE}}`);
    const expected = Array.from({ length: 3000 }, (_, before) =>
      before ? sha256(`{"before":${before},"first":"${first}"}`) : first,
    );
    expect(await idsOf(p)).toEqual(expected.toSorted());
  });
});
