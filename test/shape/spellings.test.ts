import { describe, expect, test } from "vitest";
import { append, file, jsonLines, loading, merge, SINKS } from "../support/sinks.ts";

const [duckdb] = SINKS;
const csv = (values, delimiter = ";") =>
  `n${delimiter}v\n${values.map((value, n) => `${n}${delimiter}"${value}"\n`).join("")}`;
const valuesOf = async (p) =>
  (await p.read("select v::text as v from t order by n")).map(({ v }) => v);

async function loaded(content, options = {}, rest = {}) {
  const p = loading(duckdb, { "a.csv": content });
  await p.load(file("a.csv", options), {}, rest);
  return { type: (await p.types()).v, values: await valuesOf(p), warnings: p.warnings };
}

test.each([
  [["1,5", "-0,25", "7"], "DOUBLE", ["1.5", "-0.25", "7.0"]],
  [["1.234,5", "1.234"], "DOUBLE", ["1234.5", "1234.0"]],
  [["1,234.5", "1,234"], "DOUBLE", ["1234.5", "1234.0"]],
  [["1,234,567", "12,34,567"], "BIGINT", ["1234567", "1234567"]],
  [["1 234,5", "1\u00A0000", "2\u202F000"], "DOUBLE", ["1234.5", "1000.0", "2000.0"]],
  [["1,5", "\u22122", "(1.000,5)", "3-"], "DOUBLE", ["1.5", "-2.0", "-1000.5", "-3.0"]],
  [["1'234.5"], "DOUBLE", ["1234.5"]],
  [["12.345.678.901.234.567,89"], "DECIMAL(19,2)", ["12345678901234567.89"]],
  [["25/03/2030", "1/2/2030", "2030-01-05"], "DATE", ["2030-03-25", "2030-02-01", "2030-01-05"]],
  [["03-25-2030", "01-02-2030"], "DATE", ["2030-03-25", "2030-01-02"]],
  [["25.03.2030 7:05"], "TIMESTAMP", ["2030-03-25 07:05:00"]],
  [
    ["3/25/2030 12:05 AM", "3/2/2030 1:05:09 pm"],
    "TIMESTAMP",
    ["2030-03-25 00:05:00", "2030-03-02 13:05:09"],
  ],
  [
    ["2030/3/5", "5 Mar 2030", "March 5th, 2030", "05-MAR-2030"],
    "DATE",
    Array(4).fill("2030-03-05"),
  ],
  [["Tue, 05 Mar 2030 10:00:00 +0100"], "TIMESTAMP WITH TIME ZONE", ["2030-03-05 09:00:00+00"]],
])("%j needs no option", async (written, type, values) => {
  expect(await loaded(csv(written))).toEqual({ type, values, warnings: [] });
});

test.each([
  [["601 234 567", "602 345 678"]],
  [["192.168.100.200"]],
  [["1.2.3", "2030.1.5"]],
  [["1,2,3"]],
  [["(1)", "(2)"]],
  [["01234", "90210", "10001"]],
  [["25/03/2030", "31/02/2030"]],
  [["25/03/2030 13:00 PM"]],
  [["01/02/2030", "unknown"]],
  [["007,5"]],
])("%j is text", async (values) => {
  expect(await loaded(csv(values))).toEqual({ type: "VARCHAR", values, warnings: [] });
});

test.each([
  [["01/02/2030", "03/04/2030"], "date_format"],
  [["25/03/2030", "03/25/2030"], "date_format"],
  [["25/03/30"], "date_format"],
  [["$1.50", "20%"], "currency"],
  [["1", "2", "n/a"], "declare the type"],
  [["1,234", "12"], "decimal_separator"],
  [["1.234", "12"], "decimal_separator"],
  [["1,5", "2.5"], "decimal_separator"],
])("F4: %j stays text, and a warning names %s", async (values, option) => {
  expect(await loaded(csv(values))).toEqual({
    type: "VARCHAR",
    values,
    warnings: [expect.stringContaining(option)],
  });
});

test("1.234 is a fraction between commas, and follows its neighbours between semicolons", async () => {
  expect(await loaded(csv(["1.234"], ","))).toEqual({
    type: "DOUBLE",
    values: ["1.234"],
    warnings: [],
  });
  expect((await loaded("n;v\n0,5;1.234\n")).values).toEqual(["1234"]);
  expect((await loaded("n;v\n0.5;1.234\n")).values).toEqual(["1.234"]);
});

