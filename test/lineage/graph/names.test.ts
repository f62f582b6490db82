import { expect, test } from "vitest";
import { canonical } from "../../../src/lineage/graph/names.ts";
import { DB, edgeTexts, event, fed, projectWith, table } from "./fixtures.ts";

test.for([
  ["postgresql://DB.example/shop", "public.t", DB, "shop.public.t"],
  ["postgres://me:pw@db.example:5432/shop?sslmode=require", "shop.public.t", DB, "shop.public.t"],
  ["jdbc:sqlserver://Db.example;databaseName=x", "x.dbo.t", "mssql://db.example:1433", "x.dbo.t"],
  ["mongodb://me:pw@DB.example/shop?tls=true", "t", "mongodb://db.example:27017/shop", "t"],
  ["trino://me:pw@db.example:8080", "t", "trino://db.example:8080", "t"],
  ["s3a://b", "/k/", "s3://b", "k"],
  ["s3://b/k", "part", "s3://b", "k/part"],
  ["abfss://box@account.example", "k", "abfss://box@account.example", "k"],
  ["file://", "file:/lake/t/", "file", "/lake/t"],
  ["duckdb:///Data/a@b.duckdb", "A.t", "duckdb:///Data/a@b.duckdb", "A.t"],
])("L2 %s and %s are %s and %s", ([namespace, name, ...expected]) => {
  const found = canonical({ namespace, name });
  expect([found.namespace, found.name]).toEqual(expected);
  expect(canonical(found)).toEqual(found);
});

test("L2 a table has one node in inputs, outputs and column edges, and another database's has its own", async () => {
  const source = { namespace: "postgres://db.example:5432/shop?sslmode=require", name: "public.t" };
  const columnLineage = { fields: { x: { inputFields: [{ ...source, field: "x" }] } } };
  const { ask, json } = await projectWith([
    event(
      "fill",
      [table("k/", {}, "s3a://b")],
      [table("public.t", {}, "postgresql://DB.example/shop")],
    ),
    event("export", ["shop.public.t"], [table("k", { columnLineage }, "s3://b")]),
    event("other", [], [table("public.t", {}, "postgres://db.example/crm")]),
  ]);
  expect((await ask("datasets")).map(({ namespace, name }) => `${namespace} ${name}`)).toEqual([
    `${DB} crm.public.t`,
    `${DB} shop.public.t`,
    "s3://b k",
  ]);
  expect(edgeTexts(await ask("lineage", "shop.public.t", "--columns"))).toEqual([
    "k > shop.public.t",
    "shop.public.t > k",
    "shop.public.t.x > k.x unclassified",
  ]);

  const { code, json: failure } = await json(["lineage", "public.t"]);
  expect(code).toBe(2);
  expect(failure.error.message).toContain(`${DB}/crm.public.t\n${DB}/shop.public.t`);
});

test("a symlink and a bare name from SQL are the table that they stand for", async () => {
  const identifiers = [{ namespace: "https://catalog.example", name: "sales.orders" }];
  const { ask, write } = await projectWith([
    event("query", [table("SALES.ORDERS", {}, "sql")], ["c"]),
    event("read", identifiers, ["b"]),
    event("write", ["a"], [table("wh/o-1", { symlinks: { identifiers } }, "s3://lake")]),
  ]);
  expect(await ask("datasets")).toHaveLength(4);
  expect(edgeTexts(await ask("lineage", "sales.orders"))).toEqual([
    "a > wh/o-1",
    "wh/o-1 > b",
    "wh/o-1 > c",
  ]);

  write("more.json", event("second", [], ["shop.sales.orders"]));
  await ask("import", "events", "more.json");
  expect(edgeTexts(await ask("lineage", "c"))).toEqual(["SALES.ORDERS > c"]);
});

test("a column is one whatever its case", async () => {
  const { ask } = await projectWith([
    event("first", ["a"], [table("b", fed({ TOTAL: "a.net" }))]),
    event("second", ["b"], [table("c", fed({ sum: "b.total" }))]),
  ]);
  expect(edgeTexts(await ask("lineage", "a", "--column", "Net"))).toEqual([
    "a.net > b.TOTAL direct_copy",
    "b.total > c.sum direct_copy",
  ]);
});
