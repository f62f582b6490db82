import { expect, test } from "vitest";
import { openLineageFaults, skipWithoutSpec } from "../../support/openlineage.ts";
import { createProject } from "../../support/project.ts";
import {
  asking,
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

const EVENTS = [
  event(
    "load",
    [],
    [table("shop.raw.orders", { ...schema("net", "email"), ...tagged("pii", "true", "email") })],
  ),
  event(
    "stage",
    ["shop.raw.orders"],
    [
      table(
        "shop.stage.orders",
        fed({ net: "shop.raw.orders.net", email: "shop.raw.orders.email" }),
      ),
    ],
  ),
  event(
    "sum",
    ["shop.stage.orders"],
    [
      table("shop.mart.sales", {
        ...schema("total", "email", "hash", "is_known"),
        ...owned("finance"),
        ...fed(
          {
            total: "shop.stage.orders.net AGGREGATION",
            email: "shop.stage.orders.email",
            hash: "shop.stage.orders.email TRANSFORMATION masking",
            is_known: "shop.stage.orders.email CONDITIONAL",
          },
          ["shop.stage.orders.email GROUP_BY"],
        ),
      }),
    ],
  ),
];

const declaring = (declarations) => projectWith(EVENTS, { "rowprint.yaml": declarations });
const BELOW_SALES = ["lineage", "mart.sales", "--direction", "down", "--columns"];

test("a consumer joins the graph, follows the file, and is recorded once", async (context) => {
  const report = {
    name: "Board",
    owner: "cfo",
    url: "https://me:Canary9@bi.example/1",
    reads: "mart.sales.total",
  };
  const { ask, cli, write } = await declaring({ consumers: [report] });
  expect((await ask("impact", "raw.orders", "--column", "net")).downstream.at(-1)).toMatchObject({
    namespace: "report",
    name: "Board",
    column: "total",
    type: "report",
    owner: "cfo",
  });
  expect((await ask("jobs", "report.Board")).runs).toEqual([]);
  expect(await ask("events")).toHaveLength(EVENTS.length + 2);
  expect((await cli(["retire", "report.Board", "--yes"])).stderr).toContain(
    "declared in rowprint.yaml",
  );

  write("rowprint.yaml", { consumers: [{ ...report, reads: "mart.sales.hash" }] });
  expect(edgeTexts(await ask(...BELOW_SALES))).toEqual([
    "shop.mart.sales > Board",
    "shop.mart.sales.hash > Board.hash direct_copy",
  ]);
  write("rowprint.yaml", {});
  expect(edgeTexts(await ask(...BELOW_SALES))).toEqual([]);

  const own = (await ask("events")).slice(EVENTS.length);
  expect(JSON.stringify(own)).not.toContain("Canary");
  // What Marquez needs to keep a column's edge.
  expect(own[1]).toMatchObject({
    eventType: "COMPLETE",
    outputs: [{ facets: { schema: { fields: [{ name: "total" }] } } }],
  });
  skipWithoutSpec(context);
  expect(openLineageFaults(own)).toEqual([]);
});

test("mappings of columns and of whole tables, which may build on each other", async () => {
  const { ask } = await declaring({
    mappings: [
      {
        from: "mart.sales.total",
        to: "crm.accounts.value",
        logic: "total * 100",
        job: "sync",
        owner: "crm",
      },
      {
        from: ["mart.sales.email", "mart.sales.hash"],
        to: "crm.accounts.key",
        transformation: "concatenation",
        job: "sync",
      },
      { to: "crm.accounts.synced_at", logic: "now", job: "sync" },
      { from: "crm.accounts", to: "s3://exports/accounts.csv", logic: "A nightly dump" },
    ],
  });
  const view = await ask(...BELOW_SALES);
  expect(edgeTexts(view)).toEqual([
    "crm.accounts > accounts.csv",
    "shop.mart.sales > crm.accounts",
    "shop.mart.sales.email > crm.accounts.key concatenation",
    "shop.mart.sales.hash > crm.accounts.key concatenation",
    "shop.mart.sales.total > crm.accounts.value calculation",
  ]);
  expect(view.edges.map(({ expression }) => expression)).toContain("total * 100");
  expect(view.generated).toMatchObject([{ to: { column: "synced_at" }, expression: "now" }]);
  const count = (await ask("events")).length;
  expect(await ask("jobs", "mapping.accounts.csv")).toMatchObject({
    description: "A nightly dump",
  });
  expect(await ask("events")).toHaveLength(count);
});

test("a name in doubt is warned of, and a repeated one does not grow the log", async () => {
  const { ask, cli } = await declaring({
    consumers: [
      { name: "Board", reads: ["orders", "mart.sales.totl", "nowhere"] },
      { name: "Board", reads: "mart.sales" },
    ],
  });
  const { code, stderr } = await cli(["datasets"]);
  expect(code).toBe(0);
  expect(stderr).toMatch(/orders could be any of .*shop.raw.orders/);
  expect(stderr).toContain("shop.mart.sales has no column totl. Did you mean total?");
  expect(stderr).toContain("nowhere is no table that the graph knows yet");
  expect(stderr).toContain("report.Board is declared twice");
  const count = (await ask("events")).length;
  await ask("datasets");
  expect(await ask("events")).toHaveLength(count);
});

test("a declaration finds the tables of SQL that was imported with no namespace", async () => {
  const reads = ["raw.people.email", "ext.plans.price", "mart.p", "mart.p.mial"];
  const { ask, cli } = asking(
    createProject({
      "a.sql": `create table raw.people (id int, email text);
        create view mart.p as select p.email as mail from raw.people p, ext.plans`,
      "rowprint.yaml": { consumers: [{ name: "Board", reads }] },
    }),
  );
  await ask("import", "sql", "a.sql");
  const view = await ask("lineage", "Board", "--columns", "--depth", "1");
  expect(edgeTexts(view).filter((edge) => edge.includes("Board."))).toEqual([
    "ext.plans.price > Board.price direct_copy",
    "mart.p.mail > Board.mail direct_copy",
    "mart.p.mial > Board.mial direct_copy",
    "raw.people.email > Board.email direct_copy",
  ]);
  expect((await cli(["datasets"])).stderr).toMatch(/^warning: .*mart\.p has no column mial.*\n$/);
});

test("a wrong declaration names its line, and a pipeline may be called declared", async () => {
  const { ask, cli, write } = await projectWith([
    event("copy", ["a"], ["b"], { namespace: "declared" }),
  ]);
  expect((await ask("jobs")).map(endText)).toEqual(["copy"]);
  write("rowprint.yaml", "consumers:\n  - name: Board\n    type: poster\n    reads: b\n");
  expect(await cli(["jobs"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/rowprint.yaml.*3[^]*dashboard/),
  });
});

test("terms flow from one to the next, past columns that have none", async () => {
  const { ask, cli } = await declaring({
    glossary: {
      "Order value": { description: "Net of tax", columns: "raw.orders.net" },
      Revenue: { owner: "cfo", columns: "mart.sales.total" },
      Target: { columns: "plan.goals.amount" },
      Unused: {},
    },
    mappings: [{ from: "mart.sales.total", to: "plan.goals.amount" }],
  });
  const { terms, flows } = await ask("glossary");
  expect(terms).toMatchObject([
    {
      name: "Order value",
      description: "Net of tax",
      columns: [{ name: "shop.raw.orders", column: "net" }],
    },
    { name: "Revenue", owner: "cfo" },
    { name: "Target" },
    { name: "Unused", columns: [] },
  ]);
  expect(flows.map(({ from, to, path }) => [from, to, ...path.map(endText)])).toEqual([
    [
      "Order value",
      "Revenue",
      "shop.raw.orders.net",
      "shop.stage.orders.net",
      "shop.mart.sales.total",
    ],
    ["Revenue", "Target", "shop.mart.sales.total", "plan.goals.amount"],
  ]);
  const { stdout } = await cli(["glossary", "target"]);
  expect(stdout).toContain("Order value → Revenue");
  expect(stdout).not.toContain("Unused");
  expect((await ask("impact", "raw.orders")).downstream.map(endText)).toEqual([
    "shop.stage.orders",
    "shop.mart.sales",
    "plan.goals",
  ]);
});

test("sensitive spreads along direct edges, until a mask", async () => {
  const { ask } = await declaring({
    consumers: [{ name: "Board", type: "dashboard", reads: "mart.sales" }],
    mappings: [
      { from: "mart.sales.email", to: "ads.users.token", masks: true },
      { from: "mart.sales", to: "old.backup" },
    ],
  });
  const [exposure, ...others] = await ask("sensitive");
  expect([endText(exposure.origin), others]).toEqual(["shop.raw.orders.email", []]);
  expect(exposure.reaches.map((end) => `${end.status} ${endText(end)}`).toSorted()).toEqual([
    "exposed Board.email",
    "exposed shop.mart.sales.email",
    "exposed shop.stage.orders.email",
    "masked ads.users.token",
    "masked shop.mart.sales.hash",
    "possible old.backup.*",
  ]);
  const { columns } = await ask("datasets", "Board");
  expect(columns.filter(({ sensitive }) => sensitive).map(endText)).toEqual(["email"]);
  expect(await ask("sensitive", "mart.sales")).toMatchObject([{ origin: { column: "email" } }]);
});
