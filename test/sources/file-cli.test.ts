import { appendFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { createProject, readWithDuckDb } from "../support/project.ts";

function pipeline(path, strategy, files) {
  const sink = { type: "duckdb", path: "out.duckdb", table: "t", strategy };
  const project = createProject({ ...files, "p.json": { source: { type: "file", path }, sink } });
  return {
    ...project,
    run: () => project.cli(["run", "p.json"]),
    async load() {
      const { code, stderr } = await project.cli(["run", "p.json"]);
      expect(code, stderr).toBe(0);
    },
    select: (sql) => readWithDuckDb(sql, project.path("out.duckdb")),
  };
}

const TEXTS = ["", null, "NULL", "\\N", " ", "ab\0cd", 'a\t\r\n"\\\n\\.\n', "\r", "Malmö 🦉"];
const quote = (text) => (text === null ? "" : `"${text.replaceAll('"', '""')}"`);

test.each([
  ["t.csv", `id;v\r\n${TEXTS.map((text, id) => `${id};${quote(text)}`).join("\r\n")}`],
  [
    "t.json.gz",
    gzipSync(
      JSON.stringify(
        TEXTS.map((v, id) => ({ id, v })),
        null,
        2,
      ),
    ),
  ],
])("X1 X2 X4 F2 text in %s reaches the sink unchanged", async (name, content) => {
  const project = pipeline(name, { mode: "full_refresh" }, { [name]: content });
  await project.load();
  expect(await project.select("select v from t order by id")).toEqual(TEXTS.map((v) => ({ v })));
});

test("N1 neighbouring long keys stay apart, and a long decimal keeps its digits", async () => {
  const project = pipeline(
    "t.jsonl",
    { mode: "incremental_merge", unique_key: "id" },
    {
      "t.jsonl": '{"id":9007199254740993,"v":1234567890.123456789012}\n{"id":9007199254740992}\n',
    },
  );
  await project.load();
  expect(await project.select("select id::text as id, v::text as v from t order by 1")).toEqual([
    { id: "9007199254740992", v: null },
    { id: "9007199254740993", v: "1234567890.123456789012" },
  ]);
});

test("F7 appends take each record once, from new and grown files of any format", async () => {
  const project = pipeline("in", { mode: "incremental_append" }, { "in/b.csv": "id,v\n1,x" });
  await project.load();
  project.write("in/a.csv", "v,id\ny,2\n");
  appendFileSync(project.path("in/b.csv"), "\n3,z\n");
  project.write("in/c.jsonl", '{"id":4,"v":"j"}\n');
  await readWithDuckDb(
    `copy (select 5::bigint as id, 'p' as v) to '${project.path("in/d.parquet")}'`,
  );
  await project.load();
  await project.load();
  expect(
    await project.select("select string_agg(id || v, ' ' order by id) as rows from t"),
  ).toEqual([{ rows: "1x 2y 3z 4j 5p" }]);
});

test.each([
  ["t.csv", "a,b\n1,2\n", "a,b\n\n5\n", "a,b\n"],
  ["t.json", '[{"a":1}]', "[\n\n3]", "[]"],
])(
  "R1 R2 a %s with no sound record keeps the old rows, and an empty one removes them",
  async (name, sound, broken, empty) => {
    const project = pipeline(name, { mode: "full_refresh" }, { [name]: sound });
    await project.load();
    project.write(name, broken);
    expect(await project.run()).toMatchObject({ code: 1, stderr: expect.stringMatching(/line 3/) });
    expect(await project.select("select a::int as a from t")).toEqual([{ a: 1 }]);
    project.write(name, empty);
    await project.load();
    expect(await project.select("from t")).toEqual([]);
  },
);
