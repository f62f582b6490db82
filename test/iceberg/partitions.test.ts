import { expect, test } from "vitest";
import { readWithDuckDb } from "../support/project.ts";
import { file } from "../support/sinks.ts";
import { appending, lake, merging } from "./support.ts";

/** Each has negative, extreme and NULL values, and texts of every length modulo four. */
const ROWS = `select
    [-2147483000, -11, -1, 0, 34, 2147483647, null][i]::int as n,
    [-9223372036854775000, -4294967296, -1, 0, 34, 9223372036854775807, null][i]::bigint as big,
    [-1.29, -1.28, -0.01, 0, 1.28, 14.20, null][i]::decimal(9,2) as money,
    ['-9999999999999999999999999999.5', '-3.2768', '-1', '0', '3.2768', '1234567890123456789012345678.0000000001', null][i]::decimal(38,10) as wide,
    ['1582-10-10', '1969-12-31', '1970-01-01', '2017-11-16', '2030-12-31', '9999-12-31', null][i]::date as day,
    ['00:00:00', '00:00:00.000001', '12:00:00', '22:31:08', '23:00:00', '23:59:59.999999', null][i]::time as clock,
    ['1900-01-01', '1969-12-31 23:59:59.999999', '1970-01-01', '2017-11-16 22:31:08', '2030-01-01 00:59:59.5', '2030-12-31 23:00:00', null][i]::timestamp as naive,
    naive::timestamptz as zoned,
    ['', 'a', 'é/', 'iceberg', '🦉🦉🦉🦉.', 'a''b=c%20 and a longer tail', null][i] as "a word",
    ['', '\\x00', '\\xFF\\x80', '\\x00\\x01\\x02', '\\x00\\x01\\x02\\x03', 'abcde', null][i]::blob as bytes,
    (case when i < 7 then md5(i::text) end)::uuid as id,
    [true, false, null][i % 3 + 1] as flag
  from range(1, 8) t(i)`;

const ORDERED = ["n", "big", "money", "wide", "a word", "bytes"];
const INSTANTS = ["day", "naive", "zoned"];
const BUCKETED = [...ORDERED, ...INSTANTS, "clock", "id"];

/** For each file, its partition, and what PyIceberg's own transforms give for its rows. */
const COMPARE = `
  from pyiceberg.partitioning import _to_partition_representation as internal
  table, result = catalog.load_table(name), []
  for task in table.scan().plan_files():
      for row in pq.read_table(task.file.file_path.removeprefix("file://")).to_pylist():
          for index, field in enumerate(table.spec().fields):
              source = table.schema().find_field(field.source_id)
              value = row[source.name]
              value = internal(source.field_type, value.bytes if hasattr(value, "bytes") else value)
              stored = task.file.partition[index]
              stored = stored.bytes if hasattr(stored, "bytes") else stored
              result.append([field.name, repr(stored), repr(field.transform.transform(source.field_type)(value))])`;

test.each([
  ["identity", [...BUCKETED, "flag"]],
  ["bucket", BUCKETED.map((name) => `bucket(999999937, ${name})`)],
  ["truncate", ORDERED.map((name) => `truncate(3, ${name})`)],
  ...["year", "month", "day"].map((unit) => [unit, INSTANTS.map((name) => `${unit}(${name})`)]),
  ["hour", ["hour(naive)", "hour(zoned)"]],
])("%s gives the partitions that PyIceberg works out", async (_, partition_by) => {
  const p = lake();
  await readWithDuckDb(`copy (${ROWS}) to '${p.path("a.parquet")}'`);
  await p.load(file("a.parquet"), { options: { partition_by, naming: "preserve" } });
  const compared = await p.python(COMPARE);
  expect(compared).toHaveLength(7 * partition_by.length);
  expect(compared.filter(([, stored, wanted]) => stored !== wanted)).toEqual([]);

  // Reads the partitions back from the manifest, and writes them again.
  await p.load(
    file("a.parquet"),
    { strategy: { mode: "incremental_append" }, options: { naming: "preserve" } },
    { fullRefresh: true },
  );
  expect(await p.python(COMPARE)).toEqual(compared);
});

const partitionsOf = ({ files }) =>
  files.map(({ content, partition }) => `${content} ${partition.join()}`).toSorted();

test.each([
  ["position", ["data 1", "data 2", "positions 1"]],
  ["equality", ["data 1", "data 2", "equality 1"]],
  ["copy_on_write", ["data 1", "data 2"]],
])(
  "B3: with deletes: %s, a row that moves is deleted in the partition that it leaves",
  async (deletes, files) => {
    const p = lake();
    const keys = merging({ partition_by: "day", deletes });
    await p.add(
      [
        { id: 7, day: 1 },
        { id: 8, day: 1 },
      ],
      keys,
    );
    await p.add([{ id: 8, day: 2 }], keys);
    expect(partitionsOf(await p.describe())).toEqual(files);
    p.save(keys);
    expect((await p.json(["query", "m.json", "select id, day from t order by id"])).json).toEqual([
      { id: 7, day: 1 },
      { id: 8, day: 2 },
    ]);
  },
);

test("a new partitioning holds for new files, prunes, and reaches the old ones in maintain", async () => {
  const p = lake();
  await p.add(
    [
      { id: 1, at: "2030-01-01" },
      { id: 2, at: "2030-02-01" },
    ],
    merging(),
  );
  const keys = merging({ partition_by: ["month(at)"] });
  await p.add(
    [
      { id: 2, at: "2030-03-01" },
      { id: 3, at: "2030-04-01" },
    ],
    keys,
  );
  expect(partitionsOf(await p.describe())).toEqual(["data ", "data 722", "data 723", "positions "]);
  p.save(keys);
  await p.cli(["maintain", "m.json"]);
  expect(partitionsOf(await p.describe())).toEqual(["data 720", "data 722", "data 723"]);
  expect(
    await p.python(
      `result = len(list(catalog.load_table(name).scan("at >= '2030-04-01'").plan_files()))`,
    ),
  ).toBe(1);
  await p.add([{ id: 4, at: "2030-04-01" }], merging({ partition_by: [] }));
  expect((await p.describe()).spec).toEqual([]);
  expect(await p.rows(`id, "at"`)).toEqual([
    ["1", "2030-01-01"],
    ["2", "2030-03-01"],
    ["3", "2030-04-01"],
    ["4", "2030-04-01"],
  ]);
});

test.each([
  [["nope"], "names the column nope"],
  [["hour(at)"], "has hour(at), but at is date"],
  [["bucket(4, ratio)"], "but ratio is double"],
  [["day(at)", "month(at)"], "already divides at"],
])("partition_by %j is refused, and no table is made", async (partition_by, message) => {
  const p = lake();
  p.put([{ at: "2030-01-01", ratio: 0.5 }]);
  expect(await p.refusal(p.source, { options: { partition_by } })).toContain(message);
  expect(await p.has("t")).toBe(false);
});

test("a column that partitions the table keeps its type", async () => {
  const p = lake();
  const keys = appending({ partition_by: "n" });
  await p.add([{ n: 1 }], keys);
  p.put([{ n: 1.5 }]);
  expect(await p.refusal(p.source, keys)).toContain(
    "Column n of default.t cannot be dropped or take another type",
  );
  expect(await p.rows("n")).toEqual([["1"]]);
});
