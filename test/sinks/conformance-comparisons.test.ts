import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import {
  file,
  jsonLines,
  loading,
  merge,
  nested,
  SINKS,
  sourceDatabase,
  strict,
} from "../support/sinks.ts";

const diff = (unique_key?, delete_policy?) => ({
  strategy: { mode: "snapshot_diff", unique_key, delete_policy },
});
const scd2 = { strategy: { mode: "scd2", unique_key: "id" } };
const row = (id, v) => ({ id, v });

function snapshots(sink, sinkKeys, rest = {}) {
  const p = loading(sink);
  function take(...records) {
    p.write("a.jsonl", jsonLines(...records));
    return p.load(file("a.jsonl"), sinkKeys, rest);
  }
  return { ...p, take };
}

describe.each(SINKS)("snapshot_diff on $name", (sink) => {
  test("writes only what changed, and M7: a changed row keeps its id", async () => {
    const p = snapshots(sink, diff("id"));
    const first = await p.take(row(1, "a"), row(2, "b"), row(3, "c"));
    const ids = await p.rows("id, __rowprint__row_id");
    const second = await p.take(row(4, "d"), row(2, "x"), row(2, "B"), row(1, "a"));
    expect(second).toMatchObject({ inserted_rows: 1, updated_rows: 1, deleted_rows: 1 });
    expect(await p.rows("id, v, __rowprint__load_id")).toEqual([
      ["1", "a", first.load_id],
      ["2", "B", second.load_id],
      ["4", "d", second.load_id],
    ]);
    expect((await p.rows("id, __rowprint__row_id")).slice(0, 2)).toEqual(ids.slice(0, 2));
  });

  test("soft marks a row once, and unmarks it when it returns; ignore keeps it", async () => {
    const p = snapshots(sink, diff("id", "soft"));
    const marked = () => p.rows("id, __rowprint__deleted_at is not null");
    await p.take(row(1, "a"), row(2, "b"));
    expect((await p.take(row(1, "a"))).deleted_rows).toBe(1);
    expect((await p.take(row(1, "a"))).deleted_rows).toBe(0);
    expect(await marked()).toEqual([
      ["1", "false"],
      ["2", "true"],
    ]);
    await p.take(row(1, "a"), row(2, "b"));
    expect(await marked()).toEqual([
      ["1", "false"],
      ["2", "false"],
    ]);

    const keeping = snapshots(sink, diff("id", "ignore"));
    await keeping.take(row(1, "a"), row(2, "b"));
    await keeping.take(row(1, "a"));
    expect(await keeping.rows("id")).toEqual([["1"], ["2"]]);
  });

  test("a quarantined row is not deleted, and R1: a failed read deletes nothing", async () => {
    const columns = { v: { type: "bigint" } };
    const p = snapshots(sink, diff("id"), { columns });
    await p.take(row(1, 1), row(2, 2), row(3, 3));
    expect(await p.take(row(1, 1), row(2, "x"))).toMatchObject({
      quarantined_rows: 1,
      deleted_rows: 1,
    });
    p.write("a.jsonl", jsonLines(row(9, "x")));
    await p.refusal(file("a.jsonl"), { ...diff("id"), ...strict }, { columns });
    expect(await p.rows("id, v")).toEqual([
      ["1", "1"],
      ["2", "2"],
    ]);
  });

  test("a line that cannot be read spares every row, since it could be any", async () => {
    const p = snapshots(sink, diff("id"));
    await p.take(row(1, "a"), row(2, "b"));
    p.write("a.jsonl", '{"id":1,"v":"a"}\n{"id":2,"v":\n');
    expect(await p.load(file("a.jsonl"), diff("id"))).toMatchObject({
      quarantined_rows: 1,
      deleted_rows: 0,
    });
    expect(await p.rows("id")).toEqual([["1"], ["2"]]);
  });

  test("M7: with no key, one of two equal rows goes, and R2: then all", async () => {
    const p = snapshots(sink, diff());
    const tea = { item: "tea", n: 2 };
    const first = await p.take(tea, tea);
    expect(await p.rows("count(distinct __rowprint__row_id)")).toEqual([["2"]]);
    expect(await p.take(tea)).toMatchObject({ inserted_rows: 0, deleted_rows: 1 });
    expect(await p.rows("item, __rowprint__load_id")).toEqual([["tea", first.load_id]]);
    await p.take();
    expect(await p.rows("item")).toEqual([]);
  });
});

