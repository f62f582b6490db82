import fc from "fast-check";
import { expect, test } from "vitest";
import { readWithDuckDb } from "../support/project.ts";
import { file, jsonLines, loading, merge, nested, SINKS } from "../support/sinks.ts";

// A place that holds several kinds of scalar is a text column, so strings get a letter to tell them by.
const scalar = fc.oneof(
  fc.constant(null),
  fc.boolean(),
  fc.integer(),
  fc.integer().map((count) => count / 8),
  fc.string({ unit: "binary", maxLength: 5 }).map((text) => `s${text}`),
);
const { object } = fc.letrec((tie) => ({
  any: fc.oneof({ maxDepth: 3, depthIdentifier: "json" }, scalar, tie("list"), tie("object")),
  list: fc.array(tie("any"), { maxLength: 3 }),
  object: fc.dictionary(fc.constantFrom("a", "b"), tie("any"), { noNullPrototype: true }),
}));

const isEmptyList = (value) => Array.isArray(value) && value.length === 0;

/** What tables cannot tell apart: null, an empty list and a missing key; and null and `{}` in a list. */
function canonical(value) {
  if (Array.isArray(value))
    return value.map((item) => (item === null || isEmptyList(item) ? {} : canonical(item)));
  if (typeof value !== "object") return value;
  const members = Object.entries(value).filter(([, each]) => each !== null && !isEmptyList(each));
  return Object.fromEntries(members.map(([key, each]) => [key, canonical(each)]));
}

async function readTables(path) {
  const names = await readWithDuckDb(
    "select table_name from duckdb_tables() where schema_name = 'main'",
    path,
  );
  const selects = names.map(
    ({ table_name }) =>
      `select '${table_name}' as "#table", cast(columns(*) as text) from ${table_name}`,
  );
  return readWithDuckDb(selects.join(" union all by name "), path);
}

function rebuild(row, rows) {
  const built = {};
  for (const key of ["id", "a", "b", "value"]) {
    const children = rows.filter(
      (child) =>
        child["#table"] === `${row["#table"]}__${key}` &&
        child.__rowprint__parent_row_id === row.__rowprint__row_id,
    );
    const text = row[key] ?? null;
    if (text !== null) built[key] = text.startsWith("s") ? text : JSON.parse(text);
    for (const child of children) {
      const index = child.__rowprint__list_index;
      if (index === null) built[key] = rebuild(child, rows);
      else (built[key] ??= [])[Number(index)] = rebuild(child, rows);
    }
  }
  return "value" in built ? built.value : built;
}

test("random documents can be rebuilt from their tables, also after a merge", async () => {
  const batch = fc.array(object, { minLength: 15, maxLength: 15 });
  await fc.assert(
    fc.asyncProperty(batch, batch, async (first, second) => {
      const p = loading(SINKS[0]);
      const documents = new Map();
      for (const [number, records] of [first, second].entries()) {
        const keyed = records.map((record, index) => ({ id: index + number * 8, ...record }));
        p.write(`d/${number}.jsonl`, jsonLines(...keyed));
        await p.load(file("d", { max_child_tables: 1000 }), {
          ...merge("id"),
          ...nested({}, { contract: { max_rejected: "100%" } }),
        });
        const rejected = (await p.quarantine())
          .filter((entry) => entry.file === `${number}.jsonl`)
          .map(({ record }) => JSON.parse(record));
        expect(number === 0 ? rejected : []).toEqual([]);
        for (const record of keyed) {
          const kept = rejected.find(({ id }) => id === record.id);
          expect(canonical(kept ?? record)).toEqual(canonical(record));
          if (!kept) documents.set(record.id, canonical(record));
        }
      }
      const rows = await readTables(p.path("out.duckdb"));
      const rebuilt = rows.filter((row) => row["#table"] === "t").map((row) => rebuild(row, rows));
      expect(new Map(rebuilt.map((record) => [record.id, record]))).toEqual(documents);
      const ids = new Set(rows.map((row) => row.__rowprint__row_id));
      expect(ids.size).toBe(rows.length);
      expect(
        rows.every((row) => ids.has(row.__rowprint__parent_row_id ?? row.__rowprint__row_id)),
      ).toBe(true);
    }),
    { seed: 3, numRuns: 6, endOnFailure: true },
  );
});
