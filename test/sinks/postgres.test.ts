import { describe, expect, test } from "vitest";
import { queryOnce } from "../../scripts/servers/postgres.mjs";
import { POSTGRES_SINK } from "../support/postgres-sink.ts";
import { file, jsonLines, loading, merge, nested, sourceDatabase } from "../support/sinks.ts";

function onServer(files = {}) {
  const p = loading(POSTGRES_SINK, files);
  return { ...p, query: (sql) => queryOnce(p.keys.url, sql) };
}

const typesOf = (table) => `select attname, format_type(atttypid, atttypmod) from pg_attribute
  where attrelid = '${table}'::regclass and attnum > 0 order by attnum`;

test("a refresh keeps views, grants and indexes", async () => {
  const p = onServer({ "a.csv": "id,v\n1,a\n" });
  await p.load(file("a.csv"));
  await p.query(
    "create view seen as select id, v from t; create unique index mine on t (id); grant select on t to public",
  );
  p.write("a.csv", "id,v,extra\n1,b,x\n");
  await p.load(file("a.csv"));
  expect(
    await p.query(
      `select v, to_regclass('mine')::text as index, has_table_privilege('public', 't', 'select') as granted from seen`,
    ),
  ).toEqual([{ v: "b", index: "mine", granted: true }]);
});

test("R1, W2: a row that a constraint rejects undoes data, children, checkpoint and ledger row", async () => {
  const p = onServer({ "d/1.jsonl": jsonLines({ id: 1, tags: ["a"] }) });
  const keys = { ...merge("id"), ...nested() };
  await p.load(file("d/*"), keys);
  await p.query("alter table t__tags add constraint no_x check (value <> 'x')");
  p.write("d/2.jsonl", jsonLines({ id: 1, tags: ["b"] }, { id: 2, tags: ["x"] }));
  expect(await p.refusal(file("d/*"), keys)).toContain("no_x");
  expect([await p.rows("id"), await p.rows("value", "t__tags")]).toEqual([[["1"]], [["a"]]]);
  await p.query("alter table t__tags drop constraint no_x");
  await p.load(file("d/*"), keys);
  expect(await p.rows("value", "t__tags")).toEqual([["b"], ["x"]]);
  const ledger = await p.query(
    "select status from etl_state.__rowprint__loads order by started_at",
  );
  expect(ledger.map(({ status }) => status)).toEqual(["committed", "failed", "committed"]);
});

describe("a table that the user made", () => {
  const TABLE = `create type mood as enum ('ok');
    create table t (id int primary key, n smallint not null, s varchar(3), m mood, price numeric(4,2),
      twice int generated always as (id * 2) stored, note text default 'theirs');
    create view seen as select * from t; insert into t (id, n) values (99, 0)`;
  const CSV =
    "id,n,s,m,price\n1,1,abc,ok,1.5\n2,70000,a,ok,1\n3,,a,ok,1\n4,1,abcd,ok,1\n5,1,a,bad,1\n6,1,a,ok,1.005\n";

  test.each([
    ["incremental_merge", false, ["1", "99"]],
    ["full_refresh", true, ["1"]],
  ])(
    "keeps its columns under %s, and what they cannot hold is quarantined",
    async (mode, adopt, ids) => {
      const p = onServer({ "a.csv": CSV });
      await p.query(TABLE);
      const types = await p.query(typesOf("t"));
      const keys = { strategy: { mode, unique_key: "id" }, options: { lineage: false, adopt } };
      await p.load(file("a.csv"), keys);
      expect((await p.quarantine()).map(({ column }) => column)).toEqual([
        "n",
        "n",
        "s",
        "m",
        "price",
      ]);
      await p.load(file("a.csv"), keys);
      expect(await p.query(typesOf("t"))).toEqual(types);
      const rows = await p.query("select id::text, twice, note from seen order by id");
      expect(rows.map(({ id }) => id)).toEqual(ids);
      expect(rows[0]).toMatchObject({ twice: 2, note: "theirs" });
    },
  );

  test.each(["full_refresh", "snapshot_diff"])("loses no row to %s without adopt", async (mode) => {
    const p = onServer({ "a.csv": CSV });
    await p.query(TABLE);
    expect(await p.refusal(file("a.csv"), { strategy: { mode, unique_key: "id" } })).toContain(
      "adopt",
    );
    expect(await p.query("select id from t")).toEqual([{ id: 99 }]);
  });
});

