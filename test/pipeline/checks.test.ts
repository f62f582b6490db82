import { describe, expect, test } from "vitest";
import { openLineageFaults, outline, skipWithoutSpec } from "../support/openlineage.ts";
import { append, file, jsonLines, loading, merge, nested, SINKS } from "../support/sinks.ts";

const hoursAgo = (hours) => new Date(Date.now() - hours * 3_600_000).toISOString();
const ORDERS = jsonLines(
  { id: 1, Status: "new", total: 5, note: "a", at: hoursAgo(2), items: [{ qty: 1 }] },
  { id: 2, Status: "new", total: 10, note: null, at: hoursAgo(30), items: [{ qty: 3 }] },
);

/** A check that passes, and what makes it fail. */
const CASES = [
  [{ type: "not_null", column: "Status" }, { column: "note" }],
  [{ type: "unique", column: ["id", "status"] }, { column: "status" }],
  [{ type: "accepted_values", column: "note", values: ["a", "it's"] }, { values: ["b"] }],
  [{ type: "range", column: "total", min: 5, max: 10 }, { min: 5.1 }],
  [{ type: "range", column: "items.qty", max: 3 }, { max: 2.9 }],
  [{ type: "range", column: "at", min: "2020-01-01" }, { max: "2020-01-02" }],
  [
    { type: "row_count", min: 2, max: 2 },
    { min: 3, max: 4 },
  ],
  [{ type: "freshness", column: "at", max_age: "3 hours" }, { max_age: "1 hour" }],
  [
    { type: "references", column: "id", to: "t" },
    { column: "items.qty", field: "id" },
  ],
  [
    { type: "sql", sql: "select * from this where total > 10;" },
    { sql: "from t__items where qty > 1" },
  ],
];

describe.each(SINKS)("checks on $name", (sink) => {
  test("each kind passes and fails, and `warn` only reports", async () => {
    const p = loading(sink, { "a.jsonl": ORDERS });
    const checks = CASES.flatMap(([good, change]) => [
      good,
      { ...good, ...change, severity: "warn" },
    ]);
    const load = await p.load(file("a.jsonl"), { ...merge("id"), ...nested() }, { checks });
    expect(load.checks.map(({ passed }) => passed)).toEqual(CASES.flatMap(() => [true, false]));
    expect(p.warnings).toHaveLength(CASES.length);
    expect(p.warnings[0]).toMatch(/not_null\(note\) failed.*1 row.*id=2/);
    p.write("m.json", p.manifest(file("a.jsonl")));
    const ledger = await p.json([
      "query",
      "m.json",
      "select json_array_length(checks) as n from etl_state.__rowprint__loads",
    ]);
    expect(ledger.json).toEqual([{ n: checks.length }]);
  });

  test("they see old and new rows together, and an error stops the commit with exit 3", async () => {
    const p = loading(sink, { "d/1.csv": "id\n1\n" });
    const rest = { checks: [{ type: "unique", column: "id" }] };
    await p.load(file("d"), append(), rest);
    p.write("d/2.csv", "id,extra\n1,x\n");
    p.write("m.json", p.manifest(file("d"), append(), rest));
    const { code, json } = await p.json(["run", "m.json"]);
    expect([code, json.loads[0]]).toMatchObject([
      3,
      { status: "failed", checks: [{ passed: false }] },
    ]);
    expect(await p.rows("id")).toEqual([["1"]]);
    expect(await p.types()).not.toHaveProperty("extra");
    p.write("d/2.csv", "id\n2\n");
    expect(await p.load(file("d"), append(), rest)).toMatchObject({ loaded_rows: 1 });
  });

  test("a table waits for the one that it references", async () => {
    const p = loading(sink, {
      "orders.csv": "customer\n7\n",
      "customers.csv": `id\n${"7\n".repeat(50_000)}`,
    });
    const tables = [
      {
        source: file("orders.csv"),
        checks: [{ type: "references", column: "customer", to: "customers", field: "id" }],
      },
      { source: file("customers.csv") },
    ];
    const { loads } = await p.runManifest({
      defaults: { sink: { ...p.keys, table: "raw.*" } },
      tables,
    });
    expect(loads).toMatchObject([
      { target_table: "orders", checks: [{ passed: true }] },
      { status: "committed" },
    ]);
  });

  test("they run when nothing is new, and when there is no table yet", async () => {
    const p = loading(sink, { "a.jsonl": "" });
    const rest = {
      checks: [
        { type: "not_null", column: "id" },
        { type: "row_count", min: 2 },
      ],
    };
    expect(await p.refusal(file("a.jsonl"), append(), rest)).toContain(
      "at least 2 rows, but found 0",
    );
    p.write("a.jsonl", '{"id":1}\n');
    await p.load(file("a.jsonl"), append());
    expect(await p.refusal(file("a.jsonl"), append(), rest)).toContain(
      "at least 2 rows, but found 1",
    );
  });

  test.each([
    [{ type: "sql", sql: "delete from t" }, "single SELECT"],
    [{ type: "sql", sql: "select 1; drop table t" }, "single SELECT"],
    [{ type: "not_null", column: "totl" }, "Did you mean total?"],
    [{ type: "range", column: "total", min: "ten" }, "ten is not a bigint"],
    [{ type: "range", column: "note", min: 1 }, "not a number"],
    [{ type: "references", column: "id", to: "nowhere" }, "nowhere"],
  ])("%j cannot be run, and the load fails", async (check, message) => {
    const p = loading(sink, { "a.jsonl": ORDERS });
    expect(await p.refusal(file("a.jsonl"), {}, { checks: [check] })).toContain(message);
    expect(await p.has("t")).toBe(false);
  });
});

test("they are a quality.check job with assertions", async (context) => {
  const p = loading(SINKS[0], { "a.jsonl": ORDERS });
  const checks = [
    { type: "unique", column: "id" },
    { type: "not_null", column: "note", name: "noted" },
  ];
  await p.refusal(file("a.jsonl"), {}, { checks });
  const events = (await p.events()).filter(
    ({ job }) => job.facets.jobType.jobType === "quality.check",
  );
  expect(outline(events)).toEqual(["START test.t.checks", "FAIL test.t.checks"]);
  expect(events[1].run.facets.parent.job.name).toBe("test");
  expect(events[1].inputs[0].inputFacets.dataQualityAssertions.assertions).toMatchObject([
    { assertion: "unique", column: "id", success: true },
    { assertion: "not_null", column: "note", success: false, severity: "error", name: "noted" },
  ]);
  skipWithoutSpec(context);
  expect(openLineageFaults(events)).toEqual([]);
});

test("a check on a child passes while every list has been empty", async () => {
  const p = loading(SINKS[0], { "a.jsonl": '{"id":1,"items":[]}\n' });
  const { checks } = await p.load(file("a.jsonl"), nested(), {
    checks: [{ type: "not_null", column: "items.qty" }],
  });
  expect(checks).toMatchObject([{ passed: true }]);
});
