import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { createProject, readWithDuckDb } from "../support/project.ts";
import { databaseWith, readRows, startRead } from "./postgres-support.ts";
import { AWKWARD_TEXT, intervalParts, PRINTED, TYPES, USER_TYPES } from "./postgres-type-cases.ts";

const SINKS = [
  { type: "duckdb", path: "out.duckdb", storesAsText: [] },
  { type: "parquet", path: "out", storesAsText: ["interval", "timetz"] },
];

/** Runs the CLI over table `t`; `query` then reads the result, which is also called `t`. */
async function load(url, sink = SINKS[0], { options = {}, env = {} } = {}) {
  const project = createProject({
    "m.json": {
      source: { type: "postgres", url, table: "t", options },
      sink: { type: sink.type, path: sink.path, options: { naming: "preserve" } },
    },
  });
  const query = (sql) =>
    sink.type === "duckdb"
      ? readWithDuckDb(sql, project.path(sink.path))
      : readWithDuckDb(`create view t as from '${project.path("out/t")}/**/*.parquet'; ${sql}`);
  return { ...(await project.cli(["run", "m.json"], env)), query };
}

async function loaded(url, sink?, settings?) {
  const result = await load(url, sink, settings);
  expect(result, result.stderr).toMatchObject({ code: 0 });
  return result;
}

const spell = (template, value) =>
  `case when ${value}::text is not null then ${template.replaceAll("$", value)} end`;

afterEach(() => void vi.unstubAllEnvs());

describe.for(SINKS)("into $type", (sink) => {
  test("N3 N4 T6 X2 X4: every type arrives as PostgreSQL has it, alone and in an array", async () => {
    const database = await databaseWith(USER_TYPES);
    const padded = TYPES.map(([, , values]) =>
      Array.from({ length: 9 }, (_, row) => values[row] ?? null),
    );
    await database.query(
      `create table scalars as select n, ${TYPES.map(([type], i) => `($${i + 1}::text[])[n]::${type} as c${i}`).join()}
       from generate_series(1, 9) n`,
      padded,
    );
    const arrays = TYPES.map(
      ([type], i) => `array(values (null), (c${i}), (c${i}))::${type}[] as a${i}`,
    );
    await database.query(`create table t as select *, ${arrays.join()} from scalars`);
    const { query } = await loaded(database.url, sink);

    const columnTypes = Object.fromEntries(
      (await query("describe t")).map((c) => [c.column_name, c.column_type]),
    );
    for (const [i, [type, duckType, , spellings = PRINTED]] of TYPES.entries()) {
      const isText = sink.storesAsText.includes(type);
      // The two databases spell an interval differently, so it is compared by its parts.
      const [inPostgres, asStored] = spellings;
      const inDuckDb = isText ? asStored.replaceAll("$", () => `$::${duckType}`) : asStored;
      const expectedType = isText ? "VARCHAR" : duckType;
      expect
        .soft([columnTypes[`c${i}`], columnTypes[`a${i}`]], type)
        .toEqual([expectedType, `${expectedType}[]`]);
      const rows = await database.query(
        `select ${spell(inPostgres, `c${i}`)} as value from t order by n`,
      );
      const expected = rows.map(({ value }) => ({ value, list: [null, value, value] }));
      const actual = await query(`select ${spell(inDuckDb, `c${i}`)} as value,
        list_transform(a${i}, lambda item: ${spell(inDuckDb, "item")}) as list from t order by n`);
      expect.soft(actual, type).toEqual(expected);
    }
  });

  test("X2: a lone text column keeps empty rows and a leading byte order mark", async () => {
    const database = await databaseWith("");
    const values = ["\uFEFFa", "", "", ...AWKWARD_TEXT, null];
    await database.query("create table t as select unnest($1::text[]) as v", [values]);
    const rows = await (await loaded(database.url, sink)).query("select hex(v) as v from t");
    const hex = values.map((value) => value && Buffer.from(value).toString("hex").toUpperCase());
    expect(rows.map(({ v }) => String(v)).toSorted()).toEqual(hex.map(String).toSorted());
  });

  test("T3: infinite dates are kept where the sink has them, and never clamped", async () => {
    const { url } = await databaseWith(`
      create table t (d date, ts timestamp, tz timestamptz, midnight time);
      insert into t values ('infinity', '-infinity', 'infinity', '24:00')`);
    const { code, stderr, query } = await load(url, sink);
    const [outcome] =
      code === 0 ? await query("select concat_ws(' ', d, ts, tz, midnight) as v from t") : [];
    expect(outcome?.v ?? stderr).toMatch(
      sink.type === "duckdb"
        ? /^infinity -infinity infinity 24:00:00$/
        : /Every row was rejected.*infinit/i,
    );
  });

  test("I2 I3: odd names and generated columns load, also as the key", async () => {
    const long = "é".repeat(31);
    const { url } = await databaseWith(`
      create table t ("order" int, "a""b" int, "a.b" int, "7up" int, "価格" int, "%" int, "__proto__" int,
        "${long}a" int, "${long}b" int generated always as ("order" * 9) stored, primary key ("a""b", "__proto__"));
      insert into t values (1, 2, 3, 4, 5, 6, 7, 8), (1, 3, 3, 4, 5, 6, 7, 8)`);
    const { query } = await loaded(url, sink, { options: { chunk_rows: 1 } });
    expect(
      await query(`select concat(*columns('^(?:[^_]|__proto)')) as v from t order by v`),
    ).toEqual([{ v: "123456789" }, { v: "133456789" }]);
  });
});

