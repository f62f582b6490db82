import { expect, test } from "vitest";
import { createFiles, failure, readOne } from "./file-reader.ts";

const ROW = "a\n1\n";

test.each([
  ["./in/../in/orders.csv", "in/orders.csv", "orders", ["orders.csv"]],
  ["in/sales-*.csv", "in/sales-*.csv", "sales", ["sales-1.csv", "sales-2.csv"]],
  ["in/*/*.csv", "in/*/*.csv", "in", ["[old]/x.csv"]],
  ["in/[old]/*.csv", "in/[old]/*.csv", "[old]", ["x.csv"]],
  ["in/[old]/", "in/[old]", "[old]", ["x.csv"]],
  ["in/a[1] (copy).csv", "in/a[1] (copy).csv", "a[1] (copy)", ["a[1] (copy).csv"]],
])("the path %s", async (path, address, defaultName, names) => {
  const all = ["orders", "sales-2", "sales-1", "[old]/x", "a[1] (copy)", "a1 copy"];
  const files = createFiles(Object.fromEntries(all.map((name) => [`in/${name}.csv`, ROW])));
  const { stream, batches } = await files.read(path);
  expect(stream).toMatchObject({
    kind: "records",
    address,
    defaultName,
    dataset: { namespace: "file", name: files.path(address) },
  });
  expect(batches.flatMap((batch) => batch.files)).toEqual(names);
});

test("a folder means its data files, and the others are named", async () => {
  const files = createFiles({
    "in/b/c.jsonl": '{"a":1}',
    "in/a.CSV": ROW,
    "in/notes.txt": "x",
    "in/.a.csv": ROW,
    "in/_SUCCESS": "",
  });
  expect(await files.read("in")).toMatchObject({
    places: ["a.CSV:2#1", "b/c.jsonl:1#1"],
    warnings: [expect.stringContaining("skipped notes.txt.")],
  });
});

test("a missing file always fails, and an empty glob fails a refresh", async () => {
  const { read } = createFiles();
  await expect(read("t (1).csv", { incremental: true })).rejects.toMatchObject(
    failure("source", /no file/),
  );
  await expect(read("in/*.csv")).rejects.toMatchObject(failure("source", /No file matches/));
  expect((await read("in/*.csv", { incremental: true })).batches).toEqual([]);
});

test("other spreadsheets and URLs are refused, with a way out", async () => {
  await expect(readOne("t.ods", "x")).rejects.toMatchObject(
    failure("source", /spreadsheet/, /CSV/),
  );
  await expect(readOne("t.zip", "PK\x03\x04")).rejects.toMatchObject(
    failure("source", /zip/, /Unpack/),
  );
  await expect(createFiles().open("gs://bucket/t.csv")).rejects.toMatchObject(
    failure("manifest", /gs:/, /s3:/),
  );
});

test("small files share a batch, and their warnings are cut short", async () => {
  const names = Array.from({ length: 300 }, (_, index) => `${1000 + index}.csv`);
  const files = createFiles(Object.fromEntries(names.map((name) => [name, "Title\na,b\n1,2\n"])));
  const { batches, warnings } = await files.read("*.csv");
  expect(batches).toMatchObject([{ files: names, rows: 300 }]);
  expect(warnings).toHaveLength(6);
});

test("a big file is cut into batches", async () => {
  const { batches } = await readOne("t.csv", `a,b\n${`1,${"x".repeat(1000)}\n`.repeat(15_000)}`);
  expect(batches).toHaveLength(2);
  expect(batches[0].rows + batches[1].rows).toBe(15_000);
});
