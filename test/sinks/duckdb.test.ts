import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { startPaused } from "../support/pausing.ts";
import { readWithDuckDb } from "../support/project.ts";
import { python } from "../support/python.ts";
import { append, file, loading, merge, SINKS } from "../support/sinks.ts";

const [duckdb] = SINKS;
const execute = (p, sql) => readWithDuckDb(sql, p.path("out.duckdb"), "READ_WRITE");

test("DuckDB 1.x opens the file, and joins rows to their loads", async () => {
  const p = loading(duckdb, { "d/1.jsonl": '{"id":1,"o":{"a":1},"at":"2030-01-01T00:00:00Z"}\n' });
  await p.load(file("d/*"), { table: "raw.t", ...merge("id") });
  p.write("d/2.jsonl", '{"id":1,"v":1.5}\n{"id":2}\n');
  await p.load(file("d/*"), { table: "raw.t", ...merge("id") });
  const script = `import duckdb, sys
connection = duckdb.connect(sys.argv[1])
rows = connection.sql("select id, v, status from raw.t join etl_state.__rowprint__loads on load_id = __rowprint__load_id order by id").fetchall()
print(duckdb.__version__[:2], rows)`;
  expect((await python(script, [p.path("out.duckdb")])).trim()).toBe(
    "1. [(1, 1.5, 'committed'), (2, None, 'committed')]",
  );
}, 300_000);

test("the sink's ledger equals the store's, failed loads included", async () => {
  const p = loading(duckdb, { "a.csv": "id\n1\n" });
  await p.load(file("a.csv"));
  await p.refusal(file("gone.csv"));
  const rows = await p.rows(
    "load_id, status, loaded_rows, error_message",
    "etl_state.__rowprint__loads",
  );
  const stored = await p.ledger();
  expect(rows).toEqual(
    stored.map((load) => [load.load_id, load.status, String(load.loaded_rows), load.error_message]),
  );
  expect(Object.keys(await p.types("etl_state.__rowprint__loads"))).toEqual(Object.keys(stored[0]));
});

test("a file that another program holds is waited for, and then named", async () => {
  const p = loading(duckdb, { "a.csv": "id\n1\n" });
  p.write("m.json", p.manifest(file("a.csv")));
  const holder = await DuckDBInstance.create(p.path("out.duckdb"));
  const refused = await p.json(["run", "m.json"]);
  expect([refused.code, refused.json.loads[0].error_message]).toEqual([
    1,
    expect.stringContaining("is open in another program"),
  ]);
  const waiting = await startPaused(p, ["run", "m.json"], "started");
  const done = waiting.resume();
  setTimeout(() => holder.closeSync(), 1000);
  expect((await done).code).toBe(0);
});

test("the file is not held while the source is read", async () => {
  const p = loading(duckdb, { "a.csv": "id\n1\n" });
  await p.load(file("a.csv"));
  p.write("m.json", p.manifest(file("a.csv")));
  const running = await startPaused(p, ["run", "m.json"], "batch_staged");
  await execute(p, "create table mine as select 1");
  expect((await running.resume()).code).toBe(0);
});

test("a refresh keeps the table's views and indexes", async () => {
  const p = loading(duckdb, { "a.csv": "id\n1\n" });
  await p.load(file("a.csv"));
  await execute(p, "create view v as select id from t; create unique index by_id on t (id)");
  p.write("a.csv", "id\n1\n2\n");
  await p.load(file("a.csv"));
  expect(await p.rows("id", "v")).toEqual([["1"], ["2"]]);
  expect(await execute(p, "select index_name from duckdb_indexes()")).toEqual([
    { index_name: "by_id" },
  ]);
});

test("a table made by hand keeps its names, types and defaults", async () => {
  const p = loading(duckdb, {
    "a.csv": "ID,UserName\n1,ann\n2,bo\n",
    "b.csv": "ID,UserName\n1.5,x\n",
  });
  await execute(
    p,
    `create table t ("ID" int primary key, "UserName" text, tag text default 'new'); insert into t values (1, 'a', 'mine')`,
  );
  const keys = { ...merge("ID"), options: { lineage: false } };
  await p.load(file("a.csv"), keys);
  await p.load(file("b.csv"), keys);
  expect((await p.quarantine())[0].reason).toContain("does not fit the type integer");
  expect(await p.read("from t order by 1")).toEqual([
    { ID: 1, UserName: "ann", tag: "mine" },
    { ID: 2, UserName: "bo", tag: "new" },
  ]);
});

test("R1, W2: a commit that the sink rejects leaves rows, columns and checkpoint", async () => {
  const p = loading(duckdb, { "d/1.csv": "id\n1\n" });
  await execute(p, "create table t (id bigint check (id < 10))");
  await p.load(file("d/*.csv"), append());
  p.write("d/2.csv", "id,v\n2,a\n99,b\n");
  expect(await p.refusal(file("d/*.csv"), append())).toContain("refused the load");
  expect([await p.rows("id"), "v" in (await p.types())]).toEqual([[["1"]], false]);
  p.write("d/2.csv", "id,v\n2,a\n9,b\n");
  expect((await p.load(file("d/*.csv"), append())).loaded_rows).toBe(2);
});

test("W5: a damaged or newer checkpoint fails the load", async () => {
  const p = loading(duckdb, { "a.csv": "id\n1\n" });
  await p.load(file("a.csv"), append());
  for (const state of [`replace(state, '"format":1', '"format":99')`, "'{'"]) {
    await execute(p, `update etl_state.__rowprint__state set state = ${state}`);
    expect(await p.refusal(file("a.csv"), append())).toContain("cannot be read");
  }
  expect(await p.rows("id")).toEqual([["1"]]);
});

test("a dropped table is loaded again from the start, with a warning", async () => {
  const p = loading(duckdb, { "a.csv": "id\n1\n" });
  await p.load(file("a.csv"), append());
  await execute(p, "drop table t");
  await p.load(file("a.csv"), append());
  expect([await p.rows("id"), p.warnings]).toEqual([
    [["1"]],
    [expect.stringContaining("the table is gone")],
  ]);
});

test("a schema may share the file's name, and a table's name stays text", async () => {
  const p = loading(duckdb, { "a.csv": "id\n1\n" });
  await p.load(file("a.csv"), { table: { schema: "out", name: `x"; drop table 'y` } });
  expect(await execute(p, `select id from out.out."x""; drop table 'y"`)).toEqual([{ id: "1" }]);
});

test("a merge updates a row that a foreign key refers to, and its generated column", async () => {
  const p = loading(duckdb, { "d/1.csv": "id,n\n1,1\n" });
  const keys = { ...merge("id"), options: { adopt: true } };
  await readWithDuckDb(
    "create table t (id bigint primary key, n bigint, twice bigint as (n * 2)); insert into t values (1, 0)",
    p.path("out.duckdb"),
    "READ_WRITE",
  );
  await p.load(file("d/*"), keys);
  await readWithDuckDb(
    "create table u (id bigint references t (id)); insert into u values (1)",
    p.path("out.duckdb"),
    "READ_WRITE",
  );
  p.write("d/2.csv", "id,n\n1,2\n");
  await p.load(file("d/*"), keys);
  expect(await p.rows("id, twice")).toEqual([["1", "4"]]);
});
