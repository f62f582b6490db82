import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readWithDuckDb } from "../../support/project.ts";
import { DB, event, fed, owned, projectWith, schema, table, tagged } from "./fixtures.ts";

function sales(more = {}) {
  const { columnLineage } = fed({ total: "orders.net AGGREGATION" }, [
    "orders.id JOIN",
    "lines.id JOIN",
  ]);
  columnLineage.fields.total.inputFields[0].transformations[0].description = "SUM(net)";
  for (const { transformations } of columnLineage.dataset)
    transformations[0].description = "o.id = l.id";
  const facets = {
    ...schema("total"),
    ...owned("finance"),
    ...tagged("rule", "never negative", "total"),
  };
  return event(
    "sum",
    ["orders", "lines"],
    [table("sales", { ...facets, columnLineage, ...more })],
    {
      facets: { sql: { query: "select sum(net) as total" } },
    },
  );
}

const read = ({ path }, name) => readFileSync(path(name), "utf8");
const readCsv = ({ path }, name) =>
  readWithDuckDb(`from read_csv('${path(name)}', header = true, all_varchar = true)`);

test("docs writes each table's columns, sources, rules, joins and diagram", async () => {
  const project = await projectWith([sales()]);
  expect(await project.ask("docs")).toMatchObject({
    files: ["sales.md", "sales.csv", "index.md"],
    problems: [],
  });
  const page = read(project, "lineage-docs/sales.md");
  expect(page).toContain(
    "| total | text | orders.net | aggregation | SUM(net) | never negative |  |",
  );
  expect(page).toContain("| join | o.id = l.id | lines.id, orders.id |");
  expect(page).toMatch(/```mermaid\nflowchart LR\n[^`]*-->\|"aggregation"\|[^`]*```/);
  expect(page).toContain("```sql\nselect sum(net) as total\n```");
  expect(read(project, "lineage-docs/index.md")).toContain("[sales](sales.md)");
  expect(await readCsv(project, "lineage-docs/sales.csv")).toMatchObject([
    {
      target_column: "total",
      source_table: "orders",
      source_column: "net",
      transformation: "aggregation",
      rules: "never negative",
    },
    {
      target_column: null,
      source_table: "lines",
      transformation: "join",
      expression: "o.id = l.id",
    },
    { target_column: null, source_table: "orders", transformation: "join" },
  ]);
});

