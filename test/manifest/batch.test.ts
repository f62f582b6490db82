import { expect, test } from "vitest";
import { load } from "./support.ts";

const PROJECT = {
  "rowprint.yaml": `
connections:
  shop: {type: postgres, url: "postgres://db/shop"}
  crm: {type: postgres, url: "postgres://db/crm", id: eu}
  drop: {type: file, path: drop/*.csv}
  lake: {type: parquet, path: lake}
`,
};

const DEFAULTS = `
defaults:
  source:
    type: postgres
    url: postgres://db/main
    id: main
    table: {schema: public, name: "*"}
    exclude_tables: [tmp_*]
    options: {incremental_column: at, exclude: [a, b], chunk_rows: 5}
  sink:
    type: duckdb
    path: w.duckdb
    table: raw.*
    strategy: {mode: incremental_merge, unique_key: [a, b]}
`;

const table = (text) => load(`${DEFAULTS}tables:\n  - ${text}`, PROJECT);

test("maps merge deeply and lists replace", async () => {
  const { source, sink } = await table(
    "{source: {table: {name: t}, options: {exclude: [c]}}, sink: {strategy: {unique_key: [id]}}}",
  );
  expect(source).toMatchObject({
    table: { schema: "public", name: "t" },
    cursor: { column: "at" },
  });
  expect(source.exclude).toEqual(["c"]);
  expect([sink.mode, sink.uniqueKey]).toEqual(["incremental_merge", ["id"]]);
});

test("null unsets a default, and an empty map keeps it", async () => {
  const unset = await table("source: {options: {incremental_column: null}}");
  expect(unset.source.cursor).toBeUndefined();
  const blank = await table("source:\n      options:\n        # filter: x");
  expect(blank.source.cursor.column).toBe("at");
});

test("another connection brings its own address, and shares the rest", async () => {
  const { source, sink } = await table("{source: {connection: shop}, sink: {connection: lake}}");
  expect(source.keys).toEqual({ url: "postgres://db/shop" });
  expect(source).toMatchObject({ id: undefined, options: { chunk_rows: 5 }, exclude: ["a", "b"] });
  expect(sink).toMatchObject({ type: "parquet", keys: { path: "lake" }, table: { schema: "raw" } });
});

test("another type inherits nothing that it cannot take", async () => {
  const { source } = await table("source: {type: file, path: a.csv}");
  expect(source).toMatchObject({ table: undefined, excludeTables: [], cursor: { column: "at" } });
  expect(source.keys).toEqual({ path: "a.csv" });
});

test("a Parquet sink does not take over the DuckDB file's path", async () => {
  await expect(table("sink: {type: parquet}")).rejects.toThrow('needs the key "path"');
});

test("a query replaces the default table, and a table the default query", async () => {
  const { source } = await table("{source: {query: select 1}, sink: {table: one}}");
  expect(source).toMatchObject({ query: "select 1", table: undefined, excludeTables: [] });
  const reverse = await load(
    `defaults: {source: {connection: shop, query: select 1}, sink: {connection: lake}}
tables: [{source: {connection: crm, table: t}}]`,
    PROJECT,
  );
  expect(reverse.source).toMatchObject({ query: undefined, table: { name: "t" }, id: "eu" });
});

test("a path starts at the folder of the file that holds it", async () => {
  const { source, sink, root } = await load(
    { "jobs/a.yaml": "source: {connection: drop}\nsink: {connection: lake, path: here}" },
    PROJECT,
  );
  expect([source.folder, sink.folder]).toEqual([root, `${root}/jobs`]);
});

test("anchors and merge keys work, with own keys and earlier maps first", async () => {
  const { tables } = await load(`
x-files: &files {type: file, path: first.csv}
x-more: &more {path: second.csv, id: more}
tables:
  - source: {<<: [*files, *more]}
    sink: &sink {type: duckdb, path: w.duckdb}
  - source: {path: own.csv, <<: *files}
    sink: *sink
`);
  expect(tables.map(({ source, sink }) => [source.keys.path, source.id, sink.type])).toEqual([
    ["first.csv", "more", "duckdb"],
    ["own.csv", undefined, "duckdb"],
  ]);
});