test.each([
  [{ decimal_separator: "," }, "1.234", "1234"],
  [{ decimal_separator: "." }, "1,234", "1234"],
  [{ date_format: "DD/MM/YYYY" }, "01/02/2030", "2030-02-01"],
  [{ date_format: "mm/dd/yy" }, "01/02/30 9:30", "2030-01-02 09:30:00"],
  [{ date_format: "%d.%m.%Y %H.%M" }, "01.02.2030 09.30", "2030-02-01 09:30:00"],
  [
    { date_format: "yyyy-dd-MM HH:mm:ss.SSS" },
    "2030-01-02 03:04:05.678",
    "2030-02-01 03:04:05.678",
  ],
  [{ date_format: "YYYYMMDD" }, "20300102", "2030-01-02"],
])("%j reads %s", async (options, written, value) => {
  expect(await loaded(csv([written]), options)).toMatchObject({ values: [value], warnings: [] });
});

test("a declared type takes its reading from the values that have one", async () => {
  const rest = { columns: { v: { type: "decimal(9,2)" } } };
  expect((await loaded(csv(["1.234,5", "n/a", "1.000"]), {}, rest)).values).toEqual([
    "1234.50",
    "1000.00",
  ]);
});

test("JSON strings may be dates, and are never numbers", async () => {
  const p = loading(duckdb, {
    "a.jsonl": jsonLines({ d: "25.03.2030", n: "1,5", o: "25.03.2030" }, { o: "7" }),
  });
  await p.load(file("a.jsonl"));
  expect(await p.types()).toMatchObject({ d: "DATE", n: "VARCHAR", o: "VARCHAR" });
});

test("the keys 1.1 and 1.10 are two rows", async () => {
  const p = loading(duckdb, { "a.csv": csv(["1.1", "1.10"]) });
  await p.load(file("a.csv"), merge("v"));
  expect(await valuesOf(p)).toEqual(["1.1", "1.10"]);
});

describe("over several loads", () => {
  test("what one file showed holds for the next", async () => {
    const p = loading(duckdb, { "d/1.csv": csv(["25/03/2030"]) });
    await p.load(file("d"), append());
    p.write("d/2.csv", csv(["01/02/2030"]));
    await p.load(file("d"), append());
    expect((await p.rows("v")).flat()).toEqual(["2030-02-01", "2030-03-25"]);
  });

  test("once files disagree, a doubtful value waits in quarantine for the option", async () => {
    const p = loading(duckdb, { "d/1.csv": csv(["25/03/2030"]) });
    await p.load(file("d"), append());
    p.write("d/2.csv", csv(["04/26/2030", "01/02/2030"]));
    await p.load(file("d"), append());
    expect(await p.replay(file("d"), append())).toMatchObject([{ loaded_rows: 0 }]);
    expect(await p.quarantine()).toMatchObject([
      { line: 3, reason: expect.stringContaining("date_format") },
    ]);
    await p.replay(file("d", { date_format: "MM/DD/YYYY" }), append());
    expect((await p.rows("v")).flat()).toEqual(["2030-01-02", "2030-03-25", "2030-04-26"]);
  });

  test("following the warning gives the column its type", async () => {
    const p = loading(duckdb, { "a.csv": csv(["01/02/2030"]) });
    await p.load(file("a.csv"));
    await p.load(file("a.csv", { date_format: "D/M/YYYY" }));
    expect(await valuesOf(p)).toEqual(["2030-02-01"]);
  });

  test("a column that already holds the text says how to change it", async () => {
    const p = loading(duckdb, { "d/1.csv": csv(["01/02/2030"]) });
    await p.load(file("d"), append());
    p.write("d/2.csv", csv(["25/03/2030"]));
    await p.load(file("d"), append());
    expect(p.warnings.at(-1)).toContain("--full-refresh");
    await p.load(file("d"), append(), { fullRefresh: true });
    expect((await p.rows("v")).flat()).toEqual(["2030-02-01", "2030-03-25"]);
  });
});

test("one kind of file does not settle the numbers of another", async () => {
  const files = { "d/1.csv": "n;v\n1;1,5\n", "d/2.csv": "n,v\n2,2.500\n" };
  const together = loading(duckdb, files);
  await together.load(file("d"));
  expect([await valuesOf(together), together.warnings]).toEqual([
    ["1,5", "2.500"],
    [expect.stringContaining("decimal_separator")],
  ]);
  const inTurn = loading(duckdb, { "d/1.csv": files["d/1.csv"] });
  await inTurn.load(file("d"), append());
  inTurn.write("d/2.csv", files["d/2.csv"]);
  expect(await inTurn.load(file("d"), append())).toMatchObject({ quarantined_rows: 1 });
});
