import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import {
  append,
  file,
  jsonLines,
  loading,
  merge,
  nested,
  SINKS,
  sourceDatabase,
} from "../support/sinks.ts";

const [ID, PARENT, ROOT, INDEX] = ["row_id", "parent_row_id", "root_row_id", "list_index"].map(
  (name) => `__rowprint__${name}`,
);
const ORDER = {
  id: 1,
  customer: { name: "Ann", home: { city: "Oslo" } },
  items: [
    { sku: "a", discounts: [{ pct: 5 }, { pct: 10 }] },
    { sku: "b", discounts: [] },
  ],
};
const business = (types) => Object.keys(types).filter((name) => !name.startsWith("__rowprint__"));
const merged = { ...merge("id"), ...nested() };

describe.each(SINKS)("nesting on $name", (sink) => {
  test("lists and objects become child tables that join to their parents", async () => {
    const p = loading(sink, { "a.jsonl": jsonLines(ORDER) });
    await p.load(file("a.jsonl"), nested());
    const [[root, own]] = await p.rows(`${ID}, ${ROOT}`);
    const [[first], [second]] = (await p.rows(`sku, ${ID}`, "t__items")).map((row) => row.slice(1));
    expect(own).toBe(root);
    expect(first).not.toBe(second);
    expect(business(await p.types())).toEqual(["id"]);
    expect(await p.rows(`name, ${PARENT}, ${INDEX}`, "t__customer")).toEqual([["Ann", root, null]]);
    expect(await p.rows("city", "t__customer__home")).toEqual([["Oslo"]]);
    expect(await p.rows(`${INDEX}, pct, ${PARENT}, ${ROOT}`, "t__items__discounts")).toEqual([
      ["0", "5", first, root],
      ["1", "10", first, root],
    ]);
  });

  test("M2: a merge replaces a parent's descendants, and no one else's", async () => {
    const items = [{ tags: ["a"] }, {}];
    const p = loading(sink, { "d/1.jsonl": jsonLines({ id: 1, items }, { id: 2, items }) });
    await p.load(file("d"), merged);
    p.write("d/2.jsonl", jsonLines({ id: 1, items: [] }));
    await p.load(file("d"), merged);
    const [, [, other]] = await p.rows(`id, ${ID}`);
    expect(await p.rows(ROOT, "t__items")).toEqual([[other], [other]]);
    expect(await p.rows(`${ROOT}, value`, "t__items__tags")).toEqual([[other, "a"]]);
  });

  test("M1: of two versions in one batch, only the winner's children load", async () => {
    const p = loading(sink, {
      "a.jsonl": jsonLines(
        { id: 6, v: 3, items: ["new"] },
        { id: 6, v: 2, items: ["old", "older"] },
      ),
    });
    await p.load(file("a.jsonl", { incremental_column: "v" }), merged);
    expect(await p.rows("value", "t__items")).toEqual([["new"]]);
  });

  test("M6: equal elements get distinct ids, by the documented encoding", async () => {
    const p = loading(sink, { "a.jsonl": '{"id":1,"tags":["x","x"]}\n' });
    await p.load(file("a.jsonl"), merged);
    const [[parent]] = await p.rows(ID);
    const idAt = (index) =>
      createHash("sha256")
        .update(JSON.stringify({ index, parent, path: ["tags"] }))
        .digest("hex");
    expect(await p.rows(`${INDEX}, ${ID}`, "t__tags")).toEqual([
      ["0", idAt(0)],
      ["1", idAt(1)],
    ]);
  });

  test("a rejected child rejects its whole record", async () => {
    const bad = { id: 2, tags: ["t"], items: [{ qty: 1 }, { qty: "many" }] };
    const p = loading(sink, { "a.jsonl": jsonLines({ id: 1, items: [{ qty: 7 }] }, bad) });
    const load = await p.load(file("a.jsonl"), nested(), {
      columns: { "items.qty": { type: "integer" } },
    });
    expect(load).toMatchObject({ extracted_rows: 2, loaded_rows: 1, quarantined_rows: 1 });
    expect([await p.rows("id"), await p.rows("qty", "t__items")]).toEqual([[["1"]], [["7"]]]);
    expect(await p.rows("value", "t__tags")).toEqual([]);
    const [{ column, record }] = await p.quarantine();
    expect([column, JSON.parse(record)]).toEqual(["items.qty", bad]);
  });

  test("R2: an empty source empties the child tables too", async () => {
    const p = loading(sink, { "a.jsonl": jsonLines(ORDER) });
    await p.load(file("a.jsonl"), nested());
    p.write("a.jsonl", "");
    await p.load(file("a.jsonl"), nested());
    expect(await p.rows("pct", "t__items__discounts")).toEqual([]);
  });

  test("D5: a field may be null, then an object, then a list", async () => {
    const p = loading(sink);
    for (const [index, record] of [{ a: null, b: 1 }, { a: { x: 1 } }, { a: [2] }].entries()) {
      p.write(`d/${index}.jsonl`, jsonLines(record));
      await p.load(file("d"), { ...append(), ...nested() });
      await p.load(file("d"), { ...append(), table: "flat" });
    }
    expect(await p.rows("b")).toEqual([["1"], [null], [null]]);
    expect(await p.rows("x, value", "t__a")).toEqual([
      ["1", null],
      [null, "2"],
    ]);
    expect(await p.rows("a, b", "flat")).toEqual([
      ["[2]", null],
      ['{"x":1}', null],
      [null, "1"],
    ]);
  });

  test("I5: names that would meet stay apart, and the reserved prefix fails", async () => {
    const p = loading(sink, { "a.jsonl": '{"a":{"b":1},"a__b":2}\n', "b.csv": "v\n9\n" });
    await p.load(file("a.jsonl"), { table: "wide", ...nested({ objects: "columns" }) });
    const [row] = await p.read("select columns('^a__b') from t", "wide");
    expect([row.a__b, Object.values(row).length]).toEqual(["2", 2]);

    const tables = [
      { source: file("a.jsonl"), sink: { table: "t", ...nested() } },
      { source: file("b.csv"), sink: { table: "t__a" } },
    ];
    expect((await p.runManifest({ defaults: { sink: p.keys }, tables })).status).toBe("committed");
    expect(business(await p.types("t__a"))).toEqual(["v"]);

    p.write("a.jsonl", '{"a":{"__rowprint__x":1}}\n');
    expect(await p.refusal(file("a.jsonl"), nested())).toContain("__rowprint__x");
  });

  test("a database's JSON columns nest, with exact numbers, and a changed child is merged", async () => {
    const db = await sourceDatabase(`create table s (id int primary key, at int, doc jsonb);
      insert into s values (1, 1, '{"n": [12345678901234567890.123]}'), (2, 1, '"plain"'), (3, 1, null)`);
    const p = loading(sink);
    const load = () =>
      p.load(db.table("s", { incremental_column: "at" }), { ...merge(), ...nested() });
    await load();
    expect(await p.rows("id, doc")).toEqual([
      ["1", null],
      ["2", "plain"],
      ["3", null],
    ]);
    expect(await p.rows("value", "t__doc__n")).toEqual([["12345678901234567890.123"]]);
    expect(await load()).toMatchObject({ loaded_rows: 0 });
    await db.query(`update s set doc = '{"n": [1]}' where id = 1`);
    expect(await load()).toMatchObject({ updated_rows: 1 });
    expect(await p.rows("value", "t__doc__n")).toEqual([["1.000"]]);
  });
});

