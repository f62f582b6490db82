import { describe, expect, test } from "vitest";
import {
  append,
  contract,
  file,
  loading,
  merge,
  SINKS,
  sourceDatabase,
  strict,
} from "../support/sinks.ts";

const [duckdb] = SINKS;
const MESSY = "id,n\n1,1\n2,1.5\n3,many\n4,\n";
const whole = { columns: { n: { type: "integer", nullable: false } } };
const rowsWith = (good, bad) => `id,n\n${"1,1\n".repeat(good)}${"1,x\n".repeat(bad)}`;

describe.each(SINKS)("contracts on $name", (sink) => {
  test.each([
    ["quarantine", { loaded_rows: 1, quarantined_rows: 3 }, ["1"], [3, 4, 5]],
    ["coerce", { loaded_rows: 2, quarantined_rows: 2, coerced_rows: 1 }, ["1", "2"], [4, 5]],
    [
      "warn",
      { loaded_rows: 4, quarantined_rows: 0, nulled_rows: 3 },
      ["1", null, null, null],
      [3, 4, 5],
    ],
  ])("%s", async (enforcement, counts, values, lines) => {
    const p = loading(sink, { "a.csv": MESSY });
    expect(await p.load(file("a.csv"), contract(enforcement), whole)).toMatchObject({
      extracted_rows: 4,
      ...counts,
    });
    expect((await p.rows("n")).flat()).toEqual(values);
    expect((await p.quarantine()).map(({ line }) => line)).toEqual(lines);
    expect(await p.types()).not.toHaveProperty("#record");
  });

  test("strict fails, and changes nothing", async () => {
    const p = loading(sink, { "a.csv": MESSY });
    expect(await p.refusal(file("a.csv"), strict, whole)).toMatch(/a\.csv, line 3, column n/);
    expect([await p.has("t"), await p.quarantine()]).toEqual([false, []]);
  });

  test("a bad row at the cursor is quarantined once, however often it is read", async () => {
    const db = await sourceDatabase(`create table s (id int, at int, n text);
      insert into s values (1, 1, '1'), (2, 1, 'x'), (2, 1, 'x')`);
    const p = loading(sink);
    const load = () => p.load(db.table("s", { incremental_column: "at" }), append(), whole);
    expect(await load()).toMatchObject({ quarantined_rows: 2 });
    expect(await load()).toMatchObject({ extracted_rows: 0, quarantined_rows: 0 });
    expect(await p.quarantine()).toHaveLength(2);
  });
});

test.each([
  ["1.239", "decimal(9,2)", "1.24"],
  ["2.5e0", "integer", "3"],
  ["2030-01-02 23:30:00-05:00", "date", "2030-01-02"],
  ["2030-01-02 23:30:00-05:00", "timestamp", "2030-01-03 04:30:00"],
  ["2030-01-02 03:04", "timestamptz", "2030-01-02 03:04:00+00"],
  ["0.12345678901234567890123", "double", "0.12345678901234568"],
  ["0x10", "integer", undefined],
  ["3000000000", "integer", undefined],
  ["1e999", "double", undefined],
])("coerce makes of %s the %s %s", async (written, type, value) => {
  const p = loading(duckdb, { "a.csv": `v\n${written}\n` });
  const keys = { ...append(), ...contract("coerce") };
  const load = await p.load(file("a.csv"), keys, { columns: { v: { type } } });
  expect([(await p.rows("v"))[0]?.[0], load.coerced_rows + load.quarantined_rows]).toEqual([
    value,
    1,
  ]);
});

test("a key is never coerced or made NULL", async () => {
  const p = loading(duckdb, { "a.csv": "n\n1\n1.2\n" });
  for (const enforcement of ["coerce", "warn"]) {
    const keys = { ...merge("n"), ...contract(enforcement), table: enforcement };
    expect(await p.load(file("a.csv"), keys, whole)).toMatchObject({
      loaded_rows: 1,
      quarantined_rows: 1,
    });
  }
});

test.each([
  [1, 10, undefined, "committed"],
  [209, 11, undefined, "committed"],
  [208, 11, undefined, "failed"],
  [9, 2, 2, "committed"],
  [9, 3, 2, "failed"],
  [9, 1, "10%", "committed"],
  [8, 1, "10%", "failed"],
  [0, 1, 100, "failed"],
])("%i good and %i bad rows under max_rejected %s are %s", async (good, bad, most, status) => {
  const p = loading(duckdb, { "a.csv": rowsWith(good, bad) });
  const { loads } = await p.runManifest(
    p.manifest(file("a.csv"), contract("quarantine", most), whole),
  );
  expect([loads[0].status, (await p.quarantine()).length]).toEqual([
    status,
    status === "failed" ? 0 : bad,
  ]);
});

test("without the feature quarantine, a bad row fails the load", async () => {
  const p = loading(duckdb, { "a.csv": MESSY });
  const keys = { options: { lineage: { features: { quarantine: false } } } };
  expect(await p.refusal(file("a.csv"), keys, whole)).toContain("line 3");
});

test("F3, F5: records that cannot be split are quarantined with file and line", async () => {
  const p = loading(duckdb, {
    "d/a.csv": "a,b\n1,2\n1,2,3\n4\n5,6\n7,8\n",
    "d/b.jsonl": '{"a":9}\n\n{"a":\n{"a":10}\n',
  });
  expect(await p.load(file("d"))).toMatchObject({
    extracted_rows: 8,
    loaded_rows: 5,
    quarantined_rows: 3,
  });
  expect(await p.quarantine()).toMatchObject([
    { file: "a.csv", line: 3, record: '"1,2,3"' },
    { file: "a.csv", line: 4, record: '"4"' },
    { file: "b.jsonl", line: 3 },
  ]);
});

test("a refresh replaces the entries of the one before", async () => {
  const p = loading(duckdb, { "a.csv": MESSY });
  await p.load(file("a.csv"), {}, whole);
  const { load_id } = await p.load(file("a.csv"), {}, whole);
  expect((await p.quarantine()).map((entry) => entry.load_id)).toEqual(Array(3).fill(load_id));
});
