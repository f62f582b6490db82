import { expect, test } from "vitest";
import { python } from "../support/python.ts";
import { append, file, loading, merge, SINKS } from "../support/sinks.ts";

const [duckdb] = SINKS;

test("a new file loads even if its cursor values are below the saved one", async () => {
  const p = loading(duckdb, { "d/b.csv": "id,at\n1,9\n" });
  const source = file("d", { incremental_column: "at" });
  await p.load(source, append());
  p.write("d/a.csv", "id,at\n2,5\n");
  expect(await p.load(source, append())).toMatchObject({ loaded_rows: 1, checkpoint_to: "9" });
});

test("headers that differ in case and spacing are one column", async () => {
  const p = loading(duckdb, { "d/1.csv": "Order ID\n1\n", "d/2.csv": "order_id\n2\n" });
  await p.load(file("d"), append());
  p.write("d/3.csv", "ORDERID\n3\n");
  await p.load(file("d"), append());
  expect(await p.rows("columns('order')")).toEqual([["1"], ["2"], ["3"]]);
});

test("spaces after delimiters are dropped also where some fields are quoted", async () => {
  const p = loading(duckdb, { "a.csv": 'id, name, city\n1,"Lee, Ann", Oslo\n' });
  await p.load(file("a.csv"));
  expect(await p.rows("name, city")).toEqual([["Lee, Ann", "Oslo"]]);
});

test("shards keep their own rows for one key", async () => {
  const p = loading(duckdb, { "a.csv": "id,v\n1,a\n", "b.csv": "id,v\n1,b\n" });
  for (const id of ["a", "b"]) await p.load({ ...file(`${id}.csv`), id }, merge("id"));
  p.write("a.csv", "id,v\n1,c\n");
  await p.load({ ...file("a.csv"), id: "a" }, merge("id"));
  expect(await p.rows("v")).toEqual([["b"], ["c"]]);
});

test("Parquet's partition folders become columns, and times that may lose digits get a warning", async () => {
  const p = loading(duckdb, { "d/year=2030/.keep": "" });
  await python(
    `import sys, pyarrow as pa, pyarrow.parquet as pq
times = pa.array([1_000_000_001], pa.timestamp("ns", "UTC"))
pq.write_table(pa.table({"exact": times}), sys.argv[1] + "/a.parquet")
pq.write_table(pa.table({"legacy": times}), sys.argv[1] + "/b.parquet", use_deprecated_int96_timestamps=True)`,
    [p.path("d/year=2030")],
  );
  await p.load(file("d"));
  expect(await p.rows("year, exact")).toEqual([
    ["2030", expect.stringContaining("00:00:01.000000001")],
    ["2030", null],
  ]);
  expect(p.warnings.join("\n")).toMatch(/legacy is an INT96.*stored as text.*exact/s);
});

test.each([
  "Sales report,\nGenerated,2030-03-04\n,\nid,name\n1,a\n2,b\n",
  "Sales report,,,\nPeriod:,March,,\nid,name,city,status\n1,a,x,y\n2,b,x,y\n",
])("the header is found below %j", async (content) => {
  const p = loading(duckdb, { "a.csv": content });
  await p.load(file("a.csv"));
  expect(await p.rows("id, name")).toEqual([
    ["1", "a"],
    ["2", "b"],
  ]);
});

test("a header that may be a title gets a warning", async () => {
  const p = loading(duckdb, { "a.csv": "Region,North,\nid,name,city\n1,a,x\n" });
  await p.load(file("a.csv"));
  expect(p.warnings[0]).toContain("header_row to 2");
});