test("docs replaces and removes only its own pages", async () => {
  const project = await projectWith([sales(), event("old", ["a"], ["gone"])], {
    "out/sales.md": "mine",
  });
  await project.ask("docs", "--out", "out");
  await project.ask("retire", "old", "--yes");
  await project.ask("docs", "--out", "out");
  expect(readdirSync(project.path("out")).toSorted()).toEqual([
    "index.md",
    "sales-2.csv",
    "sales-2.md",
    "sales.md",
  ]);
  expect(read(project, "out/sales.md")).toBe("mine");
  expect(await project.cli(["docs", "--out", "out/sales.md"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Cannot write to out/sales.md"),
  });
});

const withLineage = (more) => ({
  columnLineage: { ...fed({ total: "orders.net" }).columnLineage, ...more },
});

test.for([
  {
    cause: "a column that nothing fills",
    kind: "unmapped_column",
    column: "extra",
    events: [sales(schema("total", "extra"))],
  },
  {
    cause: "unresolved SQL",
    kind: "unresolved",
    column: null,
    events: [sales(withLineage({ rowprint_unresolved: [{ reason: "cannot parse" }] }))],
  },
  {
    cause: "a star with no schema",
    kind: "unresolved",
    column: "*",
    events: [sales(fed({ total: "orders.net", "*": "lines.* TRANSFORMATION" }))],
  },
  {
    cause: "a missing owner",
    kind: "no_owner",
    column: null,
    events: [sales({ ownership: undefined })],
  },
  {
    cause: "a layer with no upstream",
    kind: "no_upstream",
    column: null,
    events: [sales(), event("read", [table("orders", tagged("layer", "silver"))], [])],
  },
])("docs --check exits with 3 on $cause", async ({ kind, column, events }) => {
  const { json, path } = await projectWith(events);
  const { code, json: result } = await json(["docs", "--check"]);
  expect([code, result.problems]).toMatchObject([3, [{ kind, column }]]);
  expect(existsSync(path("lineage-docs"))).toBe(false);
});

const HOSTILE = 'x"] --> evil["<b>|`*a*`\\&amp; [l](http://e.example)\n\u001b[2J# %%{init}';
const FORMULA = "=cmd|' /C calc'!A0";

function hostile() {
  const transformations = [
    { type: "DIRECT", subtype: "TRANSFORMATION", description: `@${HOSTILE}` },
  ];
  const inputFields = [{ namespace: DB, name: "1. src", field: HOSTILE, transformations }];
  const facets = {
    documentation: { description: HOSTILE },
    columnLineage: { fields: { [FORMULA]: { inputFields } } },
    ...owned(HOSTILE),
  };
  const sql = { query: "select 1\n```\n<script>" };
  return projectWith([
    event(HOSTILE, ["1. src"], [table(`../../${HOSTILE}`, facets)], { facets: { sql } }),
  ]);
}

test("users' text stays text in a tree, in Mermaid and in DOT", async () => {
  const { cli } = await hostile();
  const shown = async (...args) => (await cli(args)).stdout;
  const lineage = (format) => shown("lineage", "1. src", "--columns", "--format", format);
  for (const text of [
    await lineage("tree"),
    await lineage("json"),
    await shown("impact", "1. src"),
    await shown("jobs"),
    await shown("datasets"),
  ]) {
    expect(text).toContain(String.raw`\n\u001b[2J`);
    expect(text.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  }

  const mermaid = await lineage("mermaid");
  const label = /"((?:[\p{L}\p{N} .,/_-]|#\d+;)+)"/gu;
  expect(mermaid.replaceAll(label, "L").replaceAll(/\s+/g, " ")).toBe(
    "flowchart LR subgraph n0[L] n1[L] end subgraph n2[L] n3[L] end n3 -->|L| n1 ",
  );
  const decoded = [...mermaid.matchAll(label)].map(([, text]) =>
    text.replaceAll(/#(\d+);/g, (_, code) => String.fromCodePoint(Number(code))),
  );
  expect(decoded).toEqual([`../../${HOSTILE}`, FORMULA, "1. src", HOSTILE, "unclassified"]);
  expect(mermaid).toContain('"1#46; src"');

  const dot = await lineage("dot");
  expect(dot.replaceAll(/"(?:[^"\\\n]|\\["\\])*"/g, "L").replaceAll(/\s+/g, " ")).toBe(
    "digraph lineage { rankdir=LR; node [shape=box]; " +
      "subgraph cluster_n0 { n0 [label=L, shape=plaintext]; n1 [label=L]; } " +
      "subgraph cluster_n2 { n2 [label=L, shape=plaintext]; n3 [label=L]; } n3 -> n1 [label=L]; } ",
  );
});

test("users' text stays text in Markdown, CSV and file names", async () => {
  const project = await hostile();
  const { files } = await project.ask("docs", "--out", "out");
  expect(readdirSync(project.path("out")).toSorted()).toEqual(files.toSorted());
  expect(files.join(" ")).toMatch(/^\w[\w. -]+$/);

  const page = read(project, `out/${files[0]}`);
  expect(page).toContain("````sql\nselect 1\n```\n<script>\n````");
  const prose = page
    .replace(/^<!--.*-->/, "")
    .replaceAll(/^(`{3,})[^]*?^\1$/gm, "")
    .replaceAll(/\\./g, "");
  expect(prose).not.toMatch(/[<>`*[\]&]|:\/\//);
  const row = prose.split("\n").find((line) => line.includes("calc"));
  expect(row.split("|")).toHaveLength(9);

  expect(await readCsv(project, `out/${files[1]}`)).toMatchObject([
    { target_column: `'${FORMULA}`, source_column: HOSTILE, expression: `'@${HOSTILE}` },
  ]);
});
