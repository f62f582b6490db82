import { existsSync, renameSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { columnEdges, nodeNames, SHOP, succeed } from "../catalogs/support.ts";
import { openLineageFaults, skipWithoutSpec } from "../support/openlineage.ts";
import { createDatabase } from "../support/postgres.ts";
import { readWithDuckDb } from "../support/project.ts";
import { dltProject, pipelineFiles, urn } from "./support.ts";

const SAMPLES = fileURLToPath(new URL("../../../shared/data/dlt-pipelines", import.meta.url));

const jobNames = async (project) => (await succeed(project, "jobs")).map(({ name }) => name);
const runsOf = async (project, job) => (await succeed(project, "jobs", job)).runs;
const states = async (project, job) => (await runsOf(project, job)).map(({ state }) => state);

test("the sample folders give a job a table, and their loads, once", async (context) => {
  context.skip(!existsSync(SAMPLES), `dlt's sample folders are not in ${SAMPLES}`);
  skipWithoutSpec(context);
  const project = dltProject();
  const imported = await succeed(project, "import", "dlt", SAMPLES);
  expect(imported).toMatchObject({ jobs: 10, edges: [] });
  expect(nodeNames(imported)).toEqual([
    "crm_data.accounts",
    "crm_data.contacts",
    "events_data.events",
    "shop_data.orders",
    "shop_data.orders__items",
    "shop_data.orders__items__discounts",
    "shop_data.orders__tags",
  ]);
  expect(await succeed(project, "jobs", "shop.orders__items__discounts")).toMatchObject({
    properties: { parent_table: "orders__items", write_disposition: "merge", schema_name: "shop" },
    inputs: [],
  });
  expect((await succeed(project, "jobs", "shop.orders")).properties.resource_name).toBe("orders");
  const { columns, versions } = await succeed(project, "datasets", "shop_data.orders");
  expect(columns).toContainEqual(
    expect.objectContaining({ name: "id", type: "bigint", key: true }),
  );
  expect(versions.map(({ version }) => version)).toEqual([
    "1798216643.6276977",
    "1798216644.8144863",
    "1798216646.0094023",
  ]);
  const runs = await runsOf(project, "events.events");
  expect(runs).toMatchObject([
    { state: "completed", started_at: "2026-12-25T16:37:30.916167Z" },
    { state: "completed" },
    {
      state: "failed",
      ended_at: "2026-12-25T16:37:32.395456Z",
      error: expect.stringContaining("failed_jobs"),
    },
  ]);
  const events = await succeed(project, "events");
  expect(openLineageFaults(events)).toEqual([]);
  expect(JSON.stringify(events)).not.toContain("Duplicate key");
  expect(await succeed(project, "import", "dlt", SAMPLES)).toEqual({ ...imported, events: 0 });
  expect(await succeed(project, "events")).toEqual(events);
});

test("a broken pipeline is a warning and keeps its jobs; a table or a pipeline that has gone is retired", async () => {
  const project = dltProject(
    Object.assign({}, ...["a", "b", "c"].map((it) => pipelineFiles(it, { tables: ["t", "u"] }))),
  );
  await succeed(project, "import", "dlt", "pipes");
  project.write("pipes/a/schemas/a.schema.json", { tables: { t: { columns: [] } } });
  for (const [path, content] of Object.entries(pipelineFiles("b"))) project.write(path, content);
  project.write("pipes/b/load/loaded/1.5/package_completed.json", "{}");
  project.write("pipes/notes.txt", "");
  project.write("pipes/d/state.json", '{"secret": "Canary9",');
  rmSync(project.path("pipes/c"), { recursive: true });
  const { code, stderr } = await project.cli(["import", "dlt", "pipes"]);
  expect(code).toBe(0);
  expect(stderr).toContain(
    "pipes/a/schemas/a.schema.json is not as dlt writes it at tables.t.columns",
  );
  expect(stderr).toContain("pipes/d/state.json is not valid JSON");
  expect(stderr).toContain("The load 1.5 of b is left out");
  expect(stderr).toContain("b.u, c, c.t, c.u: retired");
  expect(stderr).not.toContain("Canary9");
  expect(await jobNames(project)).toEqual(["a", "a.t", "a.u", "b", "b.t"]);

  renameSync(project.path("pipes"), project.path("moved"));
  project.write("pipes/.keep", "");
  expect(await succeed(project, "import", "dlt", "pipes")).toMatchObject({ events: 0 });
  expect((await project.cli(["import", "dlt", "moved"])).stderr).toContain(
    "b: replaced, though last imported from another folder",
  );

  project.write("elsewhere/.keep", "");
  await succeed(project, "import", "dlt", "elsewhere");
  expect((await succeed(project, "retire", "dlt/a", "--yes")).retired).toHaveLength(3);
  expect(await jobNames(project)).toEqual(["b", "b.t"]);
  expect(await project.cli(["import", "dlt"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(".dlt/pipelines does not exist"),
  });
});

test("YAML schemas count, two schemas share a table, and the dataset is named as dlt stores it", async () => {
  const tables = (column) => ({
    t: { columns: { [column]: { data_type: "bool" }, hint: {} } },
    _dlt_loads: {},
  });
  const project = dltProject({
    "pipes/p/state.json": {
      dataset_name: "myData-2 Set",
      destination_type: "dlt.destinations.snowflake",
    },
    "pipes/p/schemas/one.schema.yaml": `\uFEFF${stringify({ name: "one", tables: tables("a") })}`,
    "pipes/p/schemas/two.schema.json": { name: "two", tables: tables("b") },
  });
  expect(nodeNames(await succeed(project, "import", "dlt", "pipes"))).toEqual(["my_data_2_set.t"]);
  expect((await succeed(project, "datasets", "t")).columns).toMatchObject([
    { name: "a", type: "boolean" },
    { name: "b" },
  ]);
  const env = { DESTINATION__ENABLE_DATASET_NAME_NORMALIZATION: "false" };
  expect(nodeNames((await project.json(["import", "dlt", "pipes"], env)).json)).toEqual([
    "myData-2 Set.t",
  ]);
});

test("a recipe's upstreams and destination join the tables of their system, whichever comes first", async () => {
  const config = {
    pipelines_dir: "pipes",
    destination_platform_map: { bigquery: { database: "p" } },
    source_table_dataset_urns: {
      a: {
        t: [urn("duckdb", "one.warehouse.raw.orders")],
        u: [urn("hive", "raw.orders"), urn("s3", "in/orders")],
      },
    },
  };
  const project = dltProject({
    ...SHOP,
    ...pipelineFiles("a", { tables: ["t", "u"], loads: { "1700000000.5": "loaded" } }),
    "r.yml": {
      source: { type: "dlt", config },
      sink: { type: "datahub-rest", config: { token: "${UNSET}" } },
    },
    "v.sql": "create view v as select id from a_data.t",
  });
  await succeed(project, "import", "dlt", "-c", "r.yml");
  await succeed(project, "run", "shop.yaml");
  await succeed(project, "import", "sql", "v.sql");
  expect(columnEdges(await succeed(project, "lineage", "v", "--column", "id"))).toEqual([
    "orders.csv.id>warehouse.raw.orders.id",
    "p.a_data.t.id>v.id",
    "warehouse.raw.orders.id>p.a_data.t.id",
  ]);
  const fanIn = await succeed(project, "lineage", "a_data.u", "--columns");
  expect(fanIn.edges.map(({ from }) => from)).toEqual([
    { namespace: "hive:", name: "raw.orders", column: null },
    { namespace: "s3://in", name: "orders", column: null },
  ]);
});

describe("_dlt_loads", () => {
  const LOADS = `create schema a_data;
    create table a_data._dlt_loads (load_id text, schema_name text, status bigint, inserted_at timestamptz);
    insert into a_data._dlt_loads values
      ('1600000000.5', 'a', 0, '2020-09-13 12:27:00Z'), ('1700000000.5', 'a', 0, '2023-11-15 00:00:00+01'),
      ('1700000001.5', 'neighbour', 0, '2023-11-15 00:00:00Z')`;
  const files = (destination) =>
    pipelineFiles("a", {
      destination,
      loads: { "1700000000.5": "loaded", "1700009000.5": "aborted" },
    });

  async function expectHistory(project, env = {}) {
    const imported = await project.json(["import", "dlt", "pipes"], env);
    expect(imported.stderr).not.toContain("warning");
    expect(await runsOf(project, "dlt/a")).toMatchObject([
      { state: "completed", ended_at: "2020-09-13T12:27:00.000000Z" },
      {
        state: "completed",
        started_at: "2023-11-14T22:13:20.500000Z",
        ended_at: "2023-11-14T23:00:00.000000Z",
      },
      { state: "failed" },
    ]);
    return imported.json.nodes[0];
  }

  test.each([
    ["a.duckdb", {}],
    [
      "db/w.duckdb",
      { ".dlt/secrets.toml": 'destination.duckdb.credentials = "duckdb:///db/w.duckdb"' },
    ],
    [
      "db/w.duckdb",
      { ".env": "A__DESTINATION__CREDENTIALS=db/w.duckdb\nDESTINATION__DUCKDB__CREDENTIALS=no" },
    ],
  ])("is read from %s, by %j, and names the table as a load would", async (path, settings) => {
    const project = dltProject({ ...files("duckdb"), "db/.keep": "", ...settings });
    await readWithDuckDb(LOADS, project.path(path), "READ_WRITE");
    expect(await expectHistory(project)).toMatchObject({
      namespace: `duckdb://${project.path(path)}`,
      name: expect.stringMatching(/^[aw]\.a_data\.t$/),
    });
  });

  test("is read from PostgreSQL, within a window", async () => {
    await using database = await createDatabase();
    await database.query(LOADS);
    const env = {
      DESTINATION__POSTGRES__CREDENTIALS: database.url.replace(/^\w+/, "postgresql+psycopg2"),
    };
    const project = dltProject(files("postgres"));
    await project.cli(
      ["import", "dlt", "pipes", "--since", "2021-01-01", "--until", "2023-11-14"],
      env,
    );
    expect(await states(project, "dlt/a")).toEqual(["completed"]);
    expect((await expectHistory(project, env)).namespace).toBe(
      `postgres://${new URL(database.url).host}`,
    );
  });

  test.each([
    ["snowflake", "", "only from DuckDB and PostgreSQL"],
    ["postgres", "", "no credentials were found"],
    [
      "postgres",
      'destination.postgres.credentials = "postgresql://u:Canary9@127.0.0.1:1/d"',
      "127.0.0.1:1",
    ],
    ["postgres", 'destination.postgres.credentials = "Canary9', "secrets.toml is not valid TOML"],
    ["duckdb", 'destination.duckdb.credentials = "gone.duckdb"', "there is no file gone.duckdb"],
  ])(
    "L1: on %s with %j is a warning, and the packages count",
    async (destination, secrets, message) => {
      const project = dltProject({ ...files(destination), ".dlt/secrets.toml": secrets });
      const { code, stderr } = await project.cli(["import", "dlt", "pipes"]);
      expect([code, stderr]).toEqual([0, expect.stringContaining(message)]);
      expect(await states(project, "a.t")).toEqual(["completed", "failed"]);
      expect(stderr + JSON.stringify(await succeed(project, "events"))).not.toContain("Canary9");
      expect(existsSync(project.path("gone.duckdb"))).toBe(false);
    },
  );
});