describe("options", () => {
  const loadOrder = async (keys, rest = {}) => {
    const p = loading(SINKS[0], { "a.jsonl": jsonLines(ORDER) });
    await p.load(file("a.jsonl"), keys, rest);
    return p;
  };

  test("objects: columns", async () => {
    const p = await loadOrder(nested({ objects: "columns" }));
    expect(business(await p.types())).toEqual(["id", "customer__name", "customer__home__city"]);
    expect(await p.rows("sku", "t__items")).toEqual([["a"], ["b"]]);
  });

  test("past max_depth, and where json is declared, values stay JSON", async () => {
    const p = await loadOrder(nested({ max_depth: 1 }), {
      columns: { customer: { type: "json" } },
    });
    expect(await p.rows("discounts", "t__items")).toEqual([["[]"], ['[{"pct":5},{"pct":10}]']]);
    expect(await p.rows("customer")).toEqual([[JSON.stringify(ORDER.customer)]]);
  });

  test("normalization: false keeps the key and the record", async () => {
    const p = await loadOrder({ ...merge("id"), options: { normalization: false } });
    expect(await p.rows("id, data")).toEqual([["1", JSON.stringify(ORDER)]]);
  });

  test("each child column has lineage to its JSON path", async () => {
    const p = await loadOrder(nested());
    const { outputs } = (await p.events()).find(({ eventType }) => eventType === "COMPLETE");
    const { facets } = outputs.find(({ name }) => name.endsWith("t__items__discounts"));
    expect(facets.columnLineage.fields.pct.inputFields).toMatchObject([
      { field: "items", transformations: [{ description: "$.items[*].discounts[*].pct" }] },
    ]);
  });

  test("identical rows of a keyless table keep their children apart", async () => {
    const db = await sourceDatabase(
      `create table s as select '[1]'::jsonb as l from generate_series(1, 3)`,
    );
    const p = loading(SINKS[0]);
    await p.load(db.table("s"), nested());
    expect(await p.rows(PARENT, "t__l")).toEqual(await p.rows(ID));
    expect(await p.rows(`count(distinct ${ID})`, "t__l")).toEqual([["3"]]);
  });
});

