import { readFileSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createDatabaseOf } from "../../support/postgres-sink.ts";
import { createProject } from "../../support/project.ts";
import { asking, edgeTexts, endText } from "./fixtures.ts";

const manifest = (ordersFile) => ({
  name: "shop",
  owner: "data",
  schedule: "0 * * * *",
  documentation_url: "https://wiki.example/shop",
  defaults: {
    source: { type: "file" },
    sink: {
      type: "duckdb",
      path: "wh.duckdb",
      strategy: { mode: "incremental_merge", unique_key: "id" },
    },
  },
  tables: [
    { source: { path: ordersFile }, sink: { table: "raw.orders" } },
    {
      source: { path: "people.csv" },
      sink: { table: "raw.people" },
      columns: {
        email: { sensitive: true, term: "Contact" },
        phone: { sensitive: true, mask: "redact" },
      },
    },
  ],
});

function shop(store) {
  const project = asking(
    createProject({
      "a.csv": "id,total\n1,9.5\n",
      "b.csv": "id,total\n2,3.5\n",
      "people.csv": "id,Email,phone\n1,ann@mail.example,555\n",
      "shop.yaml": manifest("a.csv"),
    }),
  );
  if (store === "PostgreSQL")
    project.write("rowprint.yaml", { state: { url: createDatabaseOf(project) } });
  const short = (text) => text.replaceAll(`${project.root}/`, "");
  const edges = async (...args) =>
    edgeTexts(await project.ask("lineage", ...args, "--columns")).map(short);
  return { ...project, short, edges, run: (...flags) => project.ask("run", "shop.yaml", ...flags) };
}

const loadedFrom = (file) => [
  `${file} > wh.raw.orders`,
  `${file}.id > wh.raw.orders.id direct_copy`,
  `${file}.total > wh.raw.orders.total direct_copy`,
];

describe.each(["SQLite", "PostgreSQL"])("with the store in %s", (store) => {
  test("L4 L5 a partial run, one that moves no rows and one that fails keep every edge, once", async () => {
    const { run, edges, ask, cli, path } = shop(store);
    await run();
    const people = await edges("raw.people");
    expect(people).toHaveLength(4);

    const { loads } = await run("--select", "raw.orders");
    expect(loads).toMatchObject([{ loaded_rows: 0 }]);
    rmSync(path("a.csv"));
    expect(await cli(["run", "shop.yaml", "--select", "raw.orders"])).toMatchObject({ code: 1 });

    expect(await edges("raw.orders")).toEqual(loadedFrom("a.csv"));
    expect(await edges("raw.people")).toEqual(people);
    expect((await ask("datasets", "raw.orders")).versions.at(-1).version).toBe(loads[0].load_id);
    expect(await ask("jobs", "shop.raw.orders")).toMatchObject({
      type: "ingestion.load",
      owner: "data",
      schedule: "0 * * * *",
      documentation_url: "https://wiki.example/shop",
      runs: [
        { state: "completed" },
        { state: "completed" },
        { state: "failed", error: expect.stringContaining("a.csv") },
      ],
    });
  });

  test("L3 a changed source and a retired pipeline leave the graph, and stay in its past", async () => {
    const { run, edges, ask, cli, write } = shop(store);
    await run();
    const [
      {
        runs: [{ ended_at: before }],
      },
    ] = await ask("jobs");
    write("shop.yaml", manifest("b.csv"));
    await run("--select", "raw.orders");
    expect(await edges("raw.orders")).toEqual(loadedFrom("b.csv"));
    expect((await cli(["impact", "a.csv"])).stderr).toContain("No dataset matches a.csv");

    expect(await cli(["retire", "shop"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("3 jobs"),
    });
    expect((await ask("retire", "shop.raw.people", "--yes")).retired).toHaveLength(1);
    expect((await ask("retire", "shop", "--yes")).retired.map(endText)).toEqual([
      "shop",
      "shop.raw.orders",
    ]);
    expect(await ask("datasets", "--rebuild")).toEqual([]);
    expect(await edges("raw.orders", "--as-of", before)).toEqual(loadedFrom("a.csv"));
  });
});

test("a manifest's keys, terms and sensitive columns reach the graph, and a clear keeps it", async () => {
  const { run, ask, short } = shop("SQLite");
  await run();
  await ask("clear", "shop.yaml", "--yes");
  expect((await ask("datasets", "raw.people")).columns.slice(0, 3)).toMatchObject([
    { name: "id", type: "bigint", key: true, sensitive: false },
    { name: "email", sensitive: true, terms: ["Contact"] },
    { name: "phone", sensitive: false },
  ]);
  const exposures = (await ask("sensitive")).map(({ origin, reaches }) => [
    short(endText(origin)),
    ...reaches.map((end) => `${endText(end)} ${end.status}`),
  ]);
  expect(exposures).toEqual([
    ["people.csv.Email", "wh.raw.people.email exposed"],
    ["people.csv.phone", "wh.raw.people.phone masked"],
  ]);
  expect((await ask("docs", "--check")).problems).toEqual([]);
});

test("the manual's declarations, on a load and a model, lead from a file to a report", async () => {
  const manual = readFileSync(new URL("../../../docs/lineage.md", import.meta.url), "utf8");
  const { ask, cli } = asking(
    createProject({
      "rowprint.yaml": /```yaml\n([^`]+)```/.exec(manual)[1],
      "orders.csv": "month,total,status\n1,9.5,paid\n",
      "shop.yaml": {
        owner: "data",
        source: { type: "file", path: "orders.csv" },
        sink: { type: "duckdb", path: "wh.duckdb", table: "raw.orders" },
        models: [
          {
            name: "mart.revenue",
            sql: "select month, sum(total) as revenue from raw.orders where status = 'paid' group by month",
          },
        ],
      },
    }),
  );
  expect(await cli(["run", "shop.yaml"])).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining("warning"),
  });
  const [, command, shown] = /```console\n\$ rowprint (.+)\n([^`]+)```/.exec(manual);
  expect((await cli(command.split(" "))).stdout).toBe(shown);
  expect((await ask("glossary")).flows).toMatchObject([{ from: "Order value", to: "Revenue" }]);
  expect((await ask("docs", "--check")).problems).toEqual([]);
});