test.each(["incremental_merge", "snapshot_diff"])(
  "from PostgreSQL, %s keeps each column's type and value",
  async (mode) => {
    const columns = [
      ["smallint", "-32768"],
      ["numeric(30,5)", "1234567890123456789012345.00001"],
      ["numeric", "0.1234567890123456789012345678901234567890123"],
      ["real", "NaN"],
      ["double precision", "0.30000000000000004"],
      ["varchar(5)", "é"],
      ["char(3)", "a"],
      ["bytea", "\\x00ff"],
      ["uuid", "00000000-0000-0000-0000-000000000001"],
      ["json", '{"b": 1.0,  "a": 2}'],
      ["jsonb", '{"a": 12345678901234567890.5}'],
      ["date", "0044-03-15 BC"],
      ["timestamp(3)", "infinity"],
      ["timestamptz", "2030-01-01 00:00:00.000001+02"],
      ["time", "24:00:00"],
      ["timetz", "01:02:03+04"],
      ["interval", "1 month -2 days 00:00:01"],
      ["inet", "10.0.0.0/8"],
      ["money", "1.50"],
      ["bit(3)", "101"],
      ["int4range", "[1,5)"],
      ["int[]", "{1,NULL}"],
      ["text[]", '{"a,b","NULL",NULL,"\\\\",""}'],
    ];
    const db =
      await sourceDatabase(`create table t (id int primary key, ${columns.map(([type], i) => `c${i} ${type}`)});
    insert into t values (1, ${columns.map(([, value]) => `'${value}'`)}); insert into t (id) values (2)`);
    const p = onServer();
    const keys = { strategy: { mode } };
    await p.load(db.table("t"), keys);
    await db.query("update t set c0 = 1 where id = 1");
    await p.load(db.table("t"), keys);
    expect((await p.query(typesOf("t"))).slice(0, columns.length + 1)).toEqual(
      await db.query(typesOf("t")),
    );
    const values = `select ${columns.map((_, i) => `c${i}::text`)} from t order by id`;
    expect(await p.query(values)).toEqual(await db.query(values));
  },
);

test("names that need quoting stay names", async () => {
  const name = 'a"; drop table x; --';
  const p = onServer({ "a.jsonl": jsonLines({ id: 1, [name]: "$1" }) });
  const keys = {
    ...merge("id"),
    table: { schema: "My 'schema", name },
    options: { naming: "preserve" },
  };
  await p.load(file("a.jsonl"), keys);
  p.write("a.jsonl", jsonLines({ id: 1, [name]: "'" }));
  await p.load(file("a.jsonl"), keys);
  expect(await p.query(`select * from "My 'schema"."a""; drop table x; --"`)).toMatchObject([
    { [name]: "'" },
  ]);
});

test("with state.url, two checkouts share the ledger and the quarantine, and the password is in neither", async () => {
  const [one, other] = [onServer({ "a.jsonl": '{"id":1}\nbroken\n' }), onServer()];
  const url = Object.assign(new URL(one.keys.url), { password: "hunter2-secret" }).href;
  for (const p of [one, other]) p.write("rowprint.yaml", { state: { url } });
  const { load_id } = await one.load(file("a.jsonl"), { url });
  expect(await other.ledger()).toMatchObject([{ load_id }]);
  expect(await other.quarantine()).toMatchObject([{ record: '"broken"' }]);
  expect(JSON.stringify([await other.ledger(), await other.events()])).not.toContain("hunter2");
});

test("W5: a store that cannot be reached fails the run before anything is loaded", async () => {
  const p = onServer({ "a.csv": "id\n1\n" });
  p.write("rowprint.yaml", { state: { url: `${p.keys.url}_missing` } });
  await expect(p.load(file("a.csv"))).rejects.toMatchObject({ code: "state" });
  expect(await p.has("t")).toBe(false);
});

test("copy takes a URL, query reads the table back, and events name it as OpenLineage does", async () => {
  const p = onServer({ "a.csv": "id\n7\n" });
  expect((await p.cli(["copy", "a.csv", p.keys.url, "--as", "raw.t"])).code).toBe(0);
  p.write("m.json", p.manifest(file("a.csv")));
  const { stdout } = await p.cli(["query", "m.json", "select id * 111 as n from raw.t"]);
  expect(stdout).toContain("777");
  const { host, pathname } = new URL(p.keys.url);
  expect((await p.events()).flatMap(({ outputs = [] }) => outputs)).toContainEqual(
    expect.objectContaining({
      namespace: `postgres://${host}`,
      name: `${pathname.slice(1)}.raw.t`,
    }),
  );
});
