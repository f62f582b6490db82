import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { JsonOutline } from "../../src/sources/json-outline.ts";
import { prepareJsonRecord } from "../../src/sources/json-record.ts";
import { readWithDuckDb } from "../support/project.ts";
import { failure, readOne } from "./file-reader.ts";

describe.each(["t.json", "t.jsonl", "t.txt"])("layouts in %s", (name) => {
  test.each([
    ['[{"a":1},{"a":"]}\\""}]', [1, 1]],
    ['\ufeff[\r\n  {\r\n\t"a":1\r\n  },\r\n  {"a":"]}\\""}\r\n]\r\n', [2, 5]],
    ['[\n{"a":1},\n{"a":"]}\\""}\n]', [2, 3]],
    ['{"a":1}\r\r {"a":"]}\\""} ', [1, 3]],
    ['{\n  "a":1\n}\n{\n  "a":"]}\\""\n}\n', [1, 4]],
  ])("%j", async (content, lines) => {
    const { rows, places } = await readOne(name, content);
    expect(rows).toEqual(['{"a":1}', '{"a":"]}\\""}']);
    expect(places).toEqual(lines.map((line, index) => `${name}:${line}#${index + 1}`));
  });
});

test("F5 a blank line is skipped, and a broken line is malformed", async () => {
  const { places, malformed } = await readOne("t.jsonl", '{"a":1}\n\n{"a":secret\n{"a":3}\n');
  expect(places).toEqual(["t.jsonl:1#1", "t.jsonl:4#3"]);
  expect(malformed).toMatchObject([{ file: "t.jsonl", line: 3, record: 2, raw: '{"a":secret' }]);
  expect(malformed[0].reason).not.toContain("secret");
});

test.each(['{"a":1', "[1]", "[INFO] started", "oops"])(
  "F5 the first line may be %s",
  async (line) => {
    const { rows, malformed } = await readOne("t.json", `${line}\n{"a":2}\n`);
    expect(rows).toEqual(['{"a":2}']);
    expect(malformed).toMatchObject([{ line: 1, raw: line }]);
  },
);

test("F5 a cut-off gzip file fails, wherever it is cut", async () => {
  const whole = gzipSync('{"a":1}\n{"a":2}\n');
  for (let length = 0; length < whole.length; length++) {
    await expect(readOne("t.jsonl.gz", whole.subarray(0, length))).rejects.toMatchObject(
      failure("bad_data", /t\.jsonl\.gz is a cut-off/),
    );
  }
});

test("a cut-off document fails, wherever it is cut", async () => {
  for (const whole of ['[\n{"a":[1]},\n{"a":"x"}\n]', '{\n"a":[\n{"b":1}\n]}']) {
    for (let length = 1; length < whole.length; length++) {
      await expect(readOne("t.json", whole.slice(0, length))).rejects.toMatchObject(
        failure("bad_data", /t\.json, line \d: the JSON is cut off/),
      );
    }
  }
});

test("a list that lacks a comma fails, naming the line", async () => {
  await expect(readOne("t.json", '[\n{"a":1}\n{"a":2}]')).rejects.toMatchObject(
    failure("bad_data", /line 3/),
  );
});

test("what cannot be a row is malformed", async () => {
  const elements = ["7", "null", "[{}]", '{"a":NaN}', '{"a":"\\ud800"}', '{"a":{"b":1,"b":2}}'];
  const sound = '{"a":"\\ud83e\\udd89 \\\\ud800 ab\\u0000cd","__proto__":{"b":null}}';
  const { rows, malformed } = await readOne("t.json", `[${[...elements, sound].join()}]`);
  expect(rows).toEqual([sound]);
  expect(malformed.map(({ raw }) => raw)).toEqual(elements);
  expect(malformed.map(({ reason }) => reason).join()).toMatch(
    /number.*null.*list.*no NaN.*surrogate.*key twice/,
  );
});

test("N1 long integers are left as written, and fragile numbers are tagged", async () => {
  const { rows } = await readOne(
    "t.json",
    '{"id":9007199254740993,"v":[1.10,1e3,-0,2.5,"1.10",true]}',
  );
  expect(rows).toEqual(['{"id":9007199254740993,"v":["#1.10","#1e3","#-0",2.5,"1.10",true]}']);
});

test("DuckDB gives back every number as it was written", async () => {
  const number = fc.stringMatching(
    /^-?(0|[1-9]\d{0,3}|[1-9]\d{0,40})(\.0{0,9}\d{1,17})?([eE][+-]?\d{1,3})?$/,
    { size: "max" },
  );
  const numbers = fc.sample(number, { seed: 1, numRuns: 10_000 });
  const { text: json } = prepareJsonRecord(`{"v":[${numbers.join()}]}`, "tag");
  const rows = await readWithDuckDb(`select unnest(json_extract_string('${json}', '$.v[*]')) as v`);
  expect(rows.map(({ v }) => v.replace("tag", ""))).toEqual(numbers);
});

test("one object around a list is one record, with a warning", async () => {
  const { rows, warnings } = await readOne("t.json", '{"data":[{"a":1},{"a":2}]}');
  expect(rows).toHaveLength(1);
  expect(warnings).toEqual([expect.stringContaining('the list "data"')]);
  expect((await readOne("t.json", '{"id":1,"items":[{"a":1}]}')).warnings).toEqual([]);
});

test("R2 an empty list has no rows", async () => {
  expect(await readOne("t.json", " [ ]\n")).toMatchObject({
    rows: [],
    malformed: [],
    warnings: [],
  });
});

test("a list on one line may be longer than the record limit, and a record may not", async () => {
  const list = JSON.stringify(Array.from({ length: 50_000 }, (_, id) => ({ id, é: "🦉" })));
  const { rows } = await readOne("t.json", list, { max_record_bytes: 100 });
  expect(`[${rows.join()}]`).toBe(list);
  await expect(
    readOne("t.json", `{"data":${list}}`, { max_record_bytes: 100 }),
  ).rejects.toMatchObject(failure("limit", /line 1/, /max_record_bytes/));
});

test("the quick check vouches for like records, and never for one that the full check rejects", () => {
  const record = { "a.(": 'x"\né', b: [{ c: -1.5, d: [] }, null, [true]], c: { c: 10 } };
  const outline = new JsonOutline();
  for (let count = 0; count < 100; count++) outline.missed(record);
  const texts = [JSON.stringify(record), JSON.stringify(record, null, 1)];
  expect(texts.map((text) => outline.vouchesFor(text))).toEqual([true, true]);

  const inserts = [
    "",
    ...' \t\n\f,:"\\[]{}0-+.e'.split(""),
    ", ",
    '"c":1,',
    ',"c":1',
    "\\ud800",
    "\\u12",
    "null",
  ];
  const vouched = texts
    .flatMap((text) =>
      text
        .split("")
        .flatMap((_, at) =>
          inserts.flatMap((insert) =>
            [0, 1, 2].map((cut) => text.slice(0, at) + insert + text.slice(at + cut)),
          ),
        ),
    )
    .filter((text) => outline.vouchesFor(text));
  expect(vouched.length).toBeGreaterThan(1000);
  expect(vouched.filter((text) => "reason" in prepareJsonRecord(text, "tag"))).toEqual([]);
});
