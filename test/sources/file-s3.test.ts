import { readdirSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readWithDuckDb } from "../support/project.ts";
import { python } from "../support/python.ts";
import { faultyNetwork } from "../support/s3-proxy.ts";
import { s3Prefix } from "../support/s3.ts";
import { append, file, loading, SINKS } from "../support/sinks.ts";
import { createFiles, failure } from "./file-reader.ts";

async function bucketWith(files) {
  const s3 = s3Prefix();
  await Promise.all(Object.entries(files).map(([name, content]) => s3.put(name, content)));
  return s3;
}

test("a path selects on S3 what it selects on disk", async () => {
  const names = [
    "a.csv",
    "a[1].csv",
    "b 1+%20é.csv",
    "10.csv",
    "notes.txt",
    ".hidden.csv",
    "~$a.csv",
    "_SUCCESS",
    "_tmp/x.csv",
    "y=1/c.csv",
    "[q]/d.csv",
  ];
  const files = Object.fromEntries(
    [...names.map((name) => `in/${name}`), "in_2/e.csv", "in.csv"].map((name) => [
      name,
      `n\n${name}\n`,
    ]),
  );
  const s3 = await bucketWith(files);
  const p = createFiles(files);
  const paths = [
    "in",
    "in/",
    "in.csv",
    "in/a[1].csv",
    "in/a*",
    "in/**/*.csv",
    "in*/{a,e}.csv",
    "in/[q]/*.csv",
    "in/[ab]*.csv",
  ];
  const summary = ({ stream, rows, places, warnings }, root) => ({
    table: stream.defaultName?.replace(root.split("/").at(-1), "ROOT"),
    description: stream.description,
    rows,
    places,
    warnings: warnings.map((warning) => warning.replace(root, "ROOT")),
  });
  for (const path of paths) {
    expect(summary(await p.read(`${s3.url}/${path}`), s3.url), path).toEqual(
      summary(await p.read(path), p.root),
    );
  }
  await expect(p.read(`${s3.url}/i`)).rejects.toMatchObject(
    failure("source", /There is no file s3:/),
  );
  await expect(p.read(`${s3.url}/in/*.json`)).rejects.toMatchObject(
    failure("source", /No file matches s3:/),
  );
  await expect(p.read("s3://no-such-bucket/a.csv")).rejects.toMatchObject(
    failure("source", /NoSuchBucket/),
  );
});

test("L2: every spelling of a folder is one dataset, with one checkpoint", async () => {
  const s3 = await bucketWith({ "k/a.csv": "id\n1\n" });
  const p = createFiles();
  for (const path of [`${s3.url}/k`, `${s3.url.replace("s3:", "s3a:")}/k/`]) {
    expect((await p.read(path)).stream).toMatchObject({
      address: `${s3.url}/k`,
      dataset: { namespace: `s3://${s3.bucket}`, name: `${s3.prefix}/k` },
    });
  }
});

test("every format loads, and a rejected record has its file and line", async () => {
  const p = loading(SINKS[0]);
  await readWithDuckDb(`copy (select 4::bigint as id) to '${p.path("d.parquet")}'`);
  await python(
    `import sys, openpyxl
b = openpyxl.Workbook(); b.active.append(["id"]); b.active.append([5]); b.save(sys.argv[1])`,
    [p.path("e.xlsx")],
  );
  const s3 = await bucketWith({
    "in/a.csv.gz": gzipSync("id\n1\n\n1,too many\n"),
    "in/b.jsonl": '{"id":2}\n',
    "in/c.json": '[{"id":3}]',
    "in/year=2030/d.parquet": readFileSync(p.path("d.parquet")),
    "in/e.xlsx": readFileSync(p.path("e.xlsx")),
    "in/empty.csv": "",
  });
  await p.load(file(`${s3.url}/in`));
  expect(await p.rows("id, year")).toEqual([
    ["1", null],
    ["2", null],
    ["3", null],
    ["4", "2030"],
    ["5", null],
  ]);
  expect(await p.quarantine()).toMatchObject([{ file: "a.csv.gz", line: 4 }]);
  expect(p.warnings).toContainEqual(`${s3.url}/in/empty.csv: the file is empty.`);
});

test("an incremental load takes what is new, and downloads nothing that is unchanged", async () => {
  const many = Array.from({ length: 20 }, (_, index) => [`${10 + index}.csv`, `id\n${index}\n`]);
  const s3 = await bucketWith(Object.fromEntries(many));
  const { seen } = await faultyNetwork(s3, () => {});
  const p = createFiles();
  const read = () => p.read(`${s3.url}/*.csv`, { incremental: true });
  expect((await read()).rows).toEqual(many.map((_, index) => ({ id: String(index) })));

  await s3.put("10.csv", "id\n0\n20\n");
  await s3.put("11.csv", "id\n1\n");
  await s3.put("0.csv", "id\n21\n");
  seen.length = 0;
  const { places, batches } = await read();
  expect(places).toEqual(["0.csv:2#1", "10.csv:3#2"]);
  expect(seen.filter(({ url }) => url.includes("GetObject"))).toHaveLength(2);
  expect(readdirSync(p.path(".spool"))).toHaveLength(1 + batches.length);
});

test("an object that is replaced during its download loads once, as the new one", async () => {
  const rows = (letter) => `v\n${`${letter}\n`.repeat(50_000)}`;
  const s3 = await bucketWith({ "a.csv": rows("a") });
  let isReplaced = false;
  await faultyNetwork(s3, async ({ url, forward }) => {
    if (isReplaced || !url.includes("GetObject")) return undefined;
    isReplaced = true;
    const reply = await forward();
    await s3.put("a.csv", rows("b"));
    return { ...reply, cutAt: 50_000 };
  });
  const p = loading(SINKS[0]);
  await p.load(file(`${s3.url}/a.csv`), append());
  expect(await p.read("select v, count(*)::int as n from t group by v")).toEqual([
    { v: "b", n: 50_000 },
  ]);
  expect(p.warnings).toEqual([
    expect.stringContaining("a.csv was replaced while it was being read"),
  ]);
});

test("discover and copy take s3:// on the command line", async () => {
  const s3 = await bucketWith({ "in/orders.csv": "id\n1\n" });
  const p = loading(SINKS[0]);
  const found = await p.cli(["discover", `${s3.url}/in/*.csv`], s3.env);
  expect(found).toMatchObject({ code: 0, stdout: expect.stringContaining("csv files") });
  const copied = await p.cli(["copy", `${s3.url}/in/orders.csv`, `${s3.url}/lake`], s3.env);
  expect(copied).toMatchObject({ code: 0, stderr: expect.not.stringContaining("Warning") });
  expect(await s3.list("lake/orders/")).toHaveLength(1);
});

test("trace finds a row's object and line, also after the manifest has left that path", async () => {
  const s3 = await bucketWith({
    "in/a.csv": "id\n1\n",
    "in/b.csv": "id\n2\n\n3\n",
    "z.csv": "id\n",
  });
  const p = loading(SINKS[0]);
  await p.load(file(`${s3.url}/in/*.csv`), append());
  for (const path of ["in/*.csv", "z.csv"]) {
    p.write("m.json", p.manifest(file(`${s3.url}/${path}`), append()));
    const { json } = await p.json(["trace", "m.json", "t", "--where", "id = 3"], s3.env);
    expect(json[0].source).toMatchObject({
      namespace: `s3://${s3.bucket}`,
      name: `${s3.prefix}/in/*.csv`,
      file: "b.csv",
      line: 4,
    });
  }
});
