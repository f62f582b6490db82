import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createFiles, failure, readOne } from "./file-reader.ts";

const csv = (content, options = {}) => readOne("t.csv", content, options);

describe("encodings", () => {
  const text = "id;city\r\n1;Malmö\r\n";

  test.each([
    ["UTF-8 with a BOM", Buffer.from(`\ufeff${text}`), {}],
    ["UTF-16LE with a BOM", Buffer.from(`\ufeff${text}`, "utf16le"), {}],
    ["UTF-16BE with a BOM", Buffer.from(`\ufeff${text}`, "utf16le").swap16(), {}],
    ["gzipped UTF-16", gzipSync(Buffer.from(`\ufeff${text}`, "utf16le")), {}],
    ["declared Windows-1252", Buffer.from(text, "latin1"), { encoding: "windows-1252" }],
    ["a BOM over a declared encoding", Buffer.from(`\ufeff${text}`), { encoding: "latin1" }],
  ])("F1 %s", async (_, bytes, options) => {
    expect((await csv(bytes, options)).rows).toEqual([{ id: "1", city: "Malmö" }]);
  });

  test("F1 Windows-1252 is not read as Latin-1", async () => {
    const { rows } = await csv(Buffer.from("a\n\x80\x93", "latin1"), { encoding: "cp1252" });
    expect(rows).toEqual([{ a: "€“" }]);
  });

  test("F1 undeclared invalid bytes fail, naming their line", async () => {
    const sound = Buffer.from(`id,city\r\n${"1,\ufffd\r\n".repeat(3)}${"1,x\r\n".repeat(99_997)}`);
    await expect(
      csv(Buffer.concat([sound, Buffer.from("2,Malmö\n", "latin1")])),
    ).rejects.toMatchObject(
      failure("bad_data", /t\.csv, line 100002: .*UTF-8/, /options\.encoding/),
    );
  });

  test("UTF-16 with no BOM, and an unknown encoding, are refused", async () => {
    await expect(csv(Buffer.from("a,b\n1,2\n", "utf16le"))).rejects.toMatchObject(
      failure("bad_data", /zero byte/, /utf-16le/),
    );
    await expect(csv("a\n", { encoding: "ebcdic" })).rejects.toMatchObject(
      failure("manifest", /ebcdic/),
    );
  });
});

