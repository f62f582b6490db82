import { describe, expect, test } from "vitest";
import {
  append,
  file,
  jsonLines,
  loading,
  merge,
  SINKS,
  sourceDatabase,
  strict,
} from "../support/sinks.ts";

describe.each(SINKS)("strategies on $name", (sink) => {
  test("a refresh replaces the rows, and counts those it removed", async () => {
    const p = loading(sink, { "a.csv": "id,v\n1,a\n2,b\n3,c\n" });
    await p.load(file("a.csv"));
    p.write("a.csv", "id,v\n2,x\n");
    const load = await p.load(file("a.csv"));
    expect(load).toMatchObject({
      extracted_rows: 1,
      loaded_rows: 1,
      inserted_rows: 1,
      deleted_rows: 3,
    });
    expect(await p.rows("id, v, __rowprint__load_id")).toEqual([["2", "x", load.load_id]]);
  });

  test("rows keep the source's order", async () => {
    const ids = Array.from({ length: 5000 }, (_, index) => (index * 7919) % 5000);
    const p = loading(sink, { "a.csv": `id\n${ids.join("\n")}\n` });
    await p.load(file("a.csv"), merge("id"));
    expect((await p.read("select id from t")).map(({ id }) => Number(id))).toEqual(ids);
  });

  test("R1: a source that fails half-way leaves the old rows", async () => {
    const db = await sourceDatabase(`
      create table n as select i as id, 1 as d from generate_series(1, 50) i;
      create view v as select id, 100 / d as q from n`);
    const p = loading(sink);
    const first = await p.load(db.table("v"));
    await db.query("update n set d = 0 where id = 30");
    expect(await p.refusal(db.table("v"))).toContain("division by zero");
    expect(await p.rows("count(*), min(__rowprint__load_id)")).toEqual([["50", first.load_id]]);
  });

  test("R2: an empty source empties the table, and no new rows remove nothing", async () => {
    const db = await sourceDatabase(
      "create table s (id int primary key); insert into s values (1), (2)",
    );
    const p = loading(sink);
    const incremental = db.table("s", { incremental_column: "id" });
    await p.load(incremental, merge());
    await db.query("truncate s");
    expect(await p.load(incremental, merge())).toMatchObject({ loaded_rows: 0, deleted_rows: 0 });
    expect(await p.rows("id")).toEqual([["1"], ["2"]]);
    await p.load(db.table("s"));
    expect(await p.rows("id")).toEqual([]);
  });

  test("R3: refreshing one table leaves its neighbour alone", async () => {
    const p = loading(sink, { "o/1.csv": "id\n1\n", "l.csv": "id\n9\n" });
    await p.load(file("l.csv"), { table: "order_lines" });
    for (const id of [2, 3, 4]) {
      await p.load(file("o/*.csv"), { table: "orders", ...append() });
      p.write(`o/${id}.csv`, `id\n${id}\n`);
    }
    await p.load(file("o/4.csv"), { table: "orders" });
    expect(await p.rows("id", "orders")).toEqual([["4"]]);
    expect(await p.rows("id", "order_lines")).toEqual([["9"]]);
  });

  test("a merge inserts and updates, and leaves other rows their load id", async () => {
    const p = loading(sink, { "d/1.csv": "id,v\n1,a\n2,b\n" });
    const first = await p.load(file("d/*.csv"), merge("id"));
    p.write("d/2.csv", "id,v\n2,B\n3,c\n");
    const second = await p.load(file("d/*.csv"), merge("id"));
    expect(second).toMatchObject({ inserted_rows: 1, updated_rows: 1, loaded_rows: 2 });
    expect(await p.rows("id, v, __rowprint__load_id")).toEqual([
      ["1", "a", first.load_id],
      ["2", "B", second.load_id],
      ["3", "c", second.load_id],
    ]);
  });

  test("M1: of one key's rows in a batch, the highest cursor wins, else the last", async () => {
    const p = loading(sink, { "a.jsonl": jsonLines({ id: 6, version: 3 }, { id: 6, version: 2 }) });
    await p.load(file("a.jsonl", { incremental_column: "version" }), merge("id"));
    await p.load(file("a.jsonl"), { table: "u", ...merge("id") });
    expect(await p.rows("version")).toEqual([["3"]]);
    expect(await p.rows("version", "u")).toEqual([["2"]]);
    expect(p.warnings.join()).toContain("1 row lost to a newer row");
  });

  test("a late file does not overwrite a newer version", async () => {
    const p = loading(sink, { "d/1.csv": "id,at,v\n1,10,new\n" });
    const source = file("d/*.csv", { incremental_column: "at", lookback: 5 });
    await p.load(source, merge("id"));
    p.write("d/2.csv", "id,at,v\n1,8,old\n2,8,late\n");
    await p.load(source, merge("id"));
    expect(await p.rows("id, v")).toEqual([
      ["1", "new"],
      ["2", "late"],
    ]);
  });

  test("M3: keys that would join to the same text stay apart, and a NULL part is quarantined", async () => {
    const p = loading(sink, {
      "a.csv": "x,y\na|b,c\na,b|c\nab,c\na,bc\n",
      "b.csv": "x,y\nq,r\nz,\n",
    });
    await p.load(file("a.csv"), merge(["x", "y"]));
    await p.load(file("b.csv"), merge(["x", "y"]));
    expect(await p.quarantine()).toMatchObject([
      { file: "b.csv", line: 3, column: "y", reason: "the key is NULL" },
    ]);
    expect(await p.rows("count(*), count(distinct __rowprint__row_id)")).toEqual([["5", "5"]]);
  });

  test("a merge needs a key", async () => {
    expect(await loading(sink, { "a.csv": "id\n1\n" }).refusal(file("a.csv"), merge())).toContain(
      "unique_key",
    );
  });

  test("a switch from refresh to append to merge keeps the table", async () => {
    const db = await sourceDatabase(`
      create table s (id int primary key, at int, v text); insert into s values (1, 1, 'a'), (2, 2, 'b')`);
    const p = loading(sink);
    const first = await p.load(db.table("s"));
    const source = db.table("s", { incremental_column: "at" });
    await db.query("update s set at = 3, v = 'b2' where id = 2");
    expect(await p.load(source, append())).toMatchObject({ inserted_rows: 1 });
    expect(await p.rows("v")).toEqual([["a"], ["b"], ["b2"]]);
    await db.query("update s set at = 4, v = 'b3' where id = 2");
    const merged = await p.load(source, merge());
    expect(merged).toMatchObject({ updated_rows: 1, deleted_rows: 1 });
    expect(await p.rows("v, __rowprint__load_id")).toEqual([
      ["a", first.load_id],
      ["b3", merged.load_id],
    ]);
  });

  test("a changed key, cursor or filter is refused until --full-refresh", async () => {
    const db = await sourceDatabase(
      "create table s (id int primary key, a int, b int); insert into s values (1, 1, 1), (2, 2, 2)",
    );
    const p = loading(sink);
    const source = (options) => db.table("s", { incremental_column: "a", ...options });
    await p.load(source({}), merge());
    expect(await p.refusal(source({}), merge("b"))).toMatch(
      /key changed from id to b[^]*--full-refresh/,
    );
    expect(await p.refusal(source({ incremental_column: "b" }), merge())).toContain(
      "cursor column changed",
    );
    expect(await p.refusal(source({ filter: "id > 1" }), merge())).toContain("filter changed");
    await p.load(source({ filter: "id > 1" }), merge(), { fullRefresh: true });
    expect(await p.rows("id")).toEqual([["2"]]);
    expect(await p.load(source({ filter: "id > 1" }), merge())).toMatchObject({ loaded_rows: 0 });
  });

  test("shards share a table, each with a checkpoint and row ids of its own", async () => {
    const create = "create table s (id int primary key, at int);";
    const east = await sourceDatabase(`${create} insert into s values (1, 5), (2, 5)`);
    const west = await sourceDatabase(`${create} insert into s values (1, 5)`);
    const p = loading(sink);
    const shard = (db, id) => ({ source: { ...db.table("s", { incremental_column: "at" }), id } });
    const batch = {
      defaults: { sink: { ...p.keys, table: "t", ...append() } },
      tables: [shard(east, "e"), shard(west, "w")],
    };
    await p.runManifest(batch);
    await west.query("insert into s values (2, 5)");
    expect((await p.runManifest(batch)).loads.map((load) => load.loaded_rows)).toEqual([0, 1]);
    expect((await p.runManifest(batch, { fullRefresh: true })).status).toBe("committed");
    expect(await p.rows("count(*), count(distinct __rowprint__row_id)")).toEqual([["4", "4"]]);
  });

  test("rows that rowprint did not load are removed only with adopt", async () => {
    const p = loading(sink, { "a.csv": "id\n1\n" });
    await sink.createForeign(p, "t", "select 7::bigint as id");
    expect(await p.refusal(file("a.csv"))).toContain("adopt: true");
    expect(await p.rows("id")).toEqual([["7"]]);
    await p.load(file("a.csv"), { ...append(), options: { adopt: true } });
    expect(await p.rows("id")).toEqual([["1"], ["7"]]);
    // A user's PostgreSQL table stays theirs, so each removal needs the option.
    const staysTheirs = sink.name === "postgres";
    const { status } = await p.runManifest(p.manifest(file("a.csv")));
    expect(status).toBe(staysTheirs ? "failed" : "committed");
    await p.load(file("a.csv"), { options: { adopt: staysTheirs } });
    expect(await p.rows("id")).toEqual([["1"]]);
  });

  test("a missing file or an empty glob fails a refresh, and empties nothing", async () => {
    const p = loading(sink, { "a.csv": "id\n1\n" });
    await p.load(file("a.csv"));
    expect(await p.refusal(file("b.csv"))).toContain("b.csv");
    expect(await p.refusal(file("none/*.csv"))).toContain("none/*.csv");
    expect(await p.rows("id")).toEqual([["1"]]);
  });

  test("clear empties the table and forgets the checkpoint, as a load", async () => {
    const p = loading(sink, { "a.csv": "id\n1\n2\n" });
    p.write("m.json", p.manifest(file("a.csv"), append()));
    await p.load(file("a.csv"), append());
    const { json } = await p.json(["clear", "m.json", "--yes"]);
    expect(json.loads).toMatchObject([{ strategy: "clear", status: "committed", deleted_rows: 2 }]);
    expect(await p.rows("id")).toEqual([]);
    expect(await p.load(file("a.csv"), append())).toMatchObject({ loaded_rows: 2 });
  });

  test("in a batch, one table's failure stops no other", async () => {
    const p = loading(sink, {
      "a.csv": "id\n1\n",
      "bad.csv": "id,v\n1,2\n3,4,5\n6,7\n",
      "c.csv": "id\n3\n",
    });
    const tables = ["a.csv", "bad.csv", "gone.csv", "c.csv"].map((path) => ({
      source: file(path),
    }));
    const result = await p.runManifest({ defaults: { sink: { ...p.keys, ...strict } }, tables });
    expect(result.status).toBe("failed");
    expect(result.loads.map(({ status }) => status)).toEqual([
      "committed",
      "failed",
      "failed",
      "committed",
    ]);
    expect([await p.rows("id", "a"), await p.rows("id", "c"), await p.has("bad")]).toEqual([
      [["1"]],
      [["3"]],
      false,
    ]);
  });
});
