import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { CHANGE_LOG, deleted, feeding, inserted, updated } from "../support/envelopes.ts";
import { icebergSink } from "../support/iceberg.ts";
import { startPaused } from "../support/pausing.ts";
import { jsonLines, sourceDatabase } from "../support/sinks.ts";
import { startSpark } from "../support/spark.ts";
import { contents, lake, merging } from "./support.ts";

let spark;
let folder;
beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), "rowprint-lake-"));
  spark = await startSpark();
  await spark.useCatalog("rowprint", {
    type: "jdbc",
    uri: `jdbc:sqlite:${folder}/catalog.db`,
    warehouse: folder,
  });
}, 300_000);
afterAll(async () => {
  await spark?.stop();
  rmSync(folder, { recursive: true, force: true });
});

/** A project with a table of its own in the embedded catalog that Spark has open. */
function sharing() {
  const name = `default.t${randomUUID().slice(0, 8)}`;
  const catalogOf = () => ({ type: "sql", uri: `sqlite:///${folder}/catalog.db` });
  const p = lake(
    icebergSink("shared", () => ({ type: "iceberg", path: folder, table: name }), catalogOf),
    catalogOf,
  );
  return { ...p, name, table: `rowprint.${name}`, describe: () => p.describe(name) };
}

const lines = (rows) => rows.map((row) => Object.values(row).join(" ")).toSorted();

test.each([
  ["position", "positions"],
  ["equality", "equality"],
  ["copy_on_write", "data"],
])(
  "B2, B3, B5: Spark reads deletes: %s, travels in time and compacts under a load, and rowprint goes on",
  async (deletes, content) => {
    const p = sharing();
    const keys = {
      strategy: { mode: "cdc_apply", unique_key: "id" },
      options: { deletes, partition_by: ["day", "bucket(2, id)"] },
    };
    const feed = feeding(p, keys);
    const row = (id, day, v) => ({ id, day, v });
    await feed(
      ...[1, 2, 3, 4, 5, 6, 7].map((id) => inserted(row(id, 1, "a"))),
      inserted(row(8, 1, "a")),
      updated(row(8, 1, "b")),
      updated(row(8, 1, "c")),
    );
    await feed(updated(row(8, 2, "d")), updated({ id: 1, v: "b" }), deleted({ id: 2 }));
    const { snapshots, ...files } = await p.describe();
    expect(contents(files)).toContain(content);

    const read = async (clause = "") =>
      lines(await spark.sql(`select id, day, v from ${p.table} ${clause}`));
    const untouched = ["4 1 a", "5 1 a", "6 1 a", "7 1 a"];
    expect(await read()).toEqual(["1 1 b", "3 1 a", ...untouched, "8 2 d"]);
    expect(await read("where id = 8")).toEqual(["8 2 d"]);
    expect(await read(`version as of ${snapshots[0].id}`)).toEqual([
      "1 1 a",
      "2 1 a",
      "3 1 a",
      ...untouched,
      "8 1 c",
    ]);

    p.write("log/003.jsonl", jsonLines(deleted({ id: 3 }), updated(row(8, 1, "e"))));
    p.write("m.json", p.manifest(CHANGE_LOG, keys));
    const load = await startPaused(p, ["run", "m.json"], "before_commit");
    const call = (procedure, rest = "") =>
      spark.sql(`call rowprint.system.${procedure}(table => '${p.name}'${rest})`);
    const [{ rewritten_data_files_count }] = await call(
      "rewrite_data_files",
      ", options => map('rewrite-all', 'true')",
    );
    expect(rewritten_data_files_count).toBeGreaterThan(1);
    await call("expire_snapshots", ", older_than => timestamp '2999-01-01', retain_last => 1");
    expect(await load.resume()).toMatchObject({ code: 0 });
    expect(await read()).toEqual(["1 1 b", ...untouched, "8 1 e"]);

    expect(await p.cli(["maintain", "m.json"])).toMatchObject({ code: 0 });
    expect(await p.load(CHANGE_LOG, keys)).toMatchObject({ extracted_rows: 0 });
    expect(await read()).toEqual(["1 1 b", ...untouched, "8 1 e"]);
    expect(new Set(contents(await p.describe()))).toEqual(new Set(["data"]));
  },
);

test("rowprint sees the rows that Spark deletes by position, in a table that Spark made", async () => {
  const p = sharing();
  const { table } = p;
  await spark.sql(`create table ${table} (id bigint not null, v string) using iceberg partitioned by (truncate(10, id))
    tblproperties ('write.delete.mode' = 'merge-on-read', 'write.delete.granularity' = 'partition')`);
  await spark.sql(`insert into ${table} values (1, 'a'), (2, 'a')`);
  await spark.sql(`insert into ${table} values (3, 'a'), (4, 'a'), (11, 'a')`);
  await spark.sql(`delete from ${table} where id in (1, 3)`);
  expect(
    await p.add(
      [1, 2].map((id) => ({ id, v: "b" })),
      merging(),
    ),
  ).toMatchObject({ inserted_rows: 1, updated_rows: 1 });
  expect(lines(await spark.sql(`select id, v from ${table}`))).toEqual([
    "1 b",
    "11 a",
    "2 b",
    "4 a",
  ]);
});

test("Spark reads each type that it has, and finds a row by it", async () => {
  const values = {
    small: ["int2", "-3", "-3"],
    money: ["numeric(9,2)", "-1.28", "-1.28"],
    middle: ["numeric(20,0)", "18446744073709551615", "18446744073709551615"],
    wide: [
      "numeric(38,10)",
      "-1234567890123456789012345678.0000000001",
      "-1234567890123456789012345678.0000000001",
    ],
    ratio: ["float8", "0.25", "0.25"],
    day: ["date", "1969-12-31", "1969-12-31"],
    naive: ["timestamp", "2030-01-01 00:00:00.000001", "2030-01-01 00:00:00.000001"],
    zoned: ["timestamptz", "2030-01-01 02:00:00.5+02", "2030-01-01 00:00:00.5"],
    word: [
      "text",
      "a word that is longer than a bound 🦉",
      "a word that is longer than a bound 🦉",
    ],
    id: ["uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "f79c3e09-677c-4bbd-a479-3f349cb785e7"],
    doc: ["jsonb", "[1]", "[1]"],
  };
  const columns = Object.entries(values);
  const db = await sourceDatabase(
    `create table s as select ${columns.map(([name, [type, value]]) => `'${value}'::${type} as "${name}"`).join()}, 'ab'::bytea as bytes, array[1, null] as tags`,
  );
  const p = sharing();
  await p.load(db.table("s"));
  const texts = columns.map(([name]) => `cast(${name} as string) as ${name}`);
  const isEqual = columns.map(
    ([name, [type, , text]]) => `${name} = ${type.startsWith("numeric") ? text : `'${text}'`}`,
  );
  expect(
    await spark.sql(
      `select ${texts.join()}, bytes, tags from ${p.table} where ${isEqual.join(" and ")}`,
    ),
  ).toEqual([
    {
      ...Object.fromEntries(columns.map(([name, [, , text]]) => [name, text])),
      bytes: "6162",
      tags: [1, null],
    },
  ]);
});