test.for([
  ["numeric(9,2)", "NaN"],
  ["numeric(9,2)[]", "{1,NaN}"],
  ["timestamp", "294276-12-31"],
])("N4 T3: a %s of %s fails the load, and does not become NULL", async ([type, value]) => {
  const { url } = await databaseWith(`create table t as select '${value}'::${type} as odd_one`);
  expect(await load(url)).toMatchObject({ code: 1, stderr: expect.stringContaining("odd_one") });
});

test("intervals keep their months, days and microseconds apart", async () => {
  const part = (limit) =>
    fc.oneof(fc.integer({ min: -2, max: 2 }), fc.integer({ min: -limit, max: limit }));
  const parts = fc.sample(fc.tuple(part(2e9), part(2e9), part(2e9), part(999_999)), {
    numRuns: 2000,
    seed: 1,
  });
  const database = await databaseWith("");
  await database.query(
    "create table t as select v::interval, n from unnest($1::text[]) with ordinality u(v, n)",
    [
      parts.map(
        ([months, days, seconds, micros]) =>
          `${months} mons ${days} days ${seconds} seconds ${micros} microseconds`,
      ),
    ],
  );
  const sql = `select ${intervalParts("v")} as v from t order by n`;
  expect(await (await loaded(database.url)).query(sql)).toEqual(await database.query(sql));
});

test("arrays that are not flat are text, unless the target already has a list", async () => {
  const { url } = await databaseWith(`${USER_TYPES}
    create table t (flat int[], square int[], shifted int[], domain more_tags, nested tags[]);
    insert into t values ('{}', '{{1,2},{3,4}}', '[0:1]={1,2}', '{a}', '{"{a}"}'), (null, '{1}', '{1}', '{}', null)`);
  const { query, stderr } = await loaded(url);
  expect(await query("select flat, square, shifted, domain, nested from t order by flat")).toEqual([
    { flat: [], square: "{{1,2},{3,4}}", shifted: "[0:1]={1,2}", domain: ["a"], nested: '{"{a}"}' },
    { flat: null, square: "{1}", shifted: "{1}", domain: [], nested: null },
  ]);
  expect(stderr).toMatch(/square/);

  const targetTypes = [
    ["flat", "text"],
    ["square", "integer[]"],
  ];
  const { read } = await startRead(url, { table: "t" }, { targetTypes });
  const [flat, square] = read.columns;
  expect([flat.type, square.type]).toEqual(["text", "integer[]"]);
  const decoded = square.decode.replaceAll("$value", "v");
  expect(
    await readWithDuckDb(
      `select ${decoded} as v from unnest(['{{1},{2}}', '[0:0]={1}', '{1}']) u(v)`,
    ),
  ).toEqual([{ v: null }, { v: null }, { v: [1] }]);
});

