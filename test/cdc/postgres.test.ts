import { Client } from "pg";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { TYPES, USER_TYPES } from "../sources/postgres-type-cases.ts";
import { nested, SINKS } from "../support/sinks.ts";
import { POSTGRES_LOG } from "./postgres-log.ts";
import { capturing, HISTORY, LOG, SOFT, sorted } from "./support.ts";

const BODY = "(select string_agg(md5(n::text), '') from generate_series(1, 6400) n)";

async function database(setUp, options = {}) {
  const db = await POSTGRES_LOG.start(options);
  await db.query(setUp);
  const slots = () =>
    db.query(
      "select slot_name, confirmed_flush_lsn as lsn from pg_replication_slots where database = current_database()",
    );
  return { ...db, slots };
}

const errorsOf = async (p, options = {}) =>
  (await p.attempt(options)).loads.map((load) => load.error_message);

describe.each(SINKS)("PostgreSQL's log into $name", (sink) => {
  test("P1, P2, P5: unchanged large values, key changes and truncates", async () => {
    const db =
      await database(`create table doc (id int primary key, views int not null, body text, tags jsonb);
      insert into doc values (10, 1, ${BODY}, '["a", "b"]'), (11, 1, ${BODY}, null)`);
    const source = db.source("doc");
    const p = capturing(
      { mirror: [source, nested()], history: [source, HISTORY], log: [source, LOG] },
      { sink },
    );
    await p.run();
    await db.query(`update doc set views = 2; update doc set id = 20 where id = 10; update doc set body = null where id = 11;
      insert into doc values (12, 1, ${BODY}, '["c"]'); update doc set views = 3 where id = 12`);
    await p.run();
    const rows = ["11 2 null", "12 3 204800", "20 2 204800"];
    expect(await p.shown("id, views, length(body)", "mirror")).toEqual(rows);
    expect(await p.shown("value", "mirror__tags")).toEqual(["a", "b", "c"]);
    expect(await p.shown("id, views, length(body), __rowprint__is_current", "history")).toEqual(
      sorted([...rows.map((row) => [row, true]), ["10 1 204800 false"], ["11 1 204800 false"]]),
    );
    expect((await p.inOrder("__rowprint__op, id, length(body)", "log")).slice(2)).toEqual([
      "update 10 204800",
      "update 11 204800",
      "delete 10",
      "insert 20 204800",
      "update 11",
      "insert 12 204800",
      "update 12 204800",
    ]);

    await db.query(
      `insert into doc values (1, 1, '', '["x"]'); truncate doc; insert into doc values (2, 1, '', '["y"]')`,
    );
    await p.run();
    await db.makeNoise();
    expect(await p.run()).toEqual([]);
    expect([await p.shown("id", "mirror"), await p.shown("value", "mirror__tags")]).toEqual([
      ["2"],
      ["y"],
    ]);
    expect(await p.shown("list(id) filter (__rowprint__is_current)", "history")).toEqual(["[2]"]);
    const { json } = await p.json([
      "query",
      "m.json",
      "select count(*) as n, count(load_id) as ids from etl_state.__rowprint__loads",
    ]);
    expect([json, p.warnings]).toEqual([[{ n: 9, ids: 9 }], []]);
  });
});

