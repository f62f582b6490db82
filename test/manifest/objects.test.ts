import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { manifestForCopy, pipelineFromObject, sourceAt } from "../../src/manifest/load.ts";
import { connectors, FILE, load, SINK } from "./support.ts";

const project = {
  root: "/p",
  stateFolder: "",
  env: {},
  openlineage: {},
  datahub: {},
  connections: new Map(),
};
const read = (manifest) => pipelineFromObject(manifest, { project, folder: "/f" }, connectors);
const sink = { type: "duckdb", path: "o.duckdb", table: "t" };
const URL = "postgres://me:Canary9@db/shop";

describe("a program's manifest", () => {
  test("its records are passed on untouched", () => {
    const trap = new Proxy({}, { ownKeys: () => expect.unreachable("a record was read") });
    const records = [trap, { text: "${UNSET}" }];
    const generator = (async function* () {})();
    const pipelines = [records, { type: "records", records }, generator].map((source) =>
      read({ source, sink }),
    );
    expect(pipelines[0].tables[0].source.keys.records).toBe(records);
    expect(pipelines[1].tables[0].source.keys.records).toBe(records);
    expect(pipelines[2].tables[0].source.keys.records).toBe(generator);
    expect(new Set(pipelines.map(({ hash }) => hash)).size).toBe(1);
  });

  test("a table's records replace the default's", () => {
    const records = [{ id: 2 }];
    const { tables } = read({
      defaults: { source: [{ id: 1 }], sink },
      tables: [{ source: records }],
    });
    expect(tables[0].source.keys.records).toBe(records);
  });

  test("a cursor value arrives exactly or not at all", () => {
    const startingAt = (initial_value) =>
      read({
        source: { type: "file", path: "a", options: { incremental_column: "c", initial_value } },
        sink: { ...sink, strategy: { mode: "incremental_append" } },
      }).tables[0].source.cursor.initialValue;
    expect(startingAt(9007199254740993n)).toBe("9007199254740993");
    expect(startingAt(new Date(0))).toBe("1970-01-01T00:00:00.000Z");
    expect(startingAt(undefined)).toBeUndefined();
    expect(() => startingAt(2 ** 53 + 2)).toThrow("too large for an exact number");
  });

  const cyclic = { source: {}, sink };
  cyclic.source.options = cyclic;

  test.each([
    [{ source: [], sink: { ...sink, table: undefined } }, /^source.records has no table name/],
    [{ source: { type: "records", records: "abc" }, sink }, /^source.records must be an array/],
    [{ source: { type: "records" }, sink }, /^source needs the key "records"/],
    [{ source: async function* () {}, sink }, /^source must be .*not a function/],
    [{ source: Promise.resolve([]), sink }, /^source must be .*not a promise/],
    [{ source: [], sink: { ...sink, tabel: "t" } }, /^sink.tabel .* Did you mean "table"/],
    [cyclic, /contains itself/],
    [undefined, /^The manifest is empty/],
  ])("problem %#", (manifest, expected) => {
    expect(() => read(manifest)).toThrow(expected);
  });

  test("whatever it holds, the result is a pipeline or a manifest error", () => {
    const key = fc.constantFrom(
      ...`type path url table name query connection options strategy mode lineage features
          columns lookback records tables defaults source sink __proto__ constructor`.split(/\s+/),
    );
    const word = fc.constantFrom("file", "postgres", "duckdb", "a.*", "${X}", "", null, 0, true);
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        word,
        fc.array(tie("value"), { maxLength: 2 }),
        fc.dictionary(key, tie("value"), { maxKeys: 4 }),
      ),
    }));
    const extra = fc.dictionary(key, value, { maxKeys: 2 });
    fc.assert(
      fc.property(extra, extra, extra, fc.boolean(), (top, from, to, isBatch) => {
        const valid = { source: { type: "postgres", url: URL, table: "t" }, sink };
        const manifest = isBatch
          ? { defaults: valid, tables: [{ source: from, sink: to, ...top }] }
          : { source: { ...valid.source, ...from }, sink: { ...sink, ...to }, ...top };
        let outcome;
        try {
          outcome = read(manifest).tables.length;
        } catch (error) {
          outcome = error.code ?? error;
        }
        expect([1, "manifest"]).toContain(outcome);
      }),
      { numRuns: 300 },
    );
  });
});

describe("copy", () => {
  const copy = (...args) => read(manifestForCopy(args[0], args[1], args[2] ?? {}, connectors));

  test("the table names a file's target, and values are literal", () => {
    const [{ source, sink }] = copy("$${A}${B}.csv", "w.duckdb", { table: "raw.t" }).tables;
    expect(source).toMatchObject({ type: "file", keys: { path: "$${A}${B}.csv" } });
    expect(sink).toMatchObject({ type: "duckdb", table: { schema: "raw", name: "t" } });
  });

  test("the table selects from a database", () => {
    const { tables, secrets } = copy(URL, "lake", { table: "public.*", sinkTable: "raw.*" });
    expect(tables[0].source.table).toEqual({ schema: "public", name: "*" });
    expect(tables[0].sink).toMatchObject({ type: "parquet", table: { schema: "raw", name: "*" } });
    expect(secrets).toEqual(["Canary9"]);
  });

  test.each([
    [[URL, "w.duckdb", {}], "--table 'public.*'"],
    [[URL, "w.duckdb", { table: "a.*", sinkTable: "t" }], "cannot all go into t"],
    [[URL, "w.duckdb", { table: "a.b.c" }], "The source's table must be NAME or SCHEMA.NAME"],
    [["a.csv", "ftp://me:Canary9@host/a", {}], 'no sink for "ftp://…"'],
    [["ftp://me:Canary9@host/a", "lake", {}], 'no source for "ftp://…"'],
    [["a.csv", "lake", { table: "a", sinkTable: "b" }], "two are named"],
  ])("%j is wrong usage", async (args, expected) => {
    const error = await Promise.resolve()
      .then(() => manifestForCopy(...args, connectors))
      .catch((thrown) => thrown);
    expect(error.code).toBe("usage");
    expect(`${error.message} ${error.hint}`).toContain(expected);
  });
});

test("discover takes a URL, a path or a connection's name", async () => {
  const settings = `connections: {shop: {type: postgres, url: "${URL}"}}`;
  const { project, root } = await load(FILE + SINK, { "rowprint.yaml": settings });
  const at = (location) => sourceAt(location, { project, folder: root }, connectors);
  const everything = { type: "postgres", keys: { url: URL }, table: { schema: "*", name: "*" } };
  expect(at("shop").source).toMatchObject(everything);
  expect(at(URL).source).toMatchObject(everything);
  expect(at("postgres://me:Other9@db/x").secrets).toContain("Other9");
  expect(at("${A}.csv").source).toMatchObject({ keys: { path: "${A}.csv" }, table: undefined });
  expect(() => at("shpo")).toThrow(expect.objectContaining({ hint: 'Did you mean "shop"?' }));
});
