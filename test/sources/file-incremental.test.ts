import { appendFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { readWithDuckDb } from "../support/project.ts";
import { createFiles, failure } from "./file-reader.ts";

function watch(path, files) {
  const project = createFiles(files);
  return {
    ...project,
    next: (options = {}) => project.read(path, { incremental: true, ...options }),
    append: (name, content) => appendFileSync(project.path(name), content),
  };
}

test("F7 a file that appears later, older and with other column order, loads once", async () => {
  const files = watch("*.csv", { "b.csv": "id,v\n1,x\n" });
  await files.next();
  files.write("a.csv", "v,id\ny,2\n");
  utimesSync(files.path("a.csv"), 1, 1);
  expect((await files.next()).rows).toEqual([{ id: "2", v: "y" }]);
  expect((await files.next()).batches).toEqual([]);
});

test.each([
  ["t.csv", 'a,b\n1,"x\ny"\n', 'a,b\n1,"x\ny"\n\n2,z\n', 5],
  ["t.csv", "a,b\n1,x", "a,b\n1,x\r\n2,z", 3],
  ["t.csv", "a,b\r\n1,x\r", "a,b\r\n1,x\r\n2,z", 3],
  ["t.jsonl", '{"a":1}', '{"a":1} \n{"a":2}\n', 2],
  ["t.json", '[\n{"a":1}\n]\n', '[\n{"a":1},\n{"a":2}\n]\n', 3],
  ["t.csv.gz", gzipSync("a\n1\n"), Buffer.concat([gzipSync("a\n1\n"), gzipSync("2\n")]), 3],
  ["t.csv.gz", gzipSync("a\n1\n"), gzipSync("a\n1\n2\n"), 3],
])("a grown %s gives only its new record (%#)", async (name, before, after, line) => {
  const files = watch(name, { [name]: before });
  expect((await files.next()).rows).toHaveLength(1);
  files.write(name, after);
  expect(await files.next()).toMatchObject({ places: [`${name}:${line}#2`], warnings: [] });
  expect((await files.next()).rows).toEqual([]);
});

test("an untouched file is not opened, and a touched one loads nothing", async () => {
  const files = watch("t.csv", { "t.csv": "a\n1\n" });
  await vi.waitFor(async () => expect((await files.next()).chunks).toEqual([]), 10_000);
  files.write("t.csv", "a\n1\n");
  expect(await files.next()).toMatchObject({ chunks: [["t.csv"]], batches: [] });
});

test("a rewrite loads whole, even with the same size and modified time", async () => {
  const files = watch("t.csv", { "t.csv": "a\n1\n2\n" });
  utimesSync(files.path("t.csv"), 1000, 1000);
  await vi.waitFor(async () => expect((await files.next()).chunks).toEqual([]), 10_000);
  files.write("t.csv", "a\n1\n3\n");
  utimesSync(files.path("t.csv"), 1000, 1000);
  expect((await files.next()).rows).toEqual([{ a: "1" }, { a: "3" }]);
  files.write("t.csv", "a\n1\n");
  expect((await files.next()).rows).toEqual([{ a: "1" }]);
});

test("a file that vanishes and returns is not loaded again", async () => {
  const files = watch("*.csv", { "t.csv": "a\n1\n" });
  await files.next();
  rmSync(files.path("t.csv"));
  expect((await files.next()).warnings).toEqual([expect.stringContaining("No file matches")]);
  files.write("t.csv", "a\n1\n");
  expect((await files.next()).rows).toEqual([]);
});

test.each([
  ["t.jsonl", '{"a":1}\n{"a":2}\n{"a"', ":3}\n"],
  ["t.csv", "a,b\n1,x\n2", ",y\n"],
  ["t.csv", 'a,b\n1,x\n2,"y', 'z"\n'],
])("a half-written last line of %s waits for its rest (%#)", async (name, start, rest) => {
  const files = watch(name, { [name]: start });
  const waiting = {
    malformed: [],
    warnings: [expect.stringContaining("line 3 seems half-written")],
  };
  expect(await files.next()).toMatchObject(waiting);
  expect(await files.next()).toMatchObject({ ...waiting, rows: [] });
  files.append(name, rest);
  expect(await files.next()).toMatchObject({
    places: [expect.stringContaining(":3#")],
    warnings: [],
  });
});

test("a broken last line is malformed on a refresh, and once its writer has long gone", async () => {
  const files = watch("t.jsonl", { "t.jsonl": '{"a":1}\n{"a"' });
  await files.next();
  utimesSync(files.path("t.jsonl"), 1000, 1000);
  expect(await files.next()).toMatchObject({ rows: [], malformed: [{ line: 2 }] });
  files.write("t.jsonl", '{"a":1}\n{"a"');
  expect((await files.read("t.jsonl")).malformed).toMatchObject([{ line: 2 }]);
});

test("a last row that looked whole, and then grew, loads in full with a warning", async () => {
  const files = watch("t.csv", { "t.csv": "id,city\n1,Oslo\n2,Mal" });
  await files.next();
  files.append("t.csv", "mö\n3,Rome\n");
  expect(await files.next()).toMatchObject({
    rows: [
      { id: "2", city: "Malmö" },
      { id: "3", city: "Rome" },
    ],
    warnings: [expect.stringContaining("line 3 was still being written")],
  });
});

test("JSON Lines that arrive in any pieces load exactly once", async () => {
  const lines = Array.from({ length: 12 }, (_, id) => `{"id":${id},"v":["}"]}`);
  const text = lines.join("\r\n");
  await fc.assert(
    fc.asyncProperty(fc.array(fc.nat(text.length), { maxLength: 6 }), async (cuts) => {
      const files = watch("t.jsonl", {});
      const loaded = [];
      for (const cut of [...cuts.toSorted((a, b) => a - b), text.length]) {
        files.write("t.jsonl", text.slice(0, cut));
        const { rows, malformed } = await files.next();
        loaded.push(...rows, ...malformed);
      }
      expect(loaded).toEqual(lines);
    }),
    { seed: 1, numRuns: 60 },
  );
});

// The value in the unnamed column ends the first batch early in the file.
const LONG = `a,b,\n${"1,x,\n".repeat(100)}1,x,y\n${"2,x,\n".repeat(120_000)}`;

test("a file that grows while it is read keeps the rest for the next load", async () => {
  const files = watch("t.csv", { "t.csv": `${LONG}3,Mal` });
  const onBatch = vi.fn().mockImplementationOnce(() => files.append("t.csv", "mö,\n"));
  const { batches } = await files.next({ onBatch });
  expect(batches.map(({ rows }) => rows)).toEqual([100, 120_001]);
  expect((await files.next()).rows).toEqual([{ a: "3", b: "Malmö" }]);
});

test.each([
  ["shorter", "a,b\n"],
  ["as long", LONG.replaceAll("x", "z")],
])("a file rewritten %s while it is read fails", async (_, content) => {
  const files = watch("t.csv", { "t.csv": LONG });
  await expect(files.next({ onBatch: () => files.write("t.csv", content) })).rejects.toMatchObject(
    failure("source", /rewritten while/),
  );
});

test("a Parquet file loads once for each content", async () => {
  const files = watch("t.parquet", {});
  const save = (id) => readWithDuckDb(`copy (select ${id} as id) to '${files.path("t.parquet")}'`);
  const batch = { format: "parquet", path: files.path("t.parquet"), file: "t.parquet" };
  await save(1);
  expect((await files.next()).batches).toEqual([batch]);
  await save(1);
  expect((await files.next()).batches).toEqual([]);
  await save(2);
  expect((await files.next()).batches).toEqual([batch]);
  await save(3);
  const overwrite = () => writeFileSync(batch.path, Buffer.alloc(statSync(batch.path).size - 1));
  await expect(files.next({ onBatch: overwrite })).rejects.toMatchObject(
    failure("source", /rewritten/),
  );
  await expect(files.next()).rejects.toMatchObject(failure("bad_data", /not a Parquet file/));
});

test("the stored position keeps its encoding", async () => {
  const { position } = await watch("t.csv", { "t.csv": "\ufeffa\né\n" }).next();
  // printf 'a\né' | openssl sha256 -binary | head -c 15 | basenc --base64url
  expect(position).toEqual({ files: [["t.csv", 3, "erebXonyiPBMc4n6T9We", expect.any(String)]] });
});

test("W5 a position that cannot be read fails", async () => {
  const source = await createFiles({ "t.csv": "a\n" }).open("t.csv");
  const [stream] = await source.discover();
  await expect(source.plan(stream, { position: { files: 1 } })).rejects.toMatchObject({
    code: "state",
  });
});
