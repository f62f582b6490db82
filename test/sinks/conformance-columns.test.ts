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

const bare = { options: { lineage: false } };

describe.each(SINKS)("values and columns on $name", (sink) => {
  test("N1: integers past 2^53 stay apart", async () => {
    const p = loading(sink, { "a.jsonl": '{"id":9007199254740993}\n{"id":9007199254740992}\n' });
    await p.load(file("a.jsonl"), merge("id"));
    expect(await p.rows("id")).toEqual([["9007199254740992"], ["9007199254740993"]]);
    expect(await p.rows("count(distinct __rowprint__row_id)")).toEqual([["2"]]);
  });

  test("N3: long decimals keep every digit, also inside JSON", async () => {
    const p = loading(sink, {
      "a.jsonl":
        '{"n":12345678901234567890.000000000007,"o":{"n":[0.12345678901234567890123,1.10]}}\n',
    });
    await p.load(file("a.jsonl"));
    expect(await p.rows("n, o")).toEqual([
      ["12345678901234567890.000000000007", '{"n":[0.12345678901234567890123,1.10]}'],
    ]);
  });

  test("N4: NaN and infinity are kept, and a NaN row is unchanged on the next merge", async () => {
    const db = await sourceDatabase(`create table s (id int primary key, at int, f float8);
      insert into s values (1, 1, 'NaN'), (2, 1, 'Infinity'), (3, 1, '-Infinity')`);
    const p = loading(sink);
    await p.load(db.table("s", { incremental_column: "at" }), merge());
    expect((await p.load(db.table("s", { incremental_column: "at" }), merge())).loaded_rows).toBe(
      0,
    );
    expect(await p.rows("f")).toEqual([["-inf"], ["inf"], ["nan"]]);
  });

  test("N4: NaN in a decimal is quarantined, with its key and column", async () => {
    const db = await sourceDatabase(
      "create table s (id int primary key, n numeric(9,2)); insert into s values (1, 1), (2, 'NaN')",
    );
    const p = loading(sink);
    await p.load(db.table("s"));
    expect(await p.quarantine()).toMatchObject([
      { key: "id=2", column: "n", record: '{"id":"2","n":"NaN"}' },
    ]);
    await p.load(db.table("s"), {}, { columns: { n: { type: "text" } } });
    expect(await p.rows("n")).toEqual([["1.00"], ["NaN"]]);
  });

  test("T3: infinity is kept or quarantined, and never becomes the cursor", async () => {
    const db = await sourceDatabase(
      "create table s (id int primary key, at timestamp); insert into s values (1, 'infinity'), (2, '12044-01-01')",
    );
    const p = loading(sink);
    const { loads } = await p.runManifest(
      p.manifest(db.table("s", { incremental_column: "at" }), append()),
    );
    const expected = {
      kept: { status: "committed", loaded_rows: 2, checkpoint_to: "12044-01-01 00:00:00" },
      quarantined: {
        status: "committed",
        quarantined_rows: 1,
        checkpoint_to: "12044-01-01 00:00:00",
      },
    };
    expect(loads[0]).toMatchObject(
      /parquet|iceberg/.test(sink.name) ? expected.quarantined : expected.kept,
    );
  });

  test("T5: time zones of the process and the database change nothing", async () => {
    const db = await sourceDatabase(`create table s (at timestamp, day date, z timestamptz);
      insert into s values ('2030-06-01 00:30', '2030-06-01', '2030-06-01 00:30Z')`);
    const p = loading(sink);
    const source = db.table("s", { incremental_column: "z" });
    const inUtc = await p.load(source, append());
    await db.query(
      `alter database ${new URL(db.url).pathname.slice(1)} set timezone = 'America/Denver'`,
    );
    p.write("m.json", p.manifest(source, { table: "u", ...append() }));
    const { json } = await p.json(["run", "m.json"], { TZ: "Pacific/Auckland" });
    expect(json.loads[0].checkpoint_to).toBe(inUtc.checkpoint_to);
    const list = '"at", day, z, __rowprint__row_id';
    expect(await p.rows(list, "u")).toEqual(await p.rows(list));
  });

  test("T6: instants around a clock change stay as they are", async () => {
    const p = loading(sink, {
      "a.csv": "z,local\n2030-10-27 02:30+02,2030-03-31 02:30\n2030-10-27 02:30+01,\n",
    });
    await p.load(file("a.csv"));
    expect(await p.rows("z, local")).toEqual([
      ["2030-10-27 00:30:00+00", "2030-03-31 02:30:00"],
      ["2030-10-27 01:30:00+00", null],
    ]);
  });

  test("X1: a NUL character survives or, on PostgreSQL, quarantines its row alone", async () => {
    const records = [
      { s: "ab\0cd", o: { s: "" } },
      { s: "b", o: { s: "ab\0cd" } },
      { s: "c", o: { s: "\\u0000" } },
    ];
    const p = loading(sink, { "a.jsonl": jsonLines(...records) });
    await p.load(file("a.jsonl"), merge("s"));
    const rejected = sink.name === "postgres" ? 2 : 0;
    expect(await p.rows("s, o ->> 's'")).toEqual(
      records.slice(rejected).map(({ s, o }) => [s, o.s]),
    );
    expect((await p.quarantine()).map(({ record }) => JSON.parse(record))).toEqual(
      records.slice(0, rejected),
    );
  });

  test("X2, X4: look-alike and awkward texts stay distinct, alone in their row too", async () => {
    const texts = ["\uFEFFbom", "", null, "NULL", "\\N", " ", 'a\tb\r\n"c"\\\n\\.\n\\n'];
    const db = await sourceDatabase("create table s (v text)");
    await db.query("insert into s select unnest($1::text[])", [texts]);
    const p = loading(sink);
    await p.load(db.table("s"));
    expect((await p.read("select to_json(v) v from t")).map(({ v }) => JSON.parse(v))).toEqual(
      texts,
    );
    expect(await p.rows("count(distinct __rowprint__row_id)")).toEqual([["7"]]);
  });

  test("I1: names that collide get a suffix, and keep it", async () => {
    const p = loading(sink, { "d/1.jsonl": '{"unitCost":1,"unit_cost":2,"Unit Cost":3}\n' });
    await p.load(file("d/*.jsonl"), { ...append(), ...bare });
    const names = Object.keys(await p.types());
    expect(names).toEqual([
      expect.stringMatching(/^unit_cost_\w{6}$/),
      "unit_cost",
      expect.stringMatching(/^unit_cost_\w{6}$/),
    ]);
    p.write("d/2.jsonl", '{"Unit Cost":6}\n{"unit_cost":5,"unitCost":4}\n');
    await p.load(file("d/*.jsonl"), { ...append(), ...bare });
    expect(await p.rows(names.join())).toEqual([
      ["1", "2", "3"],
      ["4", "5", null],
      [null, null, "6"],
    ]);
  });

  test.each(["snake_case", "preserve"])(
    "I3: awkward names load, as key and cursor too (%s)",
    async (naming) => {
      const names = ["order", 'a"b', "a.b", "7up", "価格", "%", "__proto__", "f0", "line", "it's"];
      const record = (value) =>
        `{${names.map((name) => `${JSON.stringify(name)}:${value}`).join()}}\n`;
      const p = loading(sink, { "a.jsonl": record(1) });
      const load = () =>
        p.load(file("a.jsonl", { incremental_column: "%" }), {
          ...merge(['a"b', "__proto__"]),
          options: { naming },
        });
      await load();
      p.write("a.jsonl", record(1) + record(2));
      await load();
      const all = "list_value(*columns(lambda name: not starts_with(name, '__rowprint__')))";
      expect(await p.rows(all)).toEqual(
        [1, 2].map((value) => [`[${names.map(() => value).join(", ")}]`]),
      );
    },
  );

  test("I4: tables whose names collide become three, the same in every run", async () => {
    const db = await sourceDatabase(`create schema east; create schema west;
      create table east.users as select 1 id; create table west.users as select 2 id; create table east."Users" as select 3 id`);
    const p = loading(sink);
    const targets = async (table) => {
      const { loads } = await p.runManifest(p.manifest(db.table(table), { table: "raw.*" }));
      return Object.fromEntries(
        loads.map((load) => [
          `${load.source_schema}.${load.source_table}`,
          `raw.${load.target_table}`,
        ]),
      );
    };
    const all = await targets("*.*");
    const ids = [];
    for (const source of ["east.users", "west.users", "east.Users"])
      ids.push(await p.rows("id", all[source]));
    expect(ids.flat(2)).toEqual(["1", "2", "3"]);
    expect(await targets("west.users")).toEqual({ "west.users": all["west.users"] });
  });

  test("I5: a field with the reserved prefix fails, until it is excluded", async () => {
    const p = loading(sink, { "a.jsonl": jsonLines({ id: 1, __rowprint__load_id: "theirs" }) });
    expect(await p.refusal(file("a.jsonl"))).toMatch(/__rowprint__load_id[^]*exclude/);
    const load = await p.load(file("a.jsonl", { exclude: ["__rowprint__load_id"] }));
    expect(await p.rows("__rowprint__load_id")).toEqual([[load.load_id]]);
  });

  test("a new column is added, and a dropped one keeps its values", async () => {
    const p = loading(sink, { "d/1.csv": "id,old\n1,a\n2,b\n" });
    await p.load(file("d/*.csv"), merge("id"));
    p.write("d/2.csv", "id,fresh\n2,x\n3,y\n");
    await p.load(file("d/*.csv"), merge("id"));
    expect(await p.rows("id, old, fresh")).toEqual([
      ["1", "a", null],
      ["2", "b", "x"],
      ["3", null, "y"],
    ]);
  });

  test.each([
    ["4", "4.25", "DOUBLE", ["4.0", "4.25"]],
    ["9007199254740993", "4.25", "DECIMAL(18,2)", ["4.25", "9007199254740993.00"]],
    ["0.1", "9007199254740993", "DECIMAL(17,1)", ["0.1", "9007199254740993.0"]],
    [
      '"2030-01-01"',
      '"2030-01-02 10:00"',
      "TIMESTAMP",
      ["2030-01-01 00:00:00", "2030-01-02 10:00:00"],
    ],
    ["null", "true", "BOOLEAN", ["true", null]],
    ['"a"', "1.50", "VARCHAR", ["1.50", "a"]],
  ])("a column of %s that gets %s becomes %s", async (first, second, type, values) => {
    const p = loading(sink, { "d/1.jsonl": `{"id":1,"v":${first}}\n` });
    await p.load(file("d/*.jsonl"), merge("id"));
    p.write("d/2.jsonl", `{"id":2,"v":${second}}\n`);
    await p.load(file("d/*.jsonl"), merge("id"));
    expect([(await p.types()).v, (await p.rows("v")).flat()]).toEqual([type, values]);
  });

  test("a value outside the column's family fails a strict load, until the column is declared text", async () => {
    const p = loading(sink, { "d/1.csv": "v\n4\n" });
    await p.load(file("d/*.csv"), append());
    p.write("d/2.csv", "v\n5\nn/a\n");
    expect(await p.refusal(file("d/*.csv"), { ...append(), ...strict })).toMatch(
      /2\.csv, line 3, column v.*bigint/,
    );
    expect(await p.rows("v")).toEqual([["4"]]);
    await p.load(file("d/*.csv"), append(), { columns: { v: { type: "text" } } });
    expect(await p.rows("v")).toEqual([["4"], ["5"], ["n/a"]]);
  });

  test("--full-refresh takes columns and types afresh", async () => {
    const p = loading(sink, { "a.csv": "v,gone\nx,1\n" });
    await p.load(file("a.csv"));
    p.write("a.csv", "v\n1\n");
    await p.load(file("a.csv"), bare, { fullRefresh: true });
    expect(await p.types()).toEqual({ v: "BIGINT" });
  });

  test("a source's wider type widens the column, in the commit that updates it", async () => {
    const db = await sourceDatabase(
      "create table s (id int primary key, n numeric(5,2)); insert into s values (1, 1.25), (2, 2)",
    );
    const p = loading(sink);
    await p.load(db.table("s"), merge());
    await db.query(
      "alter table s alter id type bigint, alter n type numeric(9,4), add c text; update s set n = 1.2345, c = 'c' where id = 1",
    );
    await p.load(db.table("s"), merge());
    expect(await p.types()).toMatchObject({ id: "BIGINT", n: "DECIMAL(9,4)" });
    expect(await p.rows("n, c")).toEqual([
      ["1.2345", "c"],
      ["2.0000", null],
    ]);
  });

  test("columns, exclude and filter take either spelling of a name", async () => {
    const p = loading(sink, {
      "a.csv": "Order ID,Unit Cost,Secret,Note\n1,5,x,a\n2,50,x,b\n3,500,y,c\n",
    });
    const options = {
      columns: ["order_id", "Unit Cost", "Secret"],
      exclude: ["secret"],
      filter: `unit_cost > 10 and "Secret" = 'x' and "Order ID" > 0`,
    };
    await p.load(file("a.csv", options), bare);
    expect(await p.read("from t")).toEqual([{ order_id: "2", unit_cost: "50" }]);
    expect(await p.refusal(file("a.csv", { filter: "cost > 1" }))).toContain(
      "source.options.filter",
    );
  });
});