describe("PostgreSQL's log", () => {
  test("S1, S2: every type has the same value and id by snapshot and by log", async () => {
    const columns = TYPES.map(([type], at) => `c${at} ${type}, a${at} ${type}[]`);
    const db = await database(
      `${USER_TYPES}; create table t (id int primary key, qty int default 12, ${columns.join()})`,
    );
    const p = capturing({ by_log: [db.source("t")] });
    await db.query(
      `alter database ${new URL(db.url).pathname.slice(1)} set timezone = 'Asia/Kathmandu'`,
    );
    await p.run();
    const values = TYPES.map(
      ([type], at) =>
        `($${at + 1}::text[])[n]::${type}, array[($${at + 1}::text[])[n]::${type}, null]`,
    );
    await db.query(
      `insert into t select n, null, ${values.join()} from generate_series(1, 9) n`,
      TYPES.map(([, , texts]) => texts),
    );
    p.use({ by_log: [db.source("t")], by_snapshot: [db.source("t")] });
    const loads = await p.run();
    expect(loads.map((load) => [load.loaded_rows, load.quarantined_rows])).toEqual(
      Array(2).fill([9, 0]),
    );
    const all =
      "columns(lambda name: name not like '__rowprint__%' or name = '__rowprint__row_id')";
    expect(await p.rows(all, "by_log")).toEqual(await p.rows(all, "by_snapshot"));
    expect(await p.types("by_log")).toEqual(await p.types("by_snapshot"));
    expect(await p.shown("distinct qty", "by_log")).toEqual(["null"]);
  });

  test("D2, D3, P7: columns that come and go, within one transaction too", async () => {
    const db = await database(
      "create table t (id int primary key, old text, n int); insert into t values (1, 'a', 1), (2, 'b', 2)",
    );
    const p = capturing({ t: [db.source("t")] });
    await p.run();
    await db.query(`begin; insert into t values (3, 'c', 3); savepoint s; insert into t values (4, 'd', 4); rollback to s;
      alter table t add tier text, drop old, alter n type bigint; update t set tier = 'gold', n = 5000000000 where id = 1; commit`);
    await p.run();
    expect(await p.shown("id, n, tier", "t")).toEqual([
      "1 5000000000 gold",
      "2 2 null",
      "3 3 null",
    ]);
    expect(await p.shown("old", "t")).toEqual(expect.arrayContaining(["b", "c"]));
    await db.query(
      "update t set n = 7 where id = 2; alter table t add rank int not null default 3",
    );
    await p.run();
    expect(p.warnings.at(-1)).toMatch(/If rank got a default.*backfill/);
    expect(await p.run()).toEqual([]);
  });

  test("S6: partitions land in their parent, and one that is emptied is reported", async () => {
    const db = await database(`create table t (id int primary key, v text) partition by range (id);
      create table low partition of t for values from (0) to (10); insert into t values (1, 'a'), (2, 'b')`);
    const p = capturing({ t: [db.source("t")] });
    await p.run();
    await db.query(
      `create table high (v text, id int primary key); alter table t attach partition high for values from (10) to (20)`,
    );
    await db.query("insert into t values (11, 'c'); update t set id = 12 where id = 2");
    await p.run();
    expect([await p.shown("id, v", "t"), p.warnings]).toEqual([["1 a", "11 c", "12 b"], []]);
    await db.query("truncate low");
    await p.run();
    expect(p.warnings).toEqual([expect.stringMatching(/1 partition .*truncated.*--full-refresh/)]);
  });

  test("W2, W3, G2: only what every table has committed is acknowledged", async () => {
    const db = await database(
      "create table a (id int primary key, v text); create table b (like a including all)",
    );
    const strict = { options: { contract: { enforcement: "strict" } } };
    const p = capturing({ a: [db.source("a")], b: [db.source("b"), strict] });
    await p.run();
    const open = new Client({ connectionString: db.url });
    await open.connect();
    onTestFinished(() => open.end().catch(() => {}));
    await open.query("begin; insert into a select n, 'early' from generate_series(1, 10000) n");
    await db.query("insert into a values (0, 'late')");
    await p.run();
    await open.query("commit");
    await open.end();

    const [{ lsn }] = await db.slots();
    await db.query("alter table b add __rowprint__mine int; insert into b values (1, 'x')");
    expect(await errorsOf(p)).toEqual(
      expect.arrayContaining([null, expect.stringContaining("reserved")]),
    );
    expect([await p.shown("count(*)", "a"), await db.slots()]).toMatchObject([
      ["10001"],
      [{ lsn }],
    ]);

    p.use({ a: [db.source("a")], b: [db.source("b", { exclude: ["__rowprint__mine"] }), strict] });
    await db.makeNoise();
    const [{ end }] = await db.query("select pg_current_wal_flush_lsn() as end");
    await p.run();
    expect(await p.shown("id, v", "b")).toEqual(["1 x"]);
    expect(
      await db.query(`select '${(await db.slots())[0].lsn}'::pg_lsn >= '${end}' as is_released`),
    ).toEqual([{ is_released: true }]);
  });

  test("P4: what cannot be followed is refused before it is published", async () => {
    const db =
      await database(`create table bare (id int); create table sums (id int primary key, twice int generated always as (2 * id) stored);
      create view seen as table sums; create table fine (id int primary key); create publication theirs`);
    const p = capturing({
      bare: [db.source("bare"), { strategy: { unique_key: "id" } }],
      sums: [db.source("sums")],
      seen: [db.source("seen"), LOG],
      fine: [db.source("fine", { publication: "theirs" })],
    });
    const expected = [
      /ALTER TABLE bare REPLICA IDENTITY FULL;/,
      /generated column twice.*exclude/s,
      /a view/,
      /ALTER PUBLICATION "theirs" ADD TABLE "public"."fine";/,
    ].map((text) => expect.stringMatching(text));
    expect(await errorsOf(p)).toEqual(expected);
    expect((await p.json(["check", "m.json"])).json.tables.map(({ problem }) => problem)).toEqual(
      expected,
    );
    expect([await db.query("select from pg_publication_rel"), await db.slots()]).toEqual([[], []]);
  });

  test("`check` gives the statements that a server and a role need, and they are enough", async () => {
    const db = await database(
      "create table t (id int primary key); create role reader login password 'Canary9'; alter table t owner to reader",
      { ownServer: true, settings: { wal_level: "replica" } },
    );
    const p = capturing({
      t: [{ ...db.source("t"), url: db.url.replace("postgres@", "reader:Canary9@") }],
    });
    const [{ problem }] = (await p.json(["check", "m.json"])).json.tables;
    const statements = problem.match(/(?<=Run )[A-Z].*?;/g);
    expect(statements).toHaveLength(3);
    for (const statement of statements) await db.query(statement);
    await db.restart();
    await p.run();
    await db.query("insert into t values (1)");
    await p.run();
    expect(await p.shown("id", "t")).toEqual(["1"]);
    expect(JSON.stringify([problem, await p.events(), await p.positions()])).not.toContain(
      "Canary9",
    );
  });

  test("`clear` drops what rowprint made once no table needs it, and nothing of the user's", async () => {
    const db = await database(
      "create table a (id int primary key); create table b (id int primary key); create publication theirs for table a",
    );
    const slot = `theirs_${new URL(db.url).pathname.slice(1)}`;
    await db.query(`select pg_create_logical_replication_slot('${slot}', 'pgoutput')`);
    const p = capturing({
      a: [db.source("a")],
      b: [db.source("b")],
      c: [db.source("a", { slot, publication: "theirs" })],
    });
    await p.run();
    await db.query("insert into a values (1)");
    expect((await p.run()).map((load) => load.loaded_rows)).toEqual([1, 1]);
    await p.cli(["clear", "m.json", "--yes", "--select", "b"]);
    expect(await db.slots()).toHaveLength(2);
    expect((await p.cli(["clear", "m.json", "--yes"])).stderr).toContain(
      "Dropped the replication slot rowprint_capture_",
    );
    expect([await db.slots(), await db.query("select pubname from pg_publication")]).toMatchObject([
      [{ slot_name: slot }],
      [{ pubname: "theirs" }],
    ]);
  });

  test("G1: a table that was made again has a gap; a shard's truncate removes no other shard's rows", async () => {
    const [db, other] = [
      await database("create table t (id int primary key)"),
      await database("create table t (id int primary key)"),
    ];
    const p = capturing({});
    const tables = [db, other].map((each, id) => ({
      source: { ...each.source("t"), id: `s${id}` },
      sink: { table: "t" },
    }));
    const attempt = async () =>
      (await p.runManifest({ defaults: { sink: p.keys }, tables })).loads.map(
        (load) => load.error_message,
      );
    for (const each of [db, other]) await each.query("insert into t values (1)");
    expect(await attempt()).toEqual([null, null]);
    await db.query("drop table t; create table t (id int primary key)");
    await other.query("truncate t");
    expect(await attempt()).toEqual([
      expect.stringMatching(/gap.*created again/),
      expect.stringContaining("also has rows from s0"),
    ]);
    expect(await p.shown("id", "t")).toEqual(["1", "1"]);
  });

  test("the naming olake has the commit time and the LSN, also on a soft delete", async () => {
    const db = await database("create table t (id int primary key); insert into t values (1), (2)");
    const p = capturing({
      t: [db.source("t"), { ...SOFT, options: { technical_columns_naming: "olake" } }],
    });
    await p.run();
    await db.query("delete from t where id = 2");
    await p.run();
    expect(
      await p.shown(
        "_olake_id, _op_type, year(_cdc_timestamp) = 1970, _cdc_lsn ~ '[0-9A-F]+/[0-9A-F]+'",
        "t",
      ),
    ).toEqual(["1 r true true", "2 d false true"]);
    expect(await p.shown("count(distinct _cdc_lsn)", "t")).toEqual(["2"]);
  });

  test("a masked value is nowhere in plain, and a bad one is quarantined", async () => {
    const db = await database("create table t (id int primary key, email text, day date)");
    const p = capturing({});
    const table = {
      source: db.source("t"),
      sink: { ...p.keys, table: "t" },
      columns: { email: { mask: "redact" } },
    };
    await p.runManifest(table);
    await db.query(
      "insert into t values (1, 'ada@example.com', '2030-01-01'), (2, 'bo@example.com', '5874897-01-01')",
    );
    await db.query(
      "alter table t alter day type text; insert into t values (3, 'cy@example.com', 'soon')",
    );
    await p.runManifest({ ...table, columns: { ...table.columns, day: { type: "date" } } });
    expect(JSON.stringify([await p.rows("*", "t"), await p.quarantine()])).not.toContain(
      "example.com",
    );
    expect((await p.quarantine()).map(({ record }) => JSON.stringify(record))).toEqual(
      expect.arrayContaining([expect.stringContaining("soon")]),
    );
  });

  test("--follow runs models as changes come, and ends when a table fails", async () => {
    const db = await database("create table t (id int primary key)");
    const p = capturing(
      { t: [db.source("t")] },
      { models: [{ name: "total", sql: "select count(*) as n from t" }] },
    );
    const { done } = p.start(["run", "m.json", "--follow"]);
    const count = (n) =>
      vi.waitFor(async () => expect(await p.shown("n", "total")).toEqual([n]), {
        timeout: 60_000,
        interval: 300,
      });
    await count("0");
    await db.query("insert into t values (1), (2)");
    await count("2");
    await db.query("alter table t add __rowprint__mine int; insert into t values (3)");
    expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining("reserved") });
  });
});
