import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openLineageFaults, skipWithoutSpec } from "../support/openlineage.ts";
import { createProject } from "../support/project.ts";
import { dbt, DBT_FILES } from "./dbt-project.ts";
import { columnEdges, nodeNames, SHOP, succeed } from "./support.ts";

const short = (edges) => edges.map((edge) => edge.replaceAll(/warehouse\.(main\.)?/g, ""));

test("a real dbt project joins the loaded table, and follows its later runs", async () => {
  const project = createProject({ ...SHOP, ...DBT_FILES });
  const runsOf = async (job) =>
    (await succeed(project, "events")).flatMap(
      (event) => (event.job.name === job && event.eventType) || [],
    );
  await succeed(project, "run", "shop.yaml");
  await dbt(project, "build");
  await dbt(project, "docs", "generate", "--no-compile", "--target-path", "documented");
  project.write(
    "dbt/target/catalog.json",
    readFileSync(project.path("dbt/documented/catalog.json")),
  );

  const imported = await succeed(project, "import", "dbt", "dbt");
  expect(short(columnEdges(imported)).toSorted()).toEqual([
    "history.dbt_scd_id>audit.dbt_scd_id",
    "history.dbt_updated_at>audit.dbt_updated_at",
    "history.dbt_valid_from>audit.dbt_valid_from",
    "history.dbt_valid_to>audit.dbt_valid_to",
    "history.id>audit.id",
    "history.status>audit.status",
    "raw.orders.amount>sales.amount",
    "raw.orders.buyer>sales.buyer",
    "raw.orders.id>history.id",
    "raw.orders.id>sales.id",
    "raw.orders.status>history.status",
    "raw.orders.status>sales.(rows)",
    "revenue.label>board.label",
    "revenue.total>board.total",
    "sales.amount>revenue.total",
    "sales.label>revenue.(rows)",
    "sales.label>revenue.label",
    "statuses.csv.label>statuses.label",
    "statuses.csv.status>statuses.status",
    "statuses.label>sales.label",
    "statuses.status>sales.(rows)",
  ]);
  expect(imported).toMatchObject({ unresolved: [], problems: [] });
  const namespace = `duckdb://${project.path("warehouse.duckdb")}`;
  expect(imported.nodes).toEqual(
    expect.arrayContaining(
      [
        { namespace, name: "warehouse.main.sales", type: "view", owner: "sales-team" },
        {
          namespace,
          name: "warehouse.main.revenue",
          owner: "Finance",
          description: "Revenue by status",
        },
        { name: "board", type: "dashboard", owner: "cfo@example.com" },
        { name: "audit", type: "report", owner: "Audit" },
      ].map((node) => expect.objectContaining(node)),
    ),
  );
  expect((await project.cli(["datasets", "revenue"])).stdout).toContain("Before tax");
  expect((await project.cli(["sensitive"])).stdout).toContain("sales.buyer");
  expect(await succeed(project, "import", "dbt", "dbt/target/manifest.json")).toEqual({
    ...imported,
    events: 0,
  });

  // Only if dbt's source is the node that the load wrote does the way lead on to the file.
  const toBoard = () =>
    succeed(project, "lineage", "board", "--column", "total", "--direction", "up");
  const way = [
    "orders.csv.amount>raw.orders.amount",
    "revenue.total>board.total",
    "sales.amount>revenue.total",
    "raw.orders.amount>sales.amount",
  ];
  expect(short(columnEdges(await toBoard()))).toEqual(expect.arrayContaining(way));
  expect(await runsOf("model.mart.revenue")).toEqual(["START", "COMPLETE"]);

  // A partial run that fails compiles one model, and must not cost the others their edges.
  const schema = DBT_FILES["dbt/models/schema.yml"];
  project.write("dbt/models/schema.yml", { ...schema, exposures: schema.exposures.slice(0, 1) });
  project.write(
    "dbt/models/broken.sql",
    "select error('No') as a from {{ ref('sales') }} where nope",
  );
  await expect(dbt(project, "run", "--select", "broken")).rejects.toThrow("dbt");
  expect(nodeNames(await succeed(project, "import", "dbt", "dbt/target"))).not.toContain("audit");
  expect(short(columnEdges(await toBoard()))).toEqual(expect.arrayContaining(way));
  expect(await runsOf("model.mart.broken")).toEqual(["START", "FAIL"]);
  expect(await runsOf("model.mart.revenue")).toEqual(["START", "COMPLETE"]);
  expect((await project.cli(["lineage", "audit"])).code).not.toBe(0);
}, 600_000);

const metadata = {
  dbt_schema_version: "https://schemas.getdbt.com/dbt/manifest/v12.json",
  project_name: "p",
};

const model = (name, nodes) => ({
  unique_id: `model.p.${name}`,
  resource_type: "model",
  name,
  schema: "s",
  original_file_path: `models/${name}.sql`,
  depends_on: { nodes },
});
const nodes = { "model.p.a": model("a", []), "model.p.b": model("b", ["model.p.a"]) };

test("a model that is not compiled has its tables, and is marked unresolved", async () => {
  const project = createProject({ "manifest.json": { metadata, nodes } });
  const { json, stderr } = await project.json(["import", "dbt", "."]);
  expect(json.edges).toMatchObject([{ from: { name: "s.a", column: null }, to: { name: "s.b" } }]);
  expect(json.unresolved).toHaveLength(2);
  expect(stderr).toContain("models/b.sql: It is not compiled. Run `dbt compile`");
});

test("the events of imported runs and scripts fit the specification", async (context) => {
  skipWithoutSpec(context);
  const result = (name, status) => ({
    unique_id: `model.p.${name}`,
    status,
    message: "No",
    timing: [],
  });
  const project = createProject({
    "manifest.json": { metadata, nodes },
    "run_results.json": {
      metadata: { invocation_id: "1", generated_at: "2020-01-31T08:00:00.000001Z" },
      args: { which: "run" },
      results: [result("a", "success"), result("b", "error")],
    },
    "a.sql": "CREATE TABLE t (a int); CREATE VIEW v AS SELECT b.*, 1 AS n FROM s.b WHERE ok; OOPS",
  });
  await succeed(project, "import", "dbt", ".");
  await succeed(project, "import", "sql", ".");
  const events = await succeed(project, "events");
  expect(events.map(({ eventType }) => eventType)).toContain("FAIL");
  expect(openLineageFaults(events)).toEqual([]);
});

test.each([
  [{}, 2, "There is no dbt manifest at"],
  [{ "manifest.json": '{"nodes": {' }, 1, "manifest.json is not valid JSON"],
  [
    { "manifest.json": { name: "an app" } },
    1,
    "is not a dbt manifest. See metadata: it is missing",
  ],
  [
    { "manifest.json": { metadata: { dbt_schema_version: "/manifest/v4.json" } } },
    1,
    "dbt 1.3 or later",
  ],
  [
    { "manifest.json": { metadata }, "catalog.json": { nodes: 1 } },
    1,
    "catalog.json is not a dbt catalog",
  ],
])("%j is refused, and changes nothing", async (files, exit, message) => {
  const project = createProject(files);
  const { code, stderr } = await project.cli(["import", "dbt", "."]);
  expect({ code, stderr }).toEqual({ code: exit, stderr: expect.stringContaining(message) });
  expect(existsSync(project.path(".rowprint"))).toBe(false);
});
