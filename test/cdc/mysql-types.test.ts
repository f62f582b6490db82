import fc from "fast-check";
import { expect, test } from "vitest";
import { columnsOf } from "../../src/sources/mysql/binlog/table-map.ts";
import { mapColumn } from "../../src/sources/mysql/types.ts";
import { mysqlDatabase } from "../support/mysql.ts";
import { capturing, LOG } from "./support.ts";

const labels = (count) => Array.from({ length: count }, (_, at) => `'l${at + 1}'`).join();
const same = (...texts) => texts.map((text) => [`'${text}'`, text]);
const text = (charset, value) => [
  `varchar(20) character set ${charset}`,
  "VARCHAR",
  ...same(value),
];

/** A MySQL type, its type in DuckDB, and values as MySQL is given them and as DuckDB prints them. */
const TYPES = [
  ["tinyint(1)", "TINYINT", ...same("0", "1", "7", "-3")],
  ["year", "SMALLINT", ["0", "0"], ...same("1901", "2155")],
  ["tinyint unsigned", "UTINYINT", ...same("255")],
  ["smallint", "SMALLINT", ...same("-32768", "32767")],
  ["smallint(5) unsigned zerofill", "USMALLINT", ...same("7", "65535")],
  ["mediumint", "INTEGER", ...same("-8388608", "8388607")],
  ["mediumint unsigned", "UINTEGER", ...same("16777215")],
  ["int default 12", "INTEGER", ...same("-2147483648")],
  ["int unsigned", "UINTEGER", ...same("4000000001")],
  ["bigint", "BIGINT", ...same("-9223372036854775808", "9007199254740993")],
  ["bigint unsigned", "UBIGINT", ...same("18446744073709551000", "18446744073709551615")],
  ["decimal(10,2)", "DECIMAL(10,2)", ...same("0.00", "-0.01", "99999999.99")],
  ["decimal(18,9) unsigned", "DECIMAL(18,9)", ...same("999999999.999999999", "0.000000001")],
  ["decimal(38,10)", "DECIMAL(38,10)", ...same("-1234567890123456789012345678.0123456789")],
  [
    "decimal(65,30)",
    "VARCHAR",
    ...same(`${"9".repeat(35)}.${"9".repeat(30)}`, `-0.${"0".repeat(29)}1`),
  ],
  ["decimal(40,0)", "VARCHAR", ...same("0", "-1000000000")],
  ["float", "FLOAT", ...same("0.1", "16777216.0", "1.2345678", "-3.4e+38")],
  ["float(7,2)", "FLOAT", ...same("12345.67")],
  ["double", "DOUBLE", ...same("0.30000000000000004", "1.7976931348623157e+308", "5e-324")],
  ["bit(1)", "BOOLEAN", ["1", "true"], ["0", "false"]],
  ["bit(5)", "UBIGINT", ["b'10101'", "21"]],
  ["bit(64)", "UBIGINT", ["x'ffffffffffffffff'", "18446744073709551615"]],
  ["date", "DATE", ...same("0001-01-01", "9999-12-31")],
  ["datetime", "TIMESTAMP", ...same("1000-01-01 00:00:00", "9999-12-31 23:59:59")],
  ["datetime(3)", "TIMESTAMP", ...same("2030-03-31 02:30:00.012")],
  ["datetime(6)", "TIMESTAMP", ...same("2030-01-02 03:04:05.000006")],
  [
    "timestamp null",
    "TIMESTAMP WITH TIME ZONE",
    ["'1970-01-01 05:30:01'", "1970-01-01 00:00:01+00"],
  ],
  [
    "timestamp(6) null",
    "TIMESTAMP WITH TIME ZONE",
    ["'2038-01-19 08:44:07.999999'", "2038-01-19 03:14:07.999999+00"],
  ],
  ["time", "INTERVAL", ...same("-838:59:59", "838:59:59", "00:00:00")],
  ["time(1)", "INTERVAL", ...same("-00:00:00.1", "-01:02:03.9")],
  ["time(4)", "INTERVAL", ...same("-00:00:01.0001", "12:00:00.5")],
  ["time(6)", "INTERVAL", ...same("-838:59:58.999999", "00:00:00.000001")],
  ["char(4)", "VARCHAR", ["'a  '", "a"], ...same("", "🦉")],
  ["char(255)", "VARCHAR", ...same("é".repeat(255))],
  [
    "varchar(300)",
    "VARCHAR",
    ...same("a ", "NULL"),
    [String.raw`'\t\n\r\\N\0\\/\\t'`, "\t\n\r\\N\0\\/\\t"],
  ],
  ["geometry", "BLOB", ["point(0, 0)", String.raw`\x00\x00\x00\x00\x01\x01${"\\x00".repeat(19)}`]],
  ["tinytext", "VARCHAR", ...same("🦉")],
  ["mediumtext", "VARCHAR", ...same("x".repeat(70_000))],
  text("latin1", "Søren €\u0081"),
  text("utf8mb3", "Søren €"),
  text("cp1251", "Привет"),
  text("sjis", "日本語ｱ a"),
  text("ujis", "日本語é"),
  text("gbk", "中文"),
  text("ucs2", "Søren €"),
  text("utf16", "🦉"),
  text("utf16le", "🦉"),
  text("utf32", "🦉 a"),
  ["binary(4)", "BLOB", ["x'ff00'", String.raw`\xFF\x00\x00\x00`]],
  ["varbinary(300)", "BLOB", ["x'00ff80'", String.raw`\x00\xFF\x80`], ["''", ""]],
  ["longblob", "BLOB", ["x'0a5c'", String.raw`\x0A\x5C`]],
  [
    "enum('s', 'm', 'a,b', 'ø') character set latin1",
    "VARCHAR",
    ...same("m", "a,b", "ø"),
    ["'wrong'", ""],
  ],
  [`enum(${labels(300)})`, "VARCHAR", ...same("l300")],
  ["set('', 'a', 'é')", "VARCHAR", ["'é,a'", "a,é"], ["3", "a"], ...same("")],
  [`set(${labels(64)})`, "VARCHAR", ...same("l1,l9,l64")],
  [
    "json",
    "JSON",
    ...same(
      '{"n": 1.0, "big": 18446744073709551615, "__proto__": [1, null, true, -70000]}',
      "null",
      '"🦉"',
    ),
    [
      "json_array(1.50, -0.01, date '2030-01-02', time '-01:02:03.4', timestamp '2030-01-02 03:04:05', x'00ff')",
      '[1.50, -0.01, "2030-01-02", "-01:02:03.400000", "2030-01-02 03:04:05.000000", "base64:type15:AP8="]',
    ],
  ],
];

