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

const evolving = (mode) => ({ ...append(), options: { schema_evolution: { mode } } });

describe.each(SINKS)("schema evolution on $name", (sink) => {
  async function drift(mode, ...contents) {
    const p = loading(sink);
    const loads = [];
    for (const [index, content] of contents.entries()) {
      p.write(`d/${index}.${content.startsWith("{") ? "jsonl" : "csv"}`, `${content}\n`);
      loads.push((await p.runManifest(p.manifest(file("d"), evolving(mode)))).loads[0]);
    }
    return { p, loads };
  }

  test("D1: widening takes 4.25 and records it, and quarantines n/a", async () => {
    const { p, loads } = await drift("widening", '{"v":4}', '{"v":4.25}', '{"v":"n/a"}');
    expect(await p.rows("v")).toEqual([["4.0"], ["4.25"]]);
    expect(await p.quarantine()).toMatchObject([{ column: "v", record: '{"v":"n/a"}' }]);
    const change = { table: "t", column: "v", change: "widened", from: "bigint", to: "double" };
    expect(loads.map((load) => load.schema_changes)).toEqual([[], [change], []]);
    expect((await p.ledger())[1].schema_changes).toEqual([change]);
  });

  test("a misfit does not keep the rest of its load from widening the column", async () => {
    const { p } = await drift("widening", "v\n4", "v\n4.25\nn/a");
    expect(await p.rows("v")).toEqual([["4.0"], ["4.25"]]);
  });

  test("N1: a widening that would round a stored value takes a decimal instead", async () => {
    const { p } = await drift("widening", '{"v":9007199254740993}', '{"v":0.5}', '{"v":1e300}');
    expect(await p.rows("v")).toEqual([["0.5"], ["9007199254740993.0"]]);
    expect(await p.quarantine()).toMatchObject([{ record: '{"v":1e300}' }]);
  });

  test("D1: additive adds columns, and keeps types", async () => {
    const { p, loads } = await drift("additive", '{"v":4}', '{"v":4.25}\n{"v":5,"w":true}');
    expect(await p.rows("v, w")).toEqual([
      ["4", null],
      ["5", "true"],
    ]);
    expect(loads[1]).toMatchObject({
      quarantined_rows: 1,
      schema_changes: [{ column: "w", change: "added" }],
    });
  });

  test.each([
    ["v,w\n4.25,1", "widened the column v"],
    ["v,w,x\n4,1,1", "added the column x"],
    ["v\n4", "the column w gone"],
  ])("D1: strict refuses %j", async (content, message) => {
    const { p, loads } = await drift("strict", "v,w\n4,1", content);
    expect(loads[1]).toMatchObject({
      status: "failed",
      error_message: expect.stringContaining(message),
    });
    expect(await p.rows("v, w")).toEqual([["4", "1"]]);
  });

  test("a dropped column keeps its values, and is recorded and shown once", async () => {
    const db = await sourceDatabase(
      "create table s (id int primary key, v text, w text); insert into s values (1, 'a', 'kept')",
    );
    const p = loading(sink);
    p.write("m.json", p.manifest(db.table("s"), merge()));
    await p.cli(["run", "m.json"]);
    await db.query("alter table s drop w; update s set v = 'b'");
    const { json, stderr } = await p.json(["run", "m.json"]);
    expect(json.loads[0].schema_changes).toMatchObject([{ column: "w", change: "dropped" }]);
    expect(stderr).toContain("the column w gone from the source");
    expect(await p.rows("v, w")).toEqual([["b", "kept"]]);
    expect((await p.load(db.table("s"), merge())).schema_changes).toEqual([]);
  });

  test("child tables and their columns evolve too", async () => {
    const p = loading(sink, { "d/1.jsonl": jsonLines({ id: 1, items: [{ n: 1 }] }) });
    await p.load(file("d"), { ...append(), ...nested() });
    p.write("d/2.jsonl", jsonLines({ id: 2, items: [{ n: 1.5 }], tags: ["a"] }));
    expect((await p.load(file("d"), { ...append(), ...nested() })).schema_changes).toMatchObject([
      { table: "t__items", column: "n", change: "widened" },
      { table: "t__tags", column: null, change: "added" },
    ]);
    expect(await p.rows("n", "t__items")).toEqual([["1.0"], ["1.5"]]);
  });
});

test("a column that only some of a load's files lack keeps its values, and strict refuses it", async () => {
  const p = loading(SINKS[0], { "d/1.csv": "id,n\n1,10\n2,20\n" });
  await p.load(file("d"), merge("id"));
  p.write("d/2.csv", "id,n\n1,11\n");
  p.write("d/3.csv", "id\n1\n2\n3\n");
  expect(await p.refusal(file("d"), { ...evolving("strict"), ...merge("id") })).toContain(
    "lacks the column n",
  );
  await p.load(file("d"), merge("id"));
  expect((await p.rows("id, n")).map(([, n]) => n)).toEqual(["11", "20", null]);
});
