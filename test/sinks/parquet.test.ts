import { cpSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readWithDuckDb } from "../support/project.ts";
import { python } from "../support/python.ts";
import { append, file, loading, merge, SINKS } from "../support/sinks.ts";

const [, parquet] = SINKS;

test("pyarrow reads the table, with a column that came later", async () => {
  const p = loading(parquet, { "d/1.csv": "id,n\n1,12345678901234567890.5\n" });
  await p.load(file("d/*"), { table: "raw.t", ...append() });
  p.write("d/2.csv", "id,day\n2,2030-01-31\n");
  await p.load(file("d/*"), { table: "raw.t", ...append() });
  const script = `import pyarrow.parquet as pq, sys
table = pq.read_table(sys.argv[1]).sort_by("id")
print([[str(value) for value in table[name].to_pylist()] for name in ["n", "day"]], table.schema.field("__rowprint__loaded_at").type)`;
  expect((await python(script, [p.path("out/raw/t")])).trim()).toBe(
    "[['12345678901234567890.5', 'None'], ['None', '2030-01-31']] timestamp[us, tz=UTC]",
  );
}, 300_000);

test("a glob reader sees one whole version or an error, never a mix", async () => {
  const rowsOf = (version) =>
    `id,version\n${`1,${version}\n2,${version}\n3,${version}\n`.repeat(3)}`;
  const p = loading(parquet);
  const loadVersion = (version) => {
    p.write("a.csv", rowsOf(version));
    return p.load(file("a.csv"), { options: { partition_by: ["id"] } });
  };
  await loadVersion(0);
  expect(readdirSync(p.path("out/t")).length).toBeGreaterThan(1);
  const seen = new Set();
  let isDone = false;
  const writing = (async () => {
    for (let version = 1; version <= 8; version++) await loadVersion(version);
  })().finally(() => (isDone = true));
  while (!isDone)
    seen.add(await p.rows("count(*), count(distinct version)").then(String, () => "9,1"));
  await writing;
  expect([...seen]).toEqual(["9,1"]);
});

test("a merge rewrites only the files that it touches, under new names", async () => {
  const p = loading(parquet);
  for (const id of [1, 2]) {
    p.write(`d/${id}.csv`, `id,v\n${id},a\n`);
    await p.load(file("d/*"), merge("id"));
  }
  const [untouched, touched] = readdirSync(p.path("out/t")).toSorted();
  p.write("d/3.csv", "id,v\n2,b\n");
  await p.load(file("d/*"), merge("id"));
  const files = readdirSync(p.path("out/t"));
  expect([files.length, files.includes(untouched), files.includes(touched)]).toEqual([
    2,
    true,
    false,
  ]);
});

test("a refresh frees the old files, and the folder can be moved", async () => {
  const p = loading(parquet, { "a.csv": "id\n1\n" });
  await p.load(file("a.csv"));
  await p.load(file("a.csv"));
  expect(readdirSync(p.path("out/_rowprint/t/.versions"))).toHaveLength(1);
  cpSync(p.path("out"), p.path("moved"), { recursive: true, verbatimSymlinks: true });
  rmSync(p.path("out"), { recursive: true });
  expect((await p.load(file("a.csv"), { path: "moved", ...append() })).loaded_rows).toBe(0);
  expect(await readWithDuckDb(`select id from '${p.path("moved/t")}/**/*.parquet'`)).toEqual([
    { id: "1" },
  ]);
});

test("W5: a damaged commit record or a missing file fails the load", async () => {
  const p = loading(parquet, { "d/1.csv": "id\n1\n" });
  await p.load(file("d/*"), append());
  p.write("d/2.csv", "id\n2\n");
  rmSync(p.path("out/t", readdirSync(p.path("out/t"))[0]));
  expect(await p.refusal(file("d/*"), append())).toContain("is missing");
  await p.load(file("d/*"), append(), { fullRefresh: true });
  writeFileSync(p.path("out/_rowprint/t/0000000002.json"), "{");
  expect(await p.refusal(file("d/*"), append())).toContain("cannot be read");
  expect(await p.rows("id")).toEqual([["1"], ["2"]]);
});

test("a folder with other files in it is not taken over unasked", async () => {
  const p = loading(parquet, { "a.csv": "id\n1\n", "out/t/notes.txt": "mine" });
  expect(await p.refusal(file("a.csv"), append())).toContain("adopt: true");
  expect(readdirSync(p.path("out/t"))).toEqual(["notes.txt"]);
});

test("a table's name cannot leave the sink's folder or swallow a schema", async () => {
  const p = loading(parquet, { "a.csv": "id\n1\n" });
  await p.load(file("a.csv"), { path: "o[1]/k=v", table: { schema: "..", name: "../x" } });
  expect(realpathSync(p.path("o[1]/k=v/%2E./%2E.%2Fx"))).toContain(p.path("o[1]/k=v/_rowprint"));
  await p.load(file("a.csv"), { table: "raw.t" });
  expect(await p.refusal(file("a.csv"), { table: "raw" })).toContain("would share a folder");
});
