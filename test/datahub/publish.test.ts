import { existsSync, readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { addressOf } from "../../src/lineage/datahub/platforms.ts";
import { succeed } from "../catalogs/support.ts";
import { createDatabase } from "../support/postgres.ts";
import { CATALOG, MANIFEST, SETTINGS } from "./catalog.ts";
import {
  aspects,
  dltProject,
  pipelineFiles,
  readProposals,
  recorder,
  softDeleted,
  urn,
} from "./support.ts";

const ORDERS = urn("duckdb", "warehouse.raw.orders");
const REVENUE = urn("duckdb", "warehouse.mart.revenue");
const JOB = "urn:li:dataJob:(urn:li:dataFlow:(rowprint,shop,PROD),mart.revenue)";
const TERM = "urn:li:glossaryTerm:Order value";

async function loaded(handle?) {
  const project = dltProject(CATALOG);
  const { loads } = await succeed(project, "run", "shop.yaml");
  const server = await recorder(handle);
  async function publish(...flags) {
    await succeed(project, "publish", "datahub", "--server", server.url, ...flags);
    return server.take();
  }
  return { project, server, publish, loads };
}

const operations = (proposals, name, part) =>
  aspects(proposals, name, part).flatMap(({ patch }) =>
    patch.map(({ op, path }) => `${op} ${path}`),
  );

test("a file has the flows, jobs, schemas, column lineage, runs, owners, tags and terms", async () => {
  const { project, loads } = await loaded();
  const report = await succeed(project, "publish", "datahub", "--file", "out/graph.json");
  expect(report).toMatchObject({ flows: 2, jobs: 3, datasets: 4, terms: 1, runs: 3, refused: [] });
  const all = readProposals(project.path("out/graph.json"));
  expect(all).toHaveLength(report.proposals);
  expect(all.filter(({ name }) => name.startsWith("editable"))).toEqual([]);

  const [{ inputDatasets, outputDatasets, fineGrainedLineages }] = aspects(
    all,
    "dataJobInputOutput",
    JOB,
  );
  expect([inputDatasets, outputDatasets]).toEqual([[ORDERS], [REVENUE]]);
  expect(fineGrainedLineages).toMatchObject(
    [
      ["buyer", "buyer", "direct_copy"],
      ["amount", "total", "aggregation: SUM(amount)"],
    ].map(([from, to, transformOperation]) => ({
      upstreams: [`urn:li:schemaField:(${ORDERS},${from})`],
      downstreams: [`urn:li:schemaField:(${REVENUE},${to})`],
      transformOperation,
    })),
  );
  expect(aspects(all, "dataTransformLogic", JOB)[0].transforms[0].queryStatement.value).toContain(
    "sum(amount)",
  );
  expect(aspects(all, "schemaMetadata", ORDERS)[0].fields[2]).toMatchObject({
    fieldPath: "amount",
    description: "Gross",
    nativeDataType: "bigint",
    type: { type: { "com.linkedin.schema.NumberType": {} } },
    glossaryTerms: { terms: [{ urn: TERM }] },
  });
  expect(operations(all, "globalTags", `${REVENUE},buyer`)).toEqual([
    "add /tags//urn:li:tag:sensitive",
  ]);
  expect(operations(all, "ownership", REVENUE)).toEqual([
    "add /owners/urn:li:corpuser:ada/TECHNICAL_OWNER//",
  ]);
  expect(aspects(all, "glossaryTermInfo", TERM)).toMatchObject([{ definition: "What was paid" }]);
  expect(aspects(all, "subTypes", urn("dashboard", "Board %28Q1%2C Q2%29"))).toEqual([
    { typeNames: ["Dashboard"] },
  ]);

  const run = all.find(({ value }) => value.name === loads[0].load_id).urn;
  expect(aspects(all, "dataProcessInstanceProperties", run)[0].customProperties).toEqual({
    rows: "2",
  });
  expect(aspects(all, "dataProcessInstanceOutput", run)).toEqual([{ outputs: [ORDERS] }]);
  expect(aspects(all, "dataProcessInstanceRunEvent", run)).toMatchObject([
    { status: "STARTED" },
    { status: "COMPLETE", result: { type: "SUCCESS" } },
  ]);
  expect(
    await succeed(
      project,
      "publish",
      "datahub",
      "--file",
      "out/graph.json",
      "--since",
      "2999-01-01",
    ),
  ).toMatchObject({ runs: 0 });
  expect(readdirSync(project.path("out"))).toEqual(["graph.json"]);
});

test.each([
  ["postgres://db:5432", "shop.public.Orders", {}, urn("postgres", "shop.public.Orders")],
  ["mysql://db:3306", "shop.orders", {}, urn("mysql", "shop.orders")],
  ["mongodb://db:27017", "shop.orders", {}, urn("mongodb", "shop.orders")],
  ["snowflake://org-acct", "DB.RAW.ORDERS", {}, urn("snowflake", "db.raw.orders")],
  ["oracle://db:1521", "XE.HR.STAFF", {}, urn("oracle", "hr.staff")],
  ["iceberg://host:8181/w", "raw.orders", {}, urn("iceberg", "raw.orders")],
  ["s3://lake", "raw/orders", {}, urn("s3", "lake/raw/orders")],
  ["gs://lake", "in/orders/**/*.csv.gz", {}, urn("gcs", "lake/in/orders")],
  ["file", "/data/a (1).csv", {}, urn("file", "data/a %281%29.csv")],
  [
    "postgres://db:5432",
    "shop.public.Orders",
    {
      env: "DEV",
      systems: {
        postgres: { platform_instance: "all", convert_urns_to_lowercase: true },
        "postgres://db:5432": { platform_instance: "One" },
      },
    },
    urn("postgres", "One.shop.public.orders", "DEV"),
  ],
])("%s %s has its connector's URN", (namespace, name, settings, expected) => {
  expect(addressOf({ namespace, name }, settings).urn).toBe(expected);
});

test("warns of tables that DataHub will not match, or will take for one", async () => {
  const project = dltProject({
    "a.sql": "create table b as select id from a",
    "c.sql": "create table c as select 1 as n",
  });
  await succeed(project, "import", "sql", "a.sql");
  for (const host of ["one", "two"]) {
    project.write(`${host}.sql`, "create table db.s.t as select 1 as n");
    await succeed(project, "import", "sql", `${host}.sql`, "--namespace", `postgres://${host}`);
  }
  const { stderr } = await project.cli(["publish", "datahub", "--file", "graph.json"]);
  expect(stderr).toContain("The system of sql/a, sql/b is not known");
  expect(stderr).toContain(`are one dataset to DataHub, ${urn("postgres", "db.s.t")}`);
});

describe("what people edited", () => {
  test("owners and tags are added once, and only those that were added are removed", async () => {
    const { project, publish } = await loaded();
    const shared = ["ownership", "globalTags", "glossaryTerms", "datasetProperties"];
    const kinds = (all) =>
      new Set(all.filter(({ name }) => shared.includes(name)).map((it) => it.changeType));
    expect(kinds(await publish())).toEqual(new Set(["PATCH"]));
    const again = await publish();
    expect([kinds(again).size, aspects(again, "dataJobInfo").length]).toEqual([0, 3]);
    expect(kinds(await publish("--resend"))).toEqual(new Set(["PATCH"]));

    project.write("shop.yaml", { ...MANIFEST, owner: "grace", columns: {} });
    await succeed(project, "run", "shop.yaml");
    const changed = await publish();
    expect(operations(changed, "ownership", ORDERS)).toEqual([
      "add /owners/urn:li:corpuser:grace/TECHNICAL_OWNER//",
      "remove /owners/urn:li:corpGroup:sales~1ops/TECHNICAL_OWNER//",
    ]);
    expect(operations(changed, "glossaryTerms", ORDERS)).toEqual([`remove /terms/${TERM}/`]);
  });

  test("a drawn edge, an edited term and a connector's schema stay; ours are brought up to date", async () => {
    const { project, server, publish } = await loaded();
    for (const { urn: entity, name, value } of await publish())
      server.stored.set(`${entity} ${name}`, value);
    const drawn = { inputDatasetEdges: [{ destinationUrn: urn("hive", "drawn") }] };
    server.stored.set(`${JOB} dataJobInputOutput`, { inputDatasets: ["stale"], ...drawn });
    server.stored.set(`${ORDERS} schemaMetadata`, { hash: "", fields: [] });
    Object.assign(server.stored.get(`${TERM} glossaryTermInfo`), {
      parentNode: "urn:li:glossaryNode:n",
    });
    project.write("rowprint.yaml", {
      ...SETTINGS,
      glossary: { "Order value": { description: "New" } },
    });
    const second = await publish();
    expect(aspects(second, "dataJobInputOutput", JOB)).toMatchObject([
      { inputDatasets: [ORDERS], ...drawn },
    ]);
    expect([ORDERS, REVENUE].map((it) => aspects(second, "schemaMetadata", it).length)).toEqual([
      0, 1,
    ]);
    expect(second.filter(({ name }) => name === "glossaryTermInfo")).toMatchObject([
      { changeType: "UPSERT", value: { definition: "New", parentNode: "urn:li:glossaryNode:n" } },
    ]);
    server.stored.get(`${TERM} glossaryTermInfo`).definition = "In a person's words";
    expect(aspects(await publish(), "glossaryTermInfo")).toEqual([]);
  });
});

test("a retired job and a removed dashboard are soft-deleted once, no table is, and a run brings the job back", async () => {
  const { project, publish } = await loaded();
  await publish();
  await succeed(project, "retire", "shop.mart.revenue", "--yes");
  project.write("rowprint.yaml", {});
  expect(softDeleted(await publish()).toSorted()).toEqual([
    "urn:li:dataFlow:(rowprint,declared,PROD)",
    "urn:li:dataJob:(urn:li:dataFlow:(rowprint,declared,PROD),dashboard.Board %28Q1%2C Q2%29)",
    JOB,
    urn("dashboard", "Board %28Q1%2C Q2%29"),
  ]);
  expect(softDeleted(await publish())).toEqual([]);
  await succeed(project, "run", "shop.yaml");
  expect(aspects(await publish(), "status", JOB)).toEqual([{ removed: false }]);
});

test("another environment soft-deletes nothing of the first", async () => {
  const { publish } = await loaded();
  await publish();
  expect(softDeleted(await publish("--env", "dev"))).toEqual([]);
});

test("L1: other tools' jobs keep their namespaces apart, a flow's own edges get a job, and SQL has no secret", async () => {
  const event = (namespace, name, jobType, integration, more = {}) => ({
    eventTime: "2020-01-01T00:00:00Z",
    job: { namespace, name, facets: { jobType: { jobType, integration }, ...more } },
    inputs: [{ namespace: "kafka://k", name: `in_${namespace}` }],
    outputs: [{ namespace: "kafka://k", name: `out_${namespace}` }],
  });
  const sql = {
    query: "copy t from 's3://b' SECRET_ACCESS_KEY 'Canary9'; create user u password 'Canary9'",
  };
  const project = dltProject({
    "events.json": [
      event("eu", "etl.load", "TASK", "AIRFLOW", { sql }),
      event("us", "etl.load", "TASK", "AIRFLOW"),
      event("cluster", "app", "APPLICATION", "SPARK"),
    ],
    "a.sql":
      "create table b as select f(password => 'Canary8') as x from a; create table c as select secret 'Canary7' as x from a",
  });
  await succeed(project, "import", "events", "events.json");
  await succeed(project, "import", "sql", "a.sql");
  await succeed(project, "publish", "datahub", "--file", "graph.json");
  const inputs = aspects(readProposals(project.path("graph.json")), "dataJobInputOutput").flatMap(
    (it) => it.inputDatasets,
  );
  expect(inputs).toEqual(
    expect.arrayContaining(["eu", "us", "cluster"].map((it) => urn("kafka", `in_${it}`))),
  );
  expect(readFileSync(project.path("graph.json"), "utf8")).not.toContain("Canary");
});

test("a recipe's upstream does not rename a table that a load fills, nor give a guessed schema", async () => {
  const { project } = await loaded();
  const upstreams = {
    t: [urn("duckdb", "warehouse.raw.orders", "DEV")],
    u: [urn("mongodb", "app.u")],
  };
  const config = {
    pipelines_dir: "pipes",
    env: "DEV",
    source_table_dataset_urns: { a: upstreams },
  };
  for (const [path, content] of Object.entries(pipelineFiles("a", { tables: ["t", "u"] })))
    project.write(path, content);
  project.write("r.yml", { source: { type: "dlt", config } });
  await succeed(project, "import", "dlt", "-c", "r.yml");
  const { stderr } = await project.cli(["publish", "datahub", "--file", "graph.json"]);
  expect(stderr).toContain("A recipe has another URN for");
  expect(stderr).toContain("The database or bucket of");
  const all = readProposals(project.path("graph.json"));
  expect(aspects(all, "dataJobInputOutput", "(dlt,a,DEV),t)")).toMatchObject([
    { inputDatasets: [ORDERS], outputDatasets: [urn("bigquery", "a_data.t", "DEV")] },
  ]);
  expect(aspects(all, "schemaMetadata", "mongodb")).toEqual([]);
  expect((await project.cli(["import", "dlt", "pipes"])).stderr).toContain(
    "a.t, a.u: no longer read or fill",
  );
});

describe("the server", () => {
  test("is asked again after 429 and 503, and gets batches of at most 200", async () => {
    const failures = [{ status: 429, headers: { "retry-after": "1" } }, { status: 503 }];
    const { project, server, publish } = await loaded(({ method }) =>
      method === "POST" ? failures.shift() : undefined,
    );
    project.write(
      "many.sql",
      Array.from({ length: 60 }, (_, at) => `create table t${at} as select 1 as n;`).join("\n"),
    );
    await succeed(project, "import", "sql", "many.sql");
    expect(aspects(await publish(), "dataJobInfo")).toHaveLength(63);
    const sizes = server.requests.flatMap(({ body }) =>
      body ? JSON.parse(body).proposals.length : [],
    );
    expect([failures, Math.max(...sizes)]).toEqual([[], 200]);
  });

  test("that refuses one proposal gets the rest, and that one again next time", async () => {
    let refuses = true;
    const { project, server, publish } = await loaded(({ body }) =>
      refuses && body.includes("corpuser:ada")
        ? { status: 422, body: { message: "no such user" } }
        : undefined,
    );
    const { code, json } = await project.json(["publish", "datahub", "--server", server.url]);
    expect([code, json.refused.length, json.refused[0]]).toEqual([
      1,
      2,
      expect.stringMatching(/ownership of .*no such user/),
    ]);
    expect(server.take()).toHaveLength(json.proposals);
    refuses = false;
    expect(aspects(await publish(), "ownership")).toHaveLength(2);
  });

  test.each([
    [
      "refuses the token",
      ({ headers }) => ({ status: 401, body: headers.authorization }),
      "Give a token",
    ],
    ["is the web app", () => ({ body: "<html>" }), "its /config is not that of GMS"],
    ["redirects", () => ({ status: 302, headers: { location: "/login" } }), "a redirect to"],
  ])("L1: that %s fails the command, which shows no token", async (_, handle, message) => {
    const { project, server } = await loaded(handle);
    const result = await project.cli(["publish", "datahub"], {
      DATAHUB_GMS_URL: server.url,
      DATAHUB_GMS_TOKEN: "Canary9",
    });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(result.stderr + result.stdout).not.toContain("Canary9");
    expect(server.requests).toMatchObject([{ headers: { authorization: "Bearer Canary9" } }]);
  });

  test("of the command line does not get the token of the project's", async () => {
    const { project, server, publish } = await loaded();
    project.write("rowprint.yaml", { datahub: { server: "http://127.0.0.1:1", token: "Canary9" } });
    await publish();
    expect(JSON.stringify(server.requests)).not.toContain("Canary9");
  });
});

test.each([
  [[], "No DataHub server is set"],
  [["--server", "localhost:8080"], "--server is not an HTTP URL"],
  [["--file", "a.json", "--env", "prdo"], "--env must be one of CERT"],
  [["--file", "a.json", "--server", "http://127.0.0.1:1"], "cannot be used with"],
  [["--file", "a.json"], "There is no lineage"],
])("publish datahub %j is wrong usage, and writes nothing", async (flags, message) => {
  const project = dltProject();
  expect(await project.cli(["publish", "datahub", ...flags])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
  expect(readdirSync(project.root)).toEqual([]);
});

describe.each(["SQLite", "PostgreSQL"])("after each load, with a store in %s", (kind) => {
  test("what changed is published, and what DataHub missed follows later", async () => {
    await using database = await createDatabase();
    let isDown = false;
    const server = await recorder(() => (isDown ? { status: 503 } : undefined));
    const datahub = { server: server.url, token: "Canary9", after_load: true };
    const state = kind === "SQLite" ? {} : { url: database.url };
    const project = dltProject({ ...CATALOG, "rowprint.yaml": { ...SETTINGS, state, datahub } });
    const runNames = (all) => aspects(all, "dataProcessInstanceProperties").map(({ name }) => name);
    await succeed(project, "run", "shop.yaml");
    // A busy machine may leave some of the first, whole publication for later.
    await succeed(project, "publish", "datahub");
    expect((await project.cli(["events", "--flush"])).stdout).toContain("Sent 0 events");
    expect(aspects(server.take(), "dataJobInputOutput", JOB)).not.toEqual([]);

    isDown = true;
    project.write("orders.csv", "id,buyer,amount,status,note\n1,a,1,paid,b\n");
    const missed = await project.json(["run", "shop.yaml"]);
    expect(missed).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("not yet published to DataHub"),
    });
    isDown = false;
    const { run_id, loads } = await succeed(project, "run", "shop.yaml");
    const caughtUp = server.take();
    expect(runNames(caughtUp).toSorted()).toEqual(
      [
        missed.json.run_id,
        run_id,
        ...[...missed.json.loads, ...loads].map(({ load_id }) => load_id),
      ]
        .map(String)
        .toSorted(),
    );
    expect(aspects(caughtUp, "schemaMetadata", ORDERS)[0].fields).toHaveLength(5);
    expect(aspects(caughtUp, "dataJobInfo")).toEqual([]);
    expect((await project.cli(["events", "--flush"])).stdout).toContain("Sent 0 events; 0 waiting");
    const store = project.path(".rowprint/store.db");
    expect(missed.stderr + (existsSync(store) ? readFileSync(store, "latin1") : "")).not.toContain(
      "Canary9",
    );
  });
});