/** Loads `t` by the log into one table and by a snapshot into another. */
async function bothWays(definition, fill, options = {}) {
  const db = await mysqlDatabase(`create table t (id int primary key, ${definition})`);
  const logged = [db.source("t", options)];
  const p = capturing({ logged });
  await p.run();
  await fill(db);
  p.use({ logged, snapped: [db.source("t", options)] });
  await p.run();
  return { db, p };
}

test("S1, S2, N2, N6, X3: every type gives the same value by snapshot and by log", async () => {
  const ids = [0, 1, 2, 3, 4];
  const rows = ids.map(
    (id) => `(${id}, ${TYPES.map((type) => type[id + 2]?.[0] ?? "null").join()})`,
  );
  const { p } = await bothWays(TYPES.map(([type], at) => `c${at} ${type}`).join(), (db) =>
    db.query(`set sql_mode = '', time_zone = '+05:30'; insert into t values ${rows.join()}`),
  );
  for (const table of ["snapped", "logged"]) {
    const [types, loaded] = [await p.types(table), await p.rows("id, columns('^c\\d')", table)];
    expect(
      TYPES.map(([type], at) => [
        table,
        type,
        types[`c${at}`],
        ...loaded.map((row) => row[at + 1]),
      ]),
    ).toEqual(
      TYPES.map(([type, stored, ...values]) => [
        table,
        type,
        stored,
        ...ids.map((id) => values[id]?.[1] ?? null),
      ]),
    );
  }
});

test("N2: a YEAR does not shift the signs of later columns, whichever version logged it", () => {
  // `(a int, y year, b int unsigned)`, as 8.0.21 and 8.0.22 log it.
  const layout = (signs) => Buffer.from(`03030d0300070101${signs}0406016101790162`, "hex");
  for (const [version, signs] of [
    ["8.0.21-log", "40"],
    ["8.0.22", "60"],
  ])
    expect(columnsOf(layout(signs), version)?.map((column) => mapColumn(column).type)).toEqual([
      "integer",
      "smallint",
      "uinteger",
    ]);
});

