import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import {
  CHANGE_LOG,
  deleted,
  feeding,
  inserted,
  truncated,
  updated,
} from "../support/envelopes.ts";
import { append, loading, nested, SINKS } from "../support/sinks.ts";

const mirror = (delete_policy?) => ({
  strategy: { mode: "cdc_apply", unique_key: "id", delete_policy },
});
const scd2 = { strategy: { mode: "scd2", unique_key: "id" } };
const UNAVAILABLE = "__debezium_unavailable_value";
const body = randomBytes(100_000).toString("hex");

describe.each(SINKS)("a change log into $name", (sink) => {
  test.each([
    ["cdc_apply", mirror(), "true"],
    ["scd2", scd2, "__rowprint__is_current"],
  ])(
    "P1: under %s, a value that a change leaves out is kept, and NULL is NULL",
    async (_, keys, isCurrent) => {
      const p = loading(sink);
      const feed = feeding(p, keys);
      const viewed = (id) => updated({ id, views: 2, body: UNAVAILABLE });
      await feed(inserted({ id: 1, views: 1, body }), inserted({ id: 3, views: 1, body }));
      await feed(
        inserted({ id: 2, views: 1, body }),
        viewed(1),
        viewed(2),
        updated({ id: 3, body: null }),
      );
      expect(
        await p.read(
          `select id::int id, views::int as views, body from t where ${isCurrent} order by id`,
        ),
      ).toEqual([
        { id: 1, views: 2, body },
        { id: 2, views: 2, body },
        { id: 3, views: 1, body: null },
      ]);
    },
  );

  test("P2: a changed key takes its left-out values and children along", async () => {
    const p = loading(sink);
    const feed = feeding(p, { ...mirror(), ...nested() });
    await feed(inserted({ id: 10, body, tags: ["a"] }));
    await feed(updated({ id: 20, body: UNAVAILABLE }, { id: 10 }));
    const [[rowId, ...values], ...others] = await p.rows("__rowprint__row_id, id, body");
    expect([values, others]).toEqual([["20", body], []]);
    expect(await p.rows("__rowprint__parent_row_id, value", "t__tags")).toEqual([[rowId, "a"]]);
  });

  test("P3: the log's order decides, not its times", async () => {
    const p = loading(sink);
    const at = (ts_ms) => ({ ts_ms, txId: 7 });
    await feeding(p, mirror())(
      inserted({ id: 5, v: "a" }, at(4000)),
      updated({ id: 5, v: "b" }, null, at(3000)),
      deleted({ id: 5 }, at(2000)),
      inserted({ id: 5, v: "c" }, at(1000)),
    );
    expect(await p.rows("id, v, __rowprint__changed_at")).toEqual([
      ["5", "c", "1970-01-01 00:00:01+00"],
    ]);
  });

  test("P4: a delete needs only its key, though other columns are required", async () => {
    const p = loading(sink, { "log/1.jsonl": JSON.stringify(inserted({ id: 1, v: "a" })) });
    const rest = { columns: { v: { nullable: false } } };
    await p.load(CHANGE_LOG, mirror(), rest);
    p.write("log/2.jsonl", JSON.stringify(deleted({ id: 1, v: null })));
    expect(await p.load(CHANGE_LOG, mirror(), rest)).toMatchObject({
      deleted_rows: 1,
      quarantined_rows: 0,
    });
    expect(await p.rows("id")).toEqual([]);
  });

  test("P5: a truncate removes what came before it, and scd2 closes it", async () => {
    const changes = [
      inserted({ id: 1, tags: ["a"] }),
      truncated(),
      inserted({ id: 2, tags: ["b"] }),
    ];
    const [p, history] = [loading(sink), loading(sink)];
    await feeding(p, { ...mirror(), ...nested() })(...changes);
    expect([await p.rows("id"), await p.rows("value", "t__tags")]).toEqual([[["2"]], [["b"]]]);
    await feeding(history, scd2)(...changes);
    expect(await history.rows("id, __rowprint__is_current")).toEqual([
      ["1", "false"],
      ["2", "true"],
    ]);
  });

  test("an append keeps the log itself, where a delete holds only its key", async () => {
    const p = loading(sink);
    await feeding(p, append("id"))(inserted({ id: 1, v: "a" }), deleted({ id: 1, v: "a" }));
    expect(await p.rows("__rowprint__op, id, v")).toEqual([
      ["delete", "1", null],
      ["insert", "1", "a"],
    ]);
  });
});

test("wrapped envelopes keep big numbers, tombstones are skipped, and other lines are quarantined", async () => {
  const lines = [
    '{"schema":{},"payload":{"op":"r","after":{"id":9007199254740993}}}',
    "null",
    '{"id":2}',
    '{"op":"c"}',
    '{"op":"c","after":{"id":3},"source":{"ts_ms":"today"}}',
  ];
  const p = loading(SINKS[0], { "log/1.jsonl": lines.join("\n") });
  await p.load(CHANGE_LOG, mirror());
  expect(await p.rows("id")).toEqual([["9007199254740993"]]);
  expect((await p.quarantine()).map(({ record }) => JSON.parse(record))).toEqual(lines.slice(2));
  expect((await p.quarantine())[2].reason).toContain('"source.ts_ms" is not a number');
});

test("changes of two tables in one log are refused", async () => {
  const p = loading(SINKS[0]);
  const feed = feeding(p, mirror());
  await expect(
    feed(inserted({ id: 1 }, { table: "a" }), inserted({ id: 1 }, { table: "b" })),
  ).rejects.toThrow("line 2: a change of b is among those of a");
});
