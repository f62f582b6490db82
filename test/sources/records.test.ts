import { expect, test } from "vitest";
import { records } from "../../src/sources/records/connector.ts";
import { SpoolFolder } from "../../src/sources/spool-folder.ts";
import { createProject } from "../support/project.ts";
import { recordsOf } from "./file-reader.ts";

async function plan(iterable, signal = new AbortController().signal) {
  const { root } = createProject();
  const source = await records.open({ keys: { records: iterable } }, { signal, warn() {} });
  const [stream] = await source.discover();
  const read = await source.plan(stream, { targetTypes: [], replaces: true });
  return () => read.fetch(read.chunks[0], new SpoolFolder(root));
}

async function collect(batches) {
  const result = { rows: [], malformed: [] };
  for await (const batch of batches) {
    result.rows.push(...recordsOf(batch).map(({ row }) => row));
    result.malformed.push(...batch.malformed);
  }
  return result;
}

test("N1 values arrive exactly", async () => {
  const shared = { b: null };
  const fetch = await plan([
    {
      id: 9007199254740993n,
      at: new Date(0),
      gone: undefined,
      v: [0.1 + 0.2, 1e21, -0, undefined],
    },
    { text: 'a\0\t"\n', twice: [shared, shared], url: new URL("file:///a") },
  ]);
  expect((await collect(fetch())).rows).toEqual([
    '{"id":9007199254740993,"at":"1970-01-01T00:00:00.000Z","v":["#0.30000000000000004","#1e+21","#-0.0",null]}',
    '{"text":"a\\u0000\\t\\"\\n","twice":[{"b":null},{"b":null}],"url":"file:///a"}',
  ]);
});

const cycle = {};
cycle.v = cycle;

test.each([
  [{ v: [Number.NaN] }, "its field v.0 is not a finite number"],
  [{ v: Infinity }, "not a finite number"],
  [{ v: new Map([[1, 2]]) }, "instance of Map"],
  [{ v: new Set([1]) }, "instance of Set"],
  [{ v: () => 1 }, "a function"],
  [{ v: Buffer.from("x") }, "bytes"],
  [{ v: new Date(Number.NaN) }, "invalid Date"],
  [{ v: "\ud800" }, "surrogate"],
  [cycle, "contains it"],
  [[1], "a list"],
  [undefined, "it is undefined"],
])("%o is malformed", async (record, reason) => {
  const fetch = await plan([{ v: 1 }, record]);
  expect(await collect(fetch())).toMatchObject({
    rows: ['{"v":1}'],
    malformed: [{ file: "", line: 2, record: 2, reason: expect.stringContaining(reason) }],
  });
});

test("a second fetch fails, and so does a second run of a spent generator", async () => {
  const generator = [{ v: 1 }].values();
  const fetch = await plan(generator);
  expect((await collect(fetch())).rows).toHaveLength(1);
  await expect(collect(fetch())).rejects.toThrow("only once");
  await expect(collect((await plan(generator))())).rejects.toThrow("only once");
});

test("an endless producer is pulled a batch at a time, and closed when the reader stops", async () => {
  let produced = 0;
  let markClosed;
  const closed = new Promise((resolve) => (markClosed = resolve));
  async function* endless() {
    try {
      for (;;) yield { id: ++produced, text: "x".repeat(100_000) };
    } finally {
      markClosed();
    }
  }
  const batches = (await plan(endless()))();
  const { value } = await batches.next();
  await batches.return();
  await closed;
  expect(value.rows).toBe(produced);
});

test("a producer's error fails the read", async () => {
  async function* failing() {
    yield { v: 1 };
    throw new Error("no more");
  }
  await expect(collect((await plan(failing()))())).rejects.toMatchObject({
    code: "source",
    message: expect.stringContaining("no more"),
  });
});

test("an abort ends the wait for a quiet producer", async () => {
  const controller = new AbortController();
  async function* quiet() {
    yield { v: 1 };
    controller.abort(new Error("stopped"));
    await new Promise(() => {});
  }
  await expect(collect((await plan(quiet(), controller.signal))())).rejects.toThrow("stopped");
});