test("JSON from the log is the very text that SELECT gives", async () => {
  const numbers = fc.array(fc.double({ noNaN: true, noDefaultInfinity: true }));
  const scaled = fc.array(
    fc.tuple(fc.integer(), fc.integer({ min: -25, max: 25 })).map(([n, e]) => Number(`${n}e${e}`)),
  );
  const values = fc.sample(
    fc.oneof(
      fc.jsonValue({ stringUnit: "binary" }),
      fc.jsonValue({ stringUnit: "binary-ascii" }),
      numbers,
      scaled,
    ),
    { seed: 6, numRuns: 800 },
  );
  const large = {
    long: "x".repeat(70_000),
    list: [...Array(20_000).keys(), 2 ** 31, -(2 ** 31), 2 ** 32 - 1],
  };
  const { db, p } = await bothWays("doc json", async ({ query }) => {
    await query("insert into t values ?", [
      [...values, large].map((value, id) => [id, JSON.stringify(value)]),
    ]);
    await query(`insert into t values (-1, '[1e15, 1e14, 1e-15, 1e-16, -0.0, 1234567890123456.0]'),
      (-2, json_array(cast(repeat('x', 57) as binary), cast(repeat('x', 200) as binary), cast(70000 as unsigned), b'101'))`);
  });
  const expected = await db.query("select id, doc from t order by id");
  for (const table of ["snapped", "logged"]) {
    const rows = await p.read(
      "select id::text as id, doc::text as doc from t order by t.id",
      table,
    );
    expect(rows.map(Object.values)).toEqual(expected);
  }
});

test("a byte order mark at the start of a text stays", async () => {
  const { p } = await bothWays("a text, b text character set utf16", (db) =>
    db.query("insert into t values (1, '\uFEFFa', '\uFEFFb')"),
  );
  for (const table of ["snapped", "logged"])
    expect(await p.shown("hex(a), hex(b)", table)).toEqual(["EFBBBF61 EFBBBF62"]);
});

test("a VECTOR keeps its numbers, and the character sets of the columns after it", async ({
  skip,
}) => {
  const [[version]] = await (await mysqlDatabase()).query("select version()");
  skip(version.startsWith("8."), "VECTOR came with MySQL 9");
  const { p } = await bothWays("v vector(3), s text character set latin1, b blob", (db) =>
    db.query("insert into t values (1, to_vector('[0.1, -2, 3e38]'), 'ø', 'a')"),
  );
  for (const table of ["snapped", "logged"])
    expect(await p.shown("v, s, b", table)).toEqual(["[0.1, -2.0, 3e+38] ø a"]);
});

test("generated and invisible columns, and a value longer than a packet", async () => {
  const { p } = await bothWays(
    "v int as (id + 1), s int as (id + 2) stored, hidden int /*!80023 invisible */, body longblob, index ((id * 2))",
    (db) =>
      db.query(
        "insert into t (id, hidden, body) values (1, 4, repeat('x', 17000000)); update t set id = 2",
      ),
  );
  for (const table of ["snapped", "logged"])
    expect(await p.shown("id, v, s, hidden, octet_length(body)", table)).toEqual([
      "2 3 4 4 17000000",
    ]);
});

const ZERO_DATES = `set sql_mode = 'ALLOW_INVALID_DATES'; insert into t values
  (1, '0000-00-00', null, null), (2, '2030-00-15', null, null), (3, null, '2030-01-00 01:02:03', null),
  (4, null, null, 0), (5, '2030-02-30', null, null), (6, '2030-01-15', null, null)`;

test.each([
  ["reject", ["6 2030-01-15 null null"], 10],
  ["set_null", [...[1, 2, 3, 4].map((id) => `${id} null null null`), "6 2030-01-15 null null"], 2],
])("T4: with zero_dates %s, no date is made up", async (zero_dates, rows, rejected) => {
  const { p } = await bothWays(
    "d date, dt datetime, ts timestamp null",
    (db) => db.query(ZERO_DATES),
    { zero_dates },
  );
  for (const table of ["snapped", "logged"])
    expect(await p.shown("id, d, dt, ts", table)).toEqual(rows);
  expect(await p.quarantine()).toHaveLength(rejected);
});

test("a key has the same row id by snapshot and by log", async () => {
  const db =
    await mysqlDatabase(`create table t (a binary(3), b datetime(3), c decimal(5,2), d char(3), e double, v int, primary key (a, b, c, d, e));
    insert into t values (x'01', '2030-01-02 03:04:05.6', -0.5, 'é', 1e20, 1)`);
  const p = capturing({ t: [db.source("t"), LOG] });
  await p.run();
  await db.query("update t set v = 2; delete from t");
  await p.run();
  expect(await p.shown("count(*), count(distinct __rowprint__row_id)", "t")).toEqual(["3 1"]);
});
