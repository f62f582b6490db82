import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { python } from "../support/python.ts";
import { append, file, loading, SINKS } from "../support/sinks.ts";

const PRELUDE = `import sys, openpyxl, xlsxwriter
from datetime import date, datetime, time, timedelta
path = sys.argv[1]
`;

/** A project with `a.xlsx`, which the script writes to `path`. */
async function withWorkbook(script) {
  const p = loading(SINKS[0]);
  await python(PRELUDE + script, [p.path("a.xlsx")]);
  return p;
}

/** `edits` may change the sheet `s` of the book `b`. */
const rowsIn = (rows, edits = "") => `b = openpyxl.Workbook(); s = b.active
for row in ${rows}: s.append(row)
${edits}
b.save(path)`;

test.each(["False", "True"])(
  "F6: dates, formulas, codes and blanks, with date_1904 %s",
  async (is1904) => {
    const p = await withWorkbook(`b = xlsxwriter.Workbook(path, {"date_1904": ${is1904}})
s = b.add_worksheet("Sales"); b.add_worksheet("Notes").write(0, 0, "x")
s.write_row(0, 0, ["Day", "Sum", "Code", "Blank", "Rich", "Lines"])
s.write_datetime(1, 0, date(2030, 2, 3), b.add_format({"num_format": "dd/mm/yyyy"}))
s.write_formula(1, 1, "=1+2", None, 3); s.write_string(1, 2, "0071")
s.write_rich_string(1, 4, "a", b.add_format({"bold": True}), "b"); s.write(1, 5, "c\\r\\nd")
b.close()`);
    await p.load(file("a.xlsx"));
    expect(await p.rows("day, sum, code, blank, rich, lines")).toEqual([
      ["2030-02-03", "3", "0071", null, "ab", "c\r\nd"],
    ]);
    expect(await p.types()).toMatchObject({ day: "DATE", sum: "BIGINT" });
    expect(p.warnings).toEqual([expect.stringMatching(/read the sheet "Sales", and not "Notes"/)]);
  },
);

test("cells give what was typed", async () => {
  const values = `[datetime(2030, 2, 3, 4, 5, 6, 789000), time(4, 5), timedelta(hours=30), date(1900, 2, 28), 1.1, 1.234, True, 71, 0.25, 'say "hi", Bo', "#N/A"]`;
  const p = await withWorkbook(
    rowsIn(
      `[list("abcdefghijk"), ${values}]`,
      `s["H2"].number_format = "00000"; s["I2"].number_format = "0%"`,
    ),
  );
  await p.load(file("a.xlsx"));
  expect(await p.rows("columns('^.$')")).toEqual([
    [
      "2030-02-03 04:05:06.789",
      "04:05:00",
      "30:00:00",
      "1900-02-28",
      "1.1",
      "1.234",
      "true",
      "00071",
      "0.25",
      'say "hi", Bo',
      "#N/A",
    ],
  ]);
});

test("a sheet with a title, margins and blank rows equals the clean CSV, and lines are rows", async () => {
  const p = await withWorkbook(
    rowsIn(
      `[[None, "Sales\\nreport"], [], [None, " Order ID", "Net"], [None, 1, "1.234,5"], [], [None, 2], [None, "x", 3]]`,
    ),
  );
  await p.load(file("a.xlsx"), {}, { columns: { order_id: { type: "bigint" } } });
  expect(
    await p.rows(
      "* exclude (__rowprint__load_id, __rowprint__loaded_at, __rowprint__row_id, __rowprint__extracted_at)",
    ),
  ).toEqual([
    ["1", "1234.5"],
    ["2", null],
  ]);
  expect(await p.quarantine()).toMatchObject([{ line: 7 }]);
});

test("a number cell is never taken for grouped digits", async () => {
  const p = await withWorkbook(rowsIn(`[["a", "b", "c"], [1.234, "1,5", "1.200"]]`));
  for (const options of [{}, { decimal_separator: "," }]) {
    await p.load(file("a.xlsx", options));
    expect(await p.rows("a, b, c")).toEqual([["1.234", "1.5", "1200"]]);
  }
});

test("the sheet is the first with rows, or the one that the option names", async () => {
  const p = await withWorkbook(
    rowsIn("[]", `for name in "AB": t = b.create_sheet(name); t.append(["v"]); t.append([name])`),
  );
  for (const [sheet, value] of [
    [undefined, "A"],
    ["b", "B"],
    [3, "B"],
  ]) {
    await p.load(file("a.xlsx", { sheet }));
    expect(await p.rows("v")).toEqual([[value]]);
  }
  expect(await p.refusal(file("a.xlsx", { sheet: "Totals" }))).toMatch(
    /no sheet "Totals".*"A", "B"/s,
  );
});

test("a workbook that is saved again gives only its new rows", async () => {
  const p = await withWorkbook(rowsIn(`[["v"]] + [[n] for n in range(3000)]`));
  p.write("~$a.xlsx", "Excel's lock file");
  await p.load(file("*.xlsx"), append());
  await python(PRELUDE + rowsIn(`[["v"]] + [[n] for n in range(3001)]`), [p.path("a.xlsx")]);
  expect(await p.load(file("*.xlsx"), append())).toMatchObject({ loaded_rows: 1 });
  expect(await p.rows("count(*), count(distinct v)")).toEqual([["3001", "3001"]]);
});

test("a formula with no result, a cut-off file and an old workbook are refused", async () => {
  const p = await withWorkbook(rowsIn(`[["a", "b"], [1, "=A2*2"]]`));
  expect(await p.refusal(file("a.xlsx"))).toMatch(/cell B2 has a formula, but no saved result/);
  p.write("a.xlsx", readFileSync(p.path("a.xlsx")).subarray(0, 2000));
  expect(await p.refusal(file("a.xlsx"))).toContain("is cut off, or is not an xlsx workbook");
  p.write("a.xls", Buffer.from("d0cf11e0a1b11ae1", "hex"));
  expect(await p.refusal(file("a.xls"))).toContain("Save it as xlsx");
});