describe("fields", () => {
  test("F2 a quoted field across read buffers, with no final newline", async () => {
    const filler = "0,x\n".repeat(65_533);
    const { rows, places } = await csv(`a,b\n${filler}1,"two\nlines, ""quoted"""`);
    expect(rows.at(-1)).toEqual({ a: "1", b: 'two\nlines, "quoted"' });
    expect(places.at(-1)).toBe("t.csv:65535#65534");
  });

  test("F2 X2 NULL, empty text and their look-alikes stay apart", async () => {
    const { rows } = await csv('a,b\n1,\n2,""\n3,NA\n4,NULL\n5,\\N\n6, \n');
    expect(rows.map(({ b }) => b)).toEqual([null, "", "NA", "NULL", "\\N", " "]);
  });

  test("X1 X4 control characters are kept", async () => {
    const value = 'ab\0cd\t\r\n"\\\n\\.\n';
    expect((await csv(`a,b\n1,"${value.replaceAll('"', '""')}"\n`)).rows).toEqual([
      { a: "1", b: value },
    ]);
  });

  test("F3 ragged rows are malformed, with their places", async () => {
    const { rows, malformed } = await csv("a,b\n1,2,3\n4\n5,6\n7,8,\n9,0\n");
    expect(rows).toEqual([
      { a: "5", b: "6" },
      { a: "9", b: "0" },
    ]);
    expect(malformed).toEqual([
      {
        file: "t.csv",
        line: 2,
        record: 1,
        raw: "1,2,3",
        reason: "it has 3 fields, and the header has 2",
      },
      {
        file: "t.csv",
        line: 3,
        record: 2,
        raw: "4",
        reason: "it has 1 field, and the header has 2",
      },
      expect.objectContaining({ line: 5, raw: "7,8," }),
    ]);
  });

  test("F3 repeated and missing names become distinct", async () => {
    expect((await csv("x,x,\n1,2,3\n")).rows).toEqual([{ x: "1", x_2: "2", column_3: "3" }]);
    expect((await csv("x,x,x_2\n1,2,3\n")).rows).toEqual([{ x: "1", x_3: "2", x_2: "3" }]);
  });

  test("stray quotes are text, and spaces around a quoted field are not", async () => {
    const { rows } = await csv('a,b\n1,5" pipe\n2,"Big" Joe\n3, "x, y" \n');
    expect(rows.map(({ b }) => b)).toEqual(['5" pipe', '"Big" Joe', "x, y"]);
  });

  test("a badly quoted row takes no other row with it", async () => {
    const { places, malformed } = await csv('a,b\n1,"say \\"hi\\""\n2,"open\n3,x\n4,"y"\n');
    expect(malformed.map(({ line }) => line)).toEqual([2, 3]);
    expect(places).toEqual(["t.csv:4#3", "t.csv:5#4"]);
  });

  test("a quote that is never closed fails", async () => {
    await expect(csv('a,b\n1,"open\n2,x\n')).rejects.toMatchObject(
      failure("bad_data", /line 2: a quote/),
    );
  });

  test("a record over the limit is refused, whether or not it ends", async () => {
    const refusal = failure("limit", /t\.csv, line 3: .* 1000 bytes/, /max_record_bytes/);
    for (const record of [`2,${"é".repeat(600)}\n`, `2,"${"x\n".repeat(400_000)}`]) {
      await expect(csv(`a,b\n1,x\n${record}`, { max_record_bytes: 1000 })).rejects.toMatchObject(
        refusal,
      );
    }
  });

  test("any values come back, with any delimiter and line ends", async () => {
    const value = fc.option(
      fc.string({ unit: fc.constantFrom(...'a1 ,;\t|"\n\r\\é'.split(""), "🦉") }),
    );
    const row = fc.tuple(value, value, fc.constantFrom("\n", "\r\n", "\r", "\n\n"));
    const files = createFiles();
    await fc.assert(
      fc.asyncProperty(
        fc.array(row),
        fc.constantFrom(",", ";", "\t", "|"),
        async (rows, delimiter) => {
          const spell = (text) =>
            text === "" || /["\r\n]/.test(text) || text?.includes(delimiter)
              ? `"${text.replaceAll('"', '""')}"`
              : text;
          const lines = rows.map(
            ([a, b, end], id) => [id, spell(a), spell(b)].join(delimiter) + end,
          );
          files.write("t.csv", `${["id", "a", "b"].join(delimiter)}\n${lines.join("")}`);
          expect((await files.read("t.csv")).rows).toEqual(
            rows.map(([a, b], id) => ({ id: String(id), a, b })),
          );
        },
      ),
      { seed: 1, numRuns: 200 },
    );
  });
});

describe("files as people save them", () => {
  const table = [
    { id: "1", name: "Ann" },
    { id: "2", name: "Bo" },
  ];

  test.each([
    ["tabs", "id\tname\n1\tAnn\n2\tBo\n"],
    ["pipes", "id|name\n1|Ann\n2|Bo"],
    ["a sep= line", "sep=:\r\nid:name\r\n1:Ann\r\n2:Bo\r\n"],
    ["mixed line ends", "id,name\r1,Ann\r\n2,Bo\n"],
    ["blank rows", "\n,\nid,name\n\n1,Ann\n,\n  \n2,Bo\n,,,\n"],
    ["spaces around names", ' id , "name" \n1,Ann\n2,Bo\n'],
    ["empty columns", ",id,name,,\n,1,Ann,,\n,2,Bo,,\n"],
    ["a delimiter after the header", "id,name,\n1,Ann\n2,Bo\n"],
    ["a delimiter after each row", "id,name\n1,Ann,\n2,Bo,\n"],
  ])("%s", async (_, content) => {
    expect(await csv(content)).toMatchObject({ warnings: [], malformed: [] });
    expect((await csv(content)).rows).toEqual(table);
  });

  test.each([
    ["Staff\nid,name\n1,Ann\n2,Bo\n", 2],
    ["Staff,\nMay 2030,\n,\nid,name\n1,Ann\n2,Bo\n", 4],
    ["Staff, by id\n\nid;name\n1;Ann\n2;Bo\n", 3],
    ["# Staff, all, of them\nid,name\n1,Ann\n2,Bo\n", 2],
  ])("the title in %j is skipped, with a warning", async (content, line) => {
    const { rows, warnings } = await csv(content);
    expect(rows).toEqual(table);
    expect(warnings).toEqual([expect.stringMatching(`Staff.* header on line ${line}.*header_row`)]);
  });

  test("header_row counts physical lines, and 0 means no header", async () => {
    expect((await csv('"a,b\n\nid,name\n1,Ann\n2,Bo', { header_row: 3 })).rows).toEqual(table);
    expect((await csv("1,Ann\n", { header_row: 0 })).rows).toEqual([
      { column_1: "1", column_2: "Ann" },
    ]);
    await expect(csv("a\n", { header_row: 3 })).rejects.toMatchObject(
      failure("bad_data", /line 3/, /header_row/),
    );
  });

  test("a space after each delimiter is layout, unless the delimiter is declared", async () => {
    const content = 'id, name\n1, Ann\n2, " Bo"\n3, \n';
    const { rows, warnings } = await csv(content);
    expect(rows.map(({ name }) => name)).toEqual(["Ann", " Bo", null]);
    expect(warnings).toEqual([expect.stringContaining("options.delimiter")]);
    expect((await csv(content, { delimiter: "," })).rows[0].name).toBe(" Ann");
  });

  test("a repeated header and a row of totals load, with warnings", async () => {
    const { rows, warnings } = await csv("a,b\nx,1\na,b\ny,2\nTotal,3\n");
    expect(rows).toHaveLength(4);
    expect(warnings).toEqual([
      expect.stringContaining("line 3 repeats"),
      expect.stringContaining("total"),
    ]);
  });

  test("a header that looks like data gets a warning", async () => {
    expect((await csv("1,Ann\n2,Bo\n")).warnings).toEqual([
      expect.stringContaining("header_row to 0"),
    ]);
  });

  test("decimal commas do not outvote semicolons, and a true tie is refused", async () => {
    expect((await csv("a;b\n1,5;2,5\n")).rows).toEqual([{ a: "1,5", b: "2,5" }]);
    const tie = "item;price, EUR\ntea;1,5\n";
    await expect(csv(tie)).rejects.toMatchObject(
      failure("bad_data", /"," and ";"/, /options\.delimiter/),
    );
    expect((await csv(tie, { delimiter: ";" })).rows).toEqual([
      { item: "tea", "price, EUR": "1,5" },
    ]);
  });

  test("one column keeps its commas in TSV, and its blank lines are reported", async () => {
    const { rows, warnings } = await readOne("t.tsv", "name\nBo\n\nLee, Ann\n");
    expect(rows).toEqual([{ name: "Bo" }, { name: "Lee, Ann" }]);
    expect(warnings).toEqual([expect.stringContaining("line 3")]);
  });

  test("an unnamed column appears with its first value, however late", async () => {
    const { rows } = await csv(`a,b,\n${"1,2,\n".repeat(500)}3,4,late\n`);
    expect(rows).toHaveLength(501);
    expect(rows.at(-1)).toEqual({ a: "3", b: "4", column_3: "late" });
  });

  test("R2 a header alone gives its columns, and an empty file gives nothing", async () => {
    expect((await csv("a,b")).batches).toMatchObject([{ header: ["a", "b"], rows: 0 }]);
    expect(await csv("")).toMatchObject({
      batches: [],
      warnings: [expect.stringContaining("empty")],
    });
  });
});
