import { cpSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createProject, readWithDuckDb } from "../support/project.ts";
import {
  append,
  file,
  jsonLines,
  loading,
  merge,
  nested,
  SINKS,
  sourceDatabase,
} from "../support/sinks.ts";
import { recordsOf, trace, warningsOf } from "../support/tracing.ts";

const [DUCKDB] = SINKS;
const CSV = 'Order Id,note\n1,"two\nlines"\n\n2,b\n3,c\n';

function tracing(sink, files) {
  const p = loading(sink, files);
  function load(source, sinkKeys = {}, rest = {}) {
    p.write("m.json", p.manifest(source, sinkKeys, rest));
    return p.load(source, sinkKeys, rest);
  }
  const rows = (where, table = "t", question = {}) => trace(p, "m.json", table, where, question);
  /** Each row's record, and then all warnings. */
  async function places(where, table = "t") {
    const found = await rows(where, table);
    return [...found.flatMap(recordsOf), ...found.flatMap(warningsOf)];
  }
  return { ...p, load, trace: rows, places };
}

describe.each(SINKS)("the trace of a loaded row on $name", (sink) => {
  test("gives its load, its key, and its physical line", async () => {
    const p = tracing(sink, { "a.csv": CSV });
    const load = await p.load(file("a.csv"), merge("order_id"));
    const [row, ...more] = await p.trace("order_id = 2");
    expect(more).toEqual([]);
    expect(row).toMatchObject({ row: { order_id: 2, note: "b" }, load, inputs: [], warnings: [] });
    expect(row.source).toEqual({
      namespace: "file",
      name: p.path("a.csv"),
      key: { "Order Id": 2 },
      file: "a.csv",
      line: 5,
      record: 2,
      position: null,
    });
  });

  test("gives a child's parent and root, in the right version", async () => {
    const order = (tag) => ({ id: 1, items: [{ sku: "a" }, { sku: "b", tags: [tag] }], tag });
    const p = tracing(sink, { "a.jsonl": jsonLines({ id: 0 }, order("old")) });
    const keys = { strategy: { mode: "scd2", unique_key: "id" }, ...nested() };
    await p.load(file("a.jsonl"), keys);
    p.write("a.jsonl", jsonLines({ id: 0 }, order("new")));
    await p.load(file("a.jsonl"), keys);
    for (const [tag, warnings] of [
      ["old", [expect.stringMatching(/has changed.*another tag/)]],
      ["new", []],
    ]) {
      const [row] = await p.trace(`value = '${tag}'`, "t__items__tags");
      expect(row).toMatchObject({
        parent: { row: { sku: "b" } },
        root: { row: { id: 1, tag } },
        source: { line: 2, key: { id: 1 } },
      });
      expect(warningsOf(row)).toEqual(warnings);
    }
  });

  test("needs no store", async () => {
    const p = tracing(sink, { "a.csv": CSV });
    const { load_id, trace_id } = await p.load(file("a.csv"));
    rmSync(p.path(".rowprint"), { recursive: true });
    expect(await p.trace("order_id = 3")).toMatchObject([
      {
        load: { load_id, trace_id },
        source: { name: p.path("a.csv"), line: 6 },
        warnings: [expect.stringContaining("taken from the manifest")],
      },
    ]);
  });
});

