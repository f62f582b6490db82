import fc from "fast-check";
import { expect, test } from "vitest";
import { readWithDuckDb } from "../support/project.ts";
import { file, jsonLines, loading, SINKS, strict } from "../support/sinks.ts";

const [duckdb] = SINKS;
const bare = { options: { lineage: false } };

/** A CSV with these columns, the shorter ones padded with NULL. */
function csvOf(columns: string[][]) {
  const lines = Array.from({ length: Math.max(...columns.map(({ length }) => length)) }, (_, row) =>
    [row, ...columns.map((values) => values[row] ?? "")].join(),
  );
  return `${["n", ...columns.map((_, index) => `c${index}`)].join()}\n${lines.join("\n")}\n`;
}

test("F4: inference picks the first type that gives every value back", async () => {
  const cases: [string[], string][] = [
    [["true", "FALSE"], "BOOLEAN"],
    [["0", "1"], "BIGINT"],
    [["-9223372036854775808", " 7 "], "BIGINT"],
    [["1", '""'], "BIGINT"],
    [["1", "2.5", "1e-7"], "DOUBLE"],
    [["0.30000000000000004"], "DOUBLE"],
    [["9223372036854775808"], "DECIMAL(19,0)"],
    [["9007199254740993", "0.5"], "DECIMAL(17,1)"],
    [["0.10000000000000001"], "DECIMAL(18,17)"],
    [["2030-01-31"], "DATE"],
    [["2030-01-31", "2030-01-31T10:00:00.123456"], "TIMESTAMP"],
    [["2030-01-31 10:00Z", "2030-01-31T10:00:00-0330"], "TIMESTAMP WITH TIME ZONE"],
    ...[
      ["00417", "0093"],
      ["1", "7B"],
      ["0x10"],
      ["1_000"],
      ["+4912345"],
      ["1e400"],
      ["1".repeat(39)],
      ["NA"],
      ['""'],
      ["true", "1"],
      ["2030-02-30"],
      ["0000-00-00"],
      ["2030-01-31 10:00:00.123456789"],
      ["2030-01-31 10:00", "2030-01-31 10:00Z"],
    ].map((values): [string[], string] => [values, "VARCHAR"]),
  ];
  const p = loading(duckdb, { "a.csv": csvOf(cases.map(([values]) => values)) });
  await p.load(file("a.csv"), bare);
  const types = await p.types();
  expect(cases.map(([values], index) => [values, types[`c${index}`]])).toEqual(cases);
});

test("F4: the last of many values decides too", async () => {
  const p = loading(duckdb, { "a.csv": `v\n${"1\n".repeat(50_000)}7B\n` });
  await p.load(file("a.csv"));
  expect(await p.rows("count(*), max(v)")).toEqual([["50001", "7B"]]);
});

test("a JSON string is never a number or a boolean, but may be a date", async () => {
  const p = loading(duckdb, {
    "a.jsonl": jsonLines({ n: "1", b: "true", d: "2030-01-31", l: [1], m: 1 }, { m: { a: 1 } }),
  });
  await p.load(file("a.jsonl"), bare);
  expect(await p.types()).toEqual({ n: "VARCHAR", b: "VARCHAR", d: "DATE", l: "JSON", m: "JSON" });
});

test("a record with the same key twice is rejected", async () => {
  const p = loading(duckdb, { "a.jsonl": '{"a":1}\n{"a":1,"a":2}\n' });
  await p.load(file("a.jsonl"));
  expect(await p.quarantine()).toMatchObject([
    { line: 2, reason: expect.stringContaining("twice") },
  ]);
});

test.each([
  ["1.5", "integer"],
  ["1.239", "decimal(10,2)"],
  ["0x10", "bigint"],
  ["3000000000", "integer"],
  ["9007199254740993", "double"],
  ["2030-01-31 10:00:00+05", "timestamp"],
  ["2030-01-31 10:00:00.123456789", "timestamp"],
  ["2030-01-31 10:00:00", "date"],
])("%s does not pass as a declared %s", async (value, type) => {
  const p = loading(duckdb, { "a.csv": `id,v\n1,${value}\n` });
  expect(await p.refusal(file("a.csv"), {}, { columns: { v: { type } } })).toContain(
    "line 2, column v",
  );
});

test("declared types take what they can hold exactly", async () => {
  const p = loading(duckdb, { "a.csv": "a,b,c,d,e\n007,1.230,yes,2030-01-31 00:00:00,12\n" });
  const types = { a: "integer", b: "decimal(10,2)", c: "boolean", d: "date", e: "text" };
  const columns = Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type }]));
  await p.load(file("a.csv"), bare, { columns });
  expect(await p.read("from t")).toEqual([{ a: 7, b: "1.23", c: true, d: "2030-01-31", e: "12" }]);
});

test("nullable: false refuses a NULL", async () => {
  const p = loading(duckdb, { "a.csv": "id,v\n1,a\n2,\n" });
  expect(await p.refusal(file("a.csv"), strict, { columns: { v: { nullable: false } } })).toContain(
    "line 3, column v",
  );
});

test("Parquet files keep their types, which widen across files", async () => {
  const p = loading(duckdb, { "in/README": "" });
  await readWithDuckDb(`
    copy (select 1::int n, [1, null] l, {a: 1.50::decimal(4,2)} s, timestamp_ns '2030-01-01 00:00:00.123456789' ns) to '${p.path("in/1.parquet")}';
    copy (select 3000000000 n, '\\xFF'::blob b) to '${p.path("in/2.parquet")}'`);
  await p.load(file("in/*.parquet"), bare);
  expect(await p.types()).toEqual({
    n: "BIGINT",
    l: "INTEGER[]",
    s: "JSON",
    ns: "TIMESTAMP_NS",
    b: "BLOB",
  });
  expect(await p.rows("n, l, s ->> 'a', ns, b")).toEqual([
    ["1", "[1, NULL]", "1.5", "2030-01-01 00:00:00.123456789", null],
    ["3000000000", null, null, null, "\\xFF"],
  ]);
});

test("any number comes back with the same value", async () => {
  const digits = (maxLength) => fc.stringMatching(new RegExp(`^[0-9]{1,${maxLength}}$`));
  const number = fc
    .tuple(
      fc.constantFrom("", "-"),
      digits(22),
      fc.option(digits(20)),
      fc.option(fc.integer({ min: -30, max: 30 }), { freq: 2 }),
    )
    .map(
      ([sign, whole, fraction, power]) =>
        `${sign}${BigInt(whole)}${fraction ? `.${fraction}` : ""}${power ? `e${power}` : ""}`,
    );
  const exactly = (text) => {
    const [, whole, fraction = "", power = "0"] = /^(-?\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/.exec(
      text,
    );
    return BigInt(whole + fraction) * 10n ** BigInt(100 + Number(power) - fraction.length);
  };
  const columns = fc.sample(fc.array(number, { minLength: 2, maxLength: 2 }), {
    seed: 11,
    numRuns: 120,
  });
  const p = loading(duckdb, { "a.csv": csvOf(columns) });
  await p.load(file("a.csv"), bare);
  const rows = await p.rows("*");
  expect(columns.map((_, index) => rows.map((row) => exactly(row[index + 1])))).toEqual(
    columns.map((values) => values.map(exactly)),
  );
});