describe("limits", () => {
  const keyed = (count, value) =>
    Object.fromEntries(Array.from({ length: count }, (_, id) => [`u${id}`, value]));
  const deep = (levels) => `{"a":${"[".repeat(levels)}1${"]".repeat(levels)}}`;

  test.each([
    ["columns", JSON.stringify(keyed(100_000, 1)), /more than 1600 columns.*max_columns/s],
    [
      "a child's columns",
      JSON.stringify({ users: keyed(100_000, 1) }),
      /users would make more.*type: json/s,
    ],
    [
      "child tables",
      JSON.stringify({ users: keyed(300, { a: 1 }) }),
      /200 child tables.*max_child_tables/s,
    ],
    ["depth", deep(100_000), /line 1.*more than 100 levels.*max_nesting_depth/s],
    ["record size", `{"a":"${"x".repeat(17 * 2 ** 20)}"}`, /longer than.*max_record_bytes/s],
  ])("too many %s are refused, with the way out", async (_, json, message) => {
    const p = loading(SINKS[0], { "a.jsonl": `${json}\n` });
    expect(await p.refusal(file("a.jsonl"), nested())).toMatch(message);
    expect(await p.has("t")).toBe(false);
  });

  test("they can be raised", async () => {
    const p = loading(SINKS[0], {
      "a.jsonl": `${deep(120)}\n`,
      "b.jsonl": jsonLines(keyed(1700, 1)),
    });
    await p.load(file("a.jsonl", { max_nesting_depth: 121 }));
    expect(await p.rows("length(a)")).toEqual([["241"]]);
    await p.load(file("b.jsonl", { max_columns: 1700 }), { table: "wide" });
    expect(await p.rows("u1699", "wide")).toEqual([["1"]]);
  });
});

test.each([
  [{ objects: "columns" }, { x: 1 }, null, "c__x"],
  [{}, "scalar", { x: 1 }, "c"],
])(
  "a merge with %j clears %j when the field becomes %j",
  async (settings, before, after, column) => {
    const p = loading(SINKS[0]);
    for (const [index, c] of [before, after].entries()) {
      p.write(`d/${index}.jsonl`, jsonLines({ id: 1, c }));
      await p.load(file("d"), { ...merge("id"), ...nested(settings) });
    }
    expect(await p.rows(column)).toEqual([[null]]);
  },
);

test("nullable: false holds for an object, and for a column that a load lacks", async () => {
  const p = loading(SINKS[0], {
    "d/1.jsonl": jsonLines({ v: 1, c: { x: 1 } }, { v: 1 }, { v: 1, c: null }),
  });
  const load = () =>
    p.load(
      file("d"),
      { ...append(), ...nested() },
      { columns: { c: { nullable: false }, v: { nullable: false } } },
    );
  expect(await load()).toMatchObject({ loaded_rows: 1, quarantined_rows: 2 });
  p.write("d/2.jsonl", jsonLines({ c: { x: 1 } }));
  expect(await load()).toMatchObject({ loaded_rows: 0, quarantined_rows: 1 });
});

test("a nested field with the reserved prefix can be excluded as the error says", async () => {
  const p = loading(SINKS[0], { "a.jsonl": '{"id":1,"o":{"a":2,"__rowprint__x":1}}\n' });
  expect(await p.refusal(file("a.jsonl"), nested())).toContain('exclude: ["o.__rowprint__x"]');
  await p.load(file("a.jsonl", { exclude: ["o.__rowprint__x"] }), nested());
  expect(await p.rows("a", "t__o")).toEqual([["2"]]);
});