describe("the trace of a loaded row", () => {
  test("gives a database's table and key, with the database gone", async () => {
    const source =
      await sourceDatabase(`create table "Orders" ("Shop" text, id bigint, primary key ("Shop", id));
      insert into "Orders" values ('a', 9007199254740993)`);
    const p = tracing(DUCKDB, {});
    await p.load(source.table("public.Orders"));
    await source.query('drop table "Orders"');
    const [row] = await p.trace("true");
    expect(row.source).toMatchObject({
      name: expect.stringMatching(/public\.Orders$/),
      key: { Shop: "a", id: "9007199254740993" },
      file: null,
    });
    expect(row.warnings).toEqual([]);
  });

  test("L3: an old load still traces to the source that it read", async () => {
    const p = tracing(DUCKDB, { "a.csv": "id\n1\n", "b.csv": "id\n2\n1\n" });
    const first = await p.load(file("a.csv"), append());
    await p.load(file("b.csv"), append());
    expect(await p.places(`__rowprint__load_id = '${first.load_id}'`)).toEqual(["a.csv:2"]);
    expect(await p.places("id = 2")).toEqual(["b.csv:2"]);
  });

  test.each(["standard", "debug"])(
    "tells identical rows apart under the preset %s",
    async (preset) => {
      const p = tracing(DUCKDB, { "in/a.csv": "n\n1\n1\n", "in/x/b.csv": "n\n1\n" });
      await p.load(file("in/**/*.csv"), { options: { lineage: { preset } } });
      expect(await p.places("true")).toEqual(["a.csv:2", "a.csv:3", "x/b.csv:2"]);
    },
  );

  test("gives the record that won among those with one key, after the cursor has passed it", async () => {
    const p = tracing(DUCKDB, { "a.csv": "id,at\n1,5\n1,4\n2,9\nbroken\n" });
    await p.load(file("a.csv", { incremental_column: "at" }), merge("id"));
    expect(await p.places("id = 1")).toEqual(["a.csv:2"]);
  });

  test("warns if the file has changed, and says where the record is now", async () => {
    const p = tracing(DUCKDB, { "a.csv": "id,v\n1,a\n2,b\n" });
    await p.load(file("a.csv"));
    p.write("a.csv", "id,v\n1,a\n2,b\n");
    expect(await p.places("id = 2")).toEqual(["a.csv:3"]);
    p.write("a.csv", "id,v\n0,z\n7,y\n2,b\n");
    expect(await p.places("id = 2")).toEqual([
      "a.csv:4",
      expect.stringContaining("a.csv has changed"),
    ]);
    expect(await p.places("id = 1")).toEqual([expect.stringContaining("no longer in its source")]);
    rmSync(p.path("a.csv"));
    expect(await p.places("id = 1")).toEqual([expect.stringMatching(/has changed/)]);
  });

  test("prefers the files that were loaded, and says if the record is only in another", async () => {
    const p = tracing(DUCKDB, { "in/a.csv": "id,v\n1,a\n" });
    await p.load(file("in/*.csv"), merge("id"));
    p.write("in/b.csv", "id,v\n1,a\n");
    expect(await p.places("id = 1")).toEqual(["a.csv:2"]);
    rmSync(p.path("in/a.csv"));
    expect(await p.places("id = 1")).toEqual([
      "b.csv:2",
      expect.stringContaining("b.csv has not been loaded"),
    ]);
  });

  test("warns if the file was written between the row's load and a later one", async () => {
    const p = tracing(DUCKDB, { "a.csv": "id,at\n1,1\n" });
    const source = file("a.csv", { incremental_column: "at" });
    await p.load(source, append("id"));
    p.write("a.csv", "id,at\n2,2\n1,1\n");
    await p.load(source, append("id"));
    expect(await p.places("id = 2")).toEqual(["a.csv:2"]);
    expect(await p.places("id = 1")).toEqual([
      "a.csv:3",
      expect.stringContaining("a.csv has been written since this row was loaded"),
    ]);
  });

  test("under `debug` it needs no file", async () => {
    const p = tracing(DUCKDB, { "a.csv": CSV });
    await p.load(file("a.csv"), { options: { lineage: { preset: "debug" } } });
    rmSync(p.path("a.csv"));
    expect(await p.places("order_id = 3")).toEqual(["a.csv:6"]);
  });

  test.each([
    { technical_columns_naming: "olake" },
    { technical_columns_naming: "dpone" },
    { lineage: { preset: "minimal" } },
    { lineage: false },
    { normalization: false },
  ])("works with the options %j", async (options) => {
    const p = tracing(DUCKDB, { "a.csv": CSV });
    const { load_id } = await p.load(file("a.csv"), {
      strategy: { mode: "full_refresh", unique_key: "order_id" },
      options,
    });
    expect(await p.trace("order_id = 3")).toMatchObject([
      { load: { load_id }, source: { line: 6 }, warnings: [] },
    ]);
  });

  test("gives a Parquet file's record number, and a change's position", async () => {
    const change = (op, v, lsn) => ({ op, after: { id: 1, v }, source: { lsn, ts_ms: lsn } });
    const p = tracing(DUCKDB, {
      "log.jsonl": jsonLines(change("c", "a", 10), change("u", "b", 20), change("u", "b", 30)),
    });
    await readWithDuckDb(`copy (from range(3) t(n)) to '${p.path("a.parquet")}'`);
    await p.load(file("a.parquet"));
    expect((await p.trace("n = 2"))[0].source).toMatchObject({
      file: "a.parquet",
      line: null,
      record: 3,
    });
    await p.load(file("log.jsonl", { format: "debezium" }), {
      table: "c",
      strategy: { unique_key: "id" },
    });
    const [{ source, row, warnings }] = await p.trace("id = 1", "c");
    expect([source.line, source.position, warnings]).toEqual([3, row.__rowprint__position, []]);
  });

  test("shows no masked value, and says how a cell was filled", async () => {
    const p = tracing(DUCKDB, { "a.csv": "id,E-Mail\n1,ada@example.com\n" });
    await p.load(file("a.csv"), {}, { columns: { "E-Mail": { mask: "redact" } } });
    const rows = await p.trace("id = 1", "t", { column: "E-Mail" });
    expect(rows).toMatchObject([
      {
        source: { line: 2 },
        cells: [{ column: "e_mail", expression: "masked by redact", from: [{ column: "E-Mail" }] }],
      },
    ]);
    expect(JSON.stringify(rows)).not.toContain("ada@");
  });

  test("follows a project that was moved", async () => {
    const p = tracing(DUCKDB, { "in/a.csv": CSV });
    await p.load(file("in/a.csv"));
    const moved = createProject();
    cpSync(p.root, moved.root, { recursive: true });
    rmSync(p.path("in"), { recursive: true });
    expect((await trace(moved, "m.json", "t", "order_id = 3")).flatMap(recordsOf)).toEqual([
      "a.csv:6",
    ]);
  });
});