test("a numeric that is stored as text orders as a number that is never above it", async () => {
  const { url } = await databaseWith("create table t (n numeric)");
  const [{ ordering }] = (await startRead(url, { table: "t" })).read.columns;
  const tiny = "0".repeat(18);
  const rows = await readWithDuckDb(`select (${ordering.replaceAll("$value", "v")})::text as v
    from unnest(['100', '1.${tiny}9', '-1.${tiny}1', 'NaN', 'Infinity']) u(v)`);
  expect(rows.map(({ v }) => v)).toEqual([
    `100.${tiny}`,
    `1.${tiny}`,
    "-1.000000000000000001",
    null,
    null,
  ]);
});

test("T1 T5: values and row ids do not depend on the process's or the database's settings", async () => {
  const database = await databaseWith(`
    create table t as select timestamp '2031-03-04 05:06:07.123456' as ts, date '2030-06-01' as d,
      timestamptz '2030-06-01 00:30Z' as tz, interval '-1 day 2 hours' as i, 0.1::float8 + 0.2 as f, '\\x00ff'::bytea as b`);
  const sql = "select ts::text, d::text, tz::text, i::text, f, hex(b), __rowprint__row_id from t";
  const expected = await (await loaded(database.url)).query(sql);
  expect(Object.values(expected[0]).slice(0, 2)).toEqual([
    "2031-03-04 05:06:07.123456",
    "2030-06-01",
  ]);
  const settings = {
    TimeZone: "America/Denver",
    DateStyle: "SQL, DMY",
    IntervalStyle: "sql_standard",
    extra_float_digits: -5,
    bytea_output: "escape",
    client_encoding: "LATIN1",
  };
  for (const [name, value] of Object.entries(settings)) {
    await database.query(`alter database ${database.name} set ${name} = '${value}'`);
  }
  for (const options of [{}, { filter: "true" }]) {
    const { query } = await loaded(database.url, SINKS[0], {
      options,
      env: { TZ: "Pacific/Auckland" },
    });
    expect(await query(sql)).toEqual(expected);
  }
});

test("a database in another encoding compares a text cursor by its UTF-8 bytes", async () => {
  await using server = await startPostgres();
  await server.query("create database western encoding 'WIN1252' template template0");
  const url = server.url.replace(/postgres$/, "western");
  const query = "select unnest(array['é', '€', 'z']) as c";
  expect(await readRows(url, { query }, { cursor: { column: "c", from: "é" } })).toEqual([
    "é",
    "€",
  ]);
});

test("N5: money keeps its amount under any lc_monetary", async ({ skip }) => {
  const locales = createProject().root;
  chmodSync(locales, 0o755);
  const amounts = { de_DE: "-7654321.09", ja_JP: "-7654321", ar_KW: "-7654321.098" };
  try {
    for (const name of Object.keys(amounts)) {
      execFileSync("localedef", ["-i", name, "-f", "UTF-8", `${locales}/${name}.UTF-8`]);
    }
  } catch {
    skip("It needs glibc's localedef and locale sources");
  }
  vi.stubEnv("LOCPATH", locales);
  await using server = await startPostgres();
  for (const [name, amount] of Object.entries(amounts)) {
    await server.query(`alter database postgres set lc_monetary = '${name}.UTF-8'`);
    await server.query(
      `drop table if exists t; create table t as select (${amount})::money as m, array[(${amount})::money] as list`,
    );
    for (const options of [{}, { filter: `m::numeric = ${amount}` }]) {
      const { query } = await loaded(server.url, SINKS[0], { options });
      expect(await query("select m::text as m, list[1]::text as item from t")).toEqual([
        { m: amount, item: amount },
      ]);
    }
  }
}, 180_000);
