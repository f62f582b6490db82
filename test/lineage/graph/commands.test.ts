import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { createProject } from "../../support/project.ts";
import {
  day,
  DB,
  edgeTexts,
  endText,
  event,
  fed,
  owned,
  projectWith,
  schema,
  table,
  tagged,
} from "./fixtures.ts";

const SHOP = [
  event(
    "load",
    [table("src", schema("net", "ok", "note"))],
    [
      table("raw", {
        ...schema("net", "ok", "note"),
        ...fed({ net: "src.net", ok: "src.ok" }),
        ...tagged("primary_key", "true", "net"),
      }),
    ],
    { facets: { ...owned("data"), jobType: { jobType: "ingestion.load" } } },
  ),
  event(
    "sum",
    ["raw"],
    [
      table("mart", {
        ...owned("finance"),
        ...fed({ total: "raw.net AGGREGATION" }, ["raw.ok FILTER"]),
      }),
    ],
    { facets: { sql: { query: "select sum(net) from raw where ok" } } },
  ),
  event("show", ["mart"], [table("board", fed({ total: "mart.total" }))]),
];

test("lineage goes up and down, to a depth, by dataset or by column", async () => {
  const { ask, cli } = await projectWith(SHOP);
  const edges = async (...args) => edgeTexts(await ask("lineage", ...args));
  expect(await edges("raw")).toEqual(["mart > board", "raw > mart", "src > raw"]);
  expect(await edges("raw", "--direction", "down", "--depth", "1")).toEqual(["raw > mart"]);
  expect(await edges("src", "--column", "ok")).toEqual([
    "mart > board",
    "raw.ok > mart filter",
    "src.ok > raw.ok direct_copy",
  ]);
  expect(await ask("lineage", "board", "--column", "total", "--depth", "1")).toMatchObject({
    nodes: [
      { namespace: DB, name: "board", system: "postgres" },
      { name: "mart", owner: "finance" },
    ],
    edges: [
      {
        from: { namespace: DB, name: "mart", column: "total" },
        to: { namespace: DB, name: "board", column: "total" },
        transformation: "direct_copy",
        expression: null,
        job: { namespace: "etl", name: "show" },
      },
    ],
  });
  expect((await cli(["lineage", "mart", "--column", "total"])).stdout).toBe(
    `Upstream of mart.total
├─ raw.net  aggregation
│  └─ src.net  direct_copy
└─ raw.ok  filter
   └─ src.ok  direct_copy

Downstream of mart.total
└─ board.total  direct_copy
`,
  );
});

const effects = ({ downstream }) =>
  downstream.map((each) => [endText(each), each.direct, each.owner, ...Object.values(each.breaks)]);

test("impact says what a removal, a new type and bad values would each break", async () => {
  const { ask, cli } = await projectWith(SHOP);
  const ofValue = await ask("impact", "src", "--column", "net");
  expect(effects(ofValue)).toEqual([
    ["raw.net", true, "data", "gets_nulls", "changes_type", "wrong_values"],
    ["mart.total", false, "finance", "gets_nulls", "may_fail", "wrong_values"],
    ["board.total", false, null, "gets_nulls", null, "wrong_values"],
  ]);
  expect(ofValue.downstream[2].path.map(endText)).toEqual([
    "src.net",
    "raw.net",
    "mart.total",
    "board.total",
  ]);
  expect(effects(await ask("impact", "raw", "--column", "ok"))).toEqual([
    ["mart", true, "finance", "fails", "may_fail", "wrong_rows"],
    ["board", false, null, "goes_stale", null, "wrong_rows"],
  ]);
  expect((await cli(["impact", "raw"])).stdout).toMatch(
    /raw has 2 dependents, 1 direct[^]*mart +finance +fails[^]*board +goes stale.*via mart/,
  );
  expect((await cli(["impact", "raw", "--column", "note"])).stdout).toContain(
    "Nothing depends on raw.note.",
  );
});

test("impact upstream gives the immediate sources, the origins and their paths", async () => {
  const { ask } = await projectWith(SHOP);
  const { upstream, downstream } = await ask("impact", "board", "--column", "total");
  expect(downstream).toEqual([]);
  expect(upstream.immediate.map(endText)).toEqual(["mart.total"]);
  expect(upstream.origins.map(({ gives, path }) => [gives, ...path.map(endText)])).toEqual([
    ["values", "src.net", "raw.net", "mart.total", "board.total"],
    ["rows", "src.ok", "raw.ok", "mart.total", "board.total"],
  ]);
  expect((await ask("impact", "board")).upstream.origins.map(endText)).toEqual(["src"]);
});