describe("the command trace", () => {
  test("prints the row, its ids and its line, with users' text as text", async () => {
    const p = tracing(DUCKDB, { "a.csv": "id,v\n1,\u001B[2J\n2,b\n" });
    const load = await p.load(file("a.csv"));
    const { code, stdout } = await p.cli(["trace", "m.json", "t", "--where", "id = 1"]);
    expect(code).toBe(0);
    for (const part of [load.load_id, load.run_id, load.trace_id, "from a.csv, line 2"])
      expect(stdout).toContain(part);
    expect(stdout).not.toContain("\u001B");
    const none = await p.json(["trace", "m.json", "t", "--where", "id = 9"]);
    expect([none.code, none.json, none.stderr]).toEqual([0, [], "No row of t fits.\n"]);
    const cut = await p.json(["trace", "m.json", "t", "--where", "true", "--limit", "1"]);
    expect([cut.json.length, cut.stderr]).toEqual([1, expect.stringContaining("More rows fit")]);
  });

  test("names what is wrong with the question, and changes nothing", async () => {
    const p = tracing(DUCKDB, { "a.csv": CSV });
    await p.load(file("a.csv"), { table: "orders" });
    for (const [args, message] of [
      [["ordrs", "--where", "true"], /Did you mean orders/],
      [["orders", "--where", "nte = 1"], /--where: .*nte/],
      [["orders", "--where", "true); drop table orders; select (1"], /unbalanced/],
      [["orders", "--where", "true", "--column", "not"], /has no column not.*note/s],
      [["orders"], /--where/],
    ]) {
      const { code, stderr } = await p.cli(["trace", "m.json", ...args]);
      expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
    }
    expect(await p.rows("order_id", "orders")).toHaveLength(3);
  });
});
