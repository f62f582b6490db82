import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { python } from "../support/python.ts";
import { append, file, jsonLines, loading, merge, SINKS } from "../support/sinks.ts";

const [, parquet] = SINKS;
const by = (...partition_by) => ({ options: { partition_by } });
const filesOf = (p) =>
  readdirSync(p.path("out/t"), { recursive: true })
    .filter((name) => name.endsWith(".parquet"))
    .toSorted((a, b) => a.localeCompare(b));
const foldersOf = (p) => filesOf(p).map((name) => name.replace(/\/[^/]*$/, ""));

test("pyarrow and DuckDB read awkward partition values back as they were", async () => {
  const values = ["a/b", "é =%", "..", "*", "NULL", "", null];
  const p = loading(parquet, {
    "a.jsonl": jsonLines(...values.map((c, id) => ({ id, c, at: "2030-01-31T23:30:00-02:00" }))),
  });
  await p.load(file("a.jsonl"), by("day(at)", "c"));
  expect(foldersOf(p)).toContain("at_day=2030-02-01/c=a%2Fb");
  const script = `import json, pyarrow.dataset as ds, sys
print(json.dumps(ds.dataset(sys.argv[1], partitioning="hive").to_table().sort_by("id")["c"].to_pylist()))`;
  expect(JSON.parse(await python(script, [p.path("out/t")]))).toEqual(values);
  expect((await p.read("select c from t order by id")).map(({ c }) => c)).toEqual(values);
}, 300_000);

test("a merge rewrites only the files that it touches, and moves a row between partitions", async () => {
  const p = loading(parquet, { "d/1.csv": "id,c\n1,a\n2,b\n3,b\n4,c\n" });
  const keys = { ...merge("id"), ...by("c") };
  await p.load(file("d/*"), keys);
  const [untouched] = filesOf(p);
  p.write("d/2.csv", "id,c\n2,d\n4,d\n");
  await p.load(file("d/*"), keys);
  expect(filesOf(p)[0]).toBe(untouched);
  expect(foldersOf(p)).toEqual(["c=a", "c=b", "c=d"]);
  expect(await p.rows("id, c")).toEqual([
    ["1", "a"],
    ["2", "d"],
    ["3", "b"],
    ["4", "d"],
  ]);
});

test("maintain joins small files, and changes neither rows nor checkpoint", async () => {
  const p = loading(parquet);
  const keys = { ...append(), ...by("truncate(10, id)") };
  for (const n of [1, 2, 3]) {
    p.write(`d/${n}.csv`, `id\n${n}\n-${n}\n`);
    await p.load(file("d/*"), keys);
  }
  const before = await p.rows("*");
  expect(filesOf(p)).toHaveLength(6);
  p.write("m.json", p.manifest(file("d/*"), keys));
  expect((await p.cli(["maintain", "m.json"])).code).toBe(0);
  expect(foldersOf(p)).toEqual(["id_truncate=-10", "id_truncate=0"]);
  expect(JSON.parse((await p.cli(["maintain", "m.json", "--json"])).stdout).loads).toEqual([]);
  await p.load(file("d/*"), keys);
  expect(await p.rows("*")).toEqual(before);
});

test("a changed partition_by lays the old rows out anew", async () => {
  const p = loading(parquet, { "d/1.csv": "id,c\n1,a\n2,b\n" });
  await p.load(file("d/*"), { ...append(), ...by("c") });
  await p.load(file("d/*"), { ...append(), ...by("id") });
  expect(foldersOf(p)).toEqual(["id=1", "id=2"]);
  expect(await p.rows("id, c")).toEqual([
    ["1", "a"],
    ["2", "b"],
  ]);
});

test.each([
  ["missing", "a", "names the column missing"],
  ["day(c)", "a", "c is text"],
  ["c", "x".repeat(300), "too long for a folder's name"],
  ["c", "__HIVE_DEFAULT_PARTITION__", "for NULL"],
])("partition_by %s is refused where it cannot work (%#)", async (field, value, message) => {
  const p = loading(parquet, { "a.csv": `id,c\n1,${value}\n` });
  expect(await p.refusal(file("a.csv"), by(field))).toContain(message);
  expect(await p.has("t")).toBe(false);
});