test("a job that names no columns is a possible dependent, and one that only reads is listed", async () => {
  const { ask } = await projectWith([
    ...SHOP,
    event("export", ["board"], ["file"]),
    event("mail", ["board"], [], { facets: owned("crm") }),
  ]);
  const { downstream } = await ask("impact", "board", "--column", "total");
  expect(downstream).toMatchObject([
    { name: "file", column: "*", certain: false },
    { name: "mail", type: "job", owner: "crm", certain: false },
  ]);
});

test("L11 with cycles, each walk ends and lists a node once", async () => {
  const { ask, cli } = await projectWith([
    event("there", ["a"], [table("b", fed({ x: "a.x" }))]),
    event("back", ["b"], [table("a", fed({ x: "b.x" }))]),
    event("merge", ["b"], [table("b", fed({ x: "b.x" }))]),
  ]);
  for (const { flags, only } of [
    { flags: [], only: "b" },
    { flags: ["--column", "x"], only: "b.x" },
  ]) {
    const { downstream, upstream } = await ask("impact", "a", ...flags);
    expect([downstream.map(endText), upstream.all.map(endText)]).toEqual([[only], [only]]);
  }
  expect(edgeTexts(await ask("lineage", "a"))).toEqual(["a > b", "b > a", "b > b"]);
  expect((await cli(["lineage", "a", "--direction", "down"])).stdout).toBe(
    `Downstream of a
└─ b  by there
   ├─ a  by back; opened elsewhere
   └─ b  by merge; opened elsewhere
`,
  );
});

test("--as-of takes a day to its end, or a time", async () => {
  const { ask, json } = await projectWith([
    event("copy", ["a"], ["t"], { at: day(2) }),
    event("copy", ["b"], ["t"], { at: day(4) }),
  ]);
  const on = async (time) => edgeTexts(await ask("lineage", "t", "--as-of", time));
  expect(await on("2020-01-02")).toEqual(["a > t"]);
  expect(await on("2020-01-04T12:30:00+01:00")).toEqual(["a > t"]);
  expect(await on("2020-01-04")).toEqual(["b > t"]);
  expect((await ask("jobs", "copy", "--as-of", "2020-01-03")).runs).toHaveLength(1);
  expect((await json(["lineage", "t", "--as-of", "2020-01-01"])).json.error).toMatchObject({
    message: expect.stringContaining("as of 2020-01-01"),
    hint: expect.stringContaining("a later time"),
  });
});

test("datasets and jobs list and describe", async () => {
  const { ask, cli } = await projectWith(SHOP);
  expect((await ask("datasets", "--rebuild")).map(endText)).toEqual([
    "board",
    "mart",
    "raw",
    "src",
  ]);
  expect(await ask("datasets", "raw")).toMatchObject({
    columns: [
      { name: "net", type: "text", key: true },
      { name: "ok", key: false },
      { name: "note" },
    ],
    written_by: [{ name: "load" }],
    read_by: [{ name: "sum" }],
    versions: [{ time: day(1) }],
  });
  expect((await cli(["jobs"])).stdout).toMatch(
    /load +ingestion.load +data +2020-01-01 12:00:00 completed +etl/,
  );
  expect((await cli(["jobs", "sum"])).stdout).toMatch(/reads +\S+\/raw\n[^]*select sum\(net\)/);
});

test("a wrong name or flag is a usage error that says what to do", async () => {
  const { json } = await projectWith(SHOP);
  for (const [args, text] of [
    [["lineage", "bord"], "Did you mean board?"],
    [["impact", "raw", "--column", "nte"], "raw has no column nte"],
    [["lineage", "raw", "--depth", "0"], "from 1"],
    [["lineage", "raw", "--as-of", "2020-02-30"], "Give a date"],
    [["retire", "laod", "--yes"], "No job matches laod"],
    [["glossary", "Revenue"], "There is no term Revenue"],
    [["sensitive", "--column", "x"], "--column needs a dataset"],
  ]) {
    const { code, json: failure } = await json(args);
    expect([code, JSON.stringify(failure.error)]).toEqual([2, expect.stringContaining(text)]);
  }
});

test("a question in an empty folder creates nothing", async () => {
  const { cli, path } = createProject();
  expect(await cli(["datasets"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no lineage"),
  });
  expect(existsSync(path(".rowprint"))).toBe(false);
});

test("an answer of thousands of datasets is whole, and one JSON document", async () => {
  const sources = Array.from({ length: 2100 }, (_, at) => `s${at}`);
  const { json } = await projectWith([event("gather", sources, ["all"])]);
  const { json: view, stdout } = await json(["lineage", "all"]);
  expect(edgeTexts(view)).toEqual(sources.map((name) => `${name} > all`).toSorted());
  expect(stdout).toBe(`${JSON.stringify(view, null, 2)}\n`);
});