describe.each(SINKS)("scd2 on $name", (sink) => {
  const GAPS =
    "__rowprint__valid_to_at < lead(__rowprint__valid_from_at) over (partition by id order by __rowprint__valid_from_at)";

  test("M4: a row that leaves and returns has two versions, and A, B, A has three with no gap", async () => {
    const p = snapshots(sink, scd2);
    await p.take(row(1, "same"), row(2, "A"));
    await p.take(row(2, "B"));
    await p.take(row(1, "same"), row(2, "A"));
    expect(await p.rows(`id, v, __rowprint__is_current, ${GAPS}`)).toEqual([
      ["1", "same", "false", "true"],
      ["1", "same", "true", null],
      ["2", "A", "false", "false"],
      ["2", "A", "true", null],
      ["2", "B", "false", "false"],
    ]);
  });

  test("M5: reordered keys, a column of NULLs and a wider type make no version", async () => {
    const p = snapshots(sink, scd2);
    await p.take({ id: 1, n: 2, o: { a: 1, b: 2 } });
    const load = await p.take({ o: { b: 2, a: 1 }, extra: null, n: 2, id: 1 }, { id: 2, n: 2.5 });
    expect(load).toMatchObject({ inserted_rows: 1, updated_rows: 0 });
    expect(await p.rows("id")).toEqual([["1"], ["2"]]);
  });

  test("M5: an incremental read leaves the rows that it omits current", async () => {
    const db = await sourceDatabase(
      "create table s (id int primary key, at int, v text); insert into s values (1, 2, 'a'), (2, 1, 'b')",
    );
    const p = loading(sink);
    const source = db.table("s", { incremental_column: "at" });
    await p.load(source, scd2);
    await db.query("update s set at = 3, v = 'A' where id = 1");
    await p.load(source, scd2);
    expect(await p.rows("id, v, __rowprint__is_current")).toEqual([
      ["1", "A", "true"],
      ["1", "a", "false"],
      ["2", "b", "true"],
    ]);
  });

  test("M6: a change in a child alone makes a version, and each child joins one", async () => {
    const p = snapshots(sink, { ...scd2, ...nested() });
    const first = await p.take({ id: 1, tags: ["x", "x"] });
    const second = await p.take({ id: 1, tags: ["x"] });
    expect([first.inserted_rows, second.updated_rows]).toEqual([1, 1]);
    const version = "__rowprint__valid_from_at, __rowprint__is_current";
    const [old, current] = await p.rows(`__rowprint__row_id, ${version}`);
    expect(await p.rows(`__rowprint__parent_row_id, ${version}`, "t__tags")).toEqual([
      old,
      old,
      current,
    ]);
  });

  test("neither another mode nor --full-refresh erases the history", async () => {
    const p = snapshots(sink, scd2);
    await p.take(row(1, "a"));
    await p.take(row(1, "b"));
    expect(await p.refusal(file("a.jsonl"), merge("id"), { fullRefresh: true })).toContain(
      "holds history",
    );
    await p.load(file("a.jsonl"), scd2, { fullRefresh: true });
    expect(await p.rows("v")).toEqual([["a"], ["b"]]);
  });
});

test.each(SINKS)("a key whose type widens still finds its row on $name", async (sink) => {
  const p = snapshots(sink, merge("id"));
  await p.take(row(1, "a"), row(2, "b"));
  await p.take(row(1, "A"), row(2.5, "c"));
  expect(await p.rows("id::double, v")).toEqual([
    ["1.0", "A"],
    ["2.0", "b"],
    ["2.5", "c"],
  ]);
});

test("the row hash has the documented encoding", async () => {
  const sha256 = (text) => createHash("sha256").update(text).digest("hex");
  const p = snapshots(SINKS[0], { ...diff("id"), ...nested() });
  await p.take({ v: 'é"', n: 1.5, gap: null, id: 1, tags: ["x"] });
  const child = sha256('{"index":0,"path":["tags"],"row":{"value":"x"}}');
  const hash = sha256(`{"children":["${child}"],"row":{"id":"1","n":"1.5","v":"é\\""}}`);
  expect(await p.rows("__rowprint__row_hash")).toEqual([[hash]]);
});
