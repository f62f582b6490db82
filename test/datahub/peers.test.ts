import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { columnEdges, succeed } from "../catalogs/support.ts";
import { createDatabase } from "../support/postgres.ts";
import { CATALOG } from "./catalog.ts";
import { startPeers } from "./peers.ts";
import { aspects, dltProject, readProposals, recorder, urn } from "./support.ts";

const PIPELINES = `
import dlt
def load(name, destination, dataset, rows, **hints):
    dlt.pipeline(name, pipelines_dir="pipes", destination=destination, dataset_name=dataset).run(rows, **hints)
order = lambda id, **more: {"id": id, "buyer": {"name": "é"}, "items": [{"sku": "a", "tags": ["x"]}], **more}
merge = dict(table_name="orders", write_disposition="merge", primary_key="id")
load("shop", "duckdb", "shop_data", [order(1)], **merge)
load("shop", "duckdb", "shop_data", [order(2, channel="web")], **merge)
load("crm", "postgres", "crm_data", [{"id": 1, "name": "Ada"}], table_name="accounts", write_disposition="replace")
load("crm", "postgres", "crm_data", [{"id": 1}], table_name="contacts")
load("Scratch", "duckdb", "scratch_data", [{"id": 1}], table_name="t")`;

const recipe = (filename, settings) => `
pipeline_name: loads
source:
  type: dlt
  config:
    pipelines_dir: \${PIPES:-~/pipes}
    pipeline_pattern: { deny: [scr] }
    include_run_history: true
    run_history_config: { start_time: "-7 days" }
    source_dataset_urns:
      shop: ["${urn("rest", "api%2Corders")}"]
    source_table_dataset_urns:
      shop: { orders__items: ["${urn("kafka", "items")}"] }
      crm: { accounts: ["${urn("mysql", "app.Accounts", "DEV")}"] }
${settings.map((line) => `    ${line}`).join("\n")}
sink: { type: file, config: { filename: ${filename} } }`;

const sorted = (proposals) =>
  proposals.toSorted((a, b) => `${a.urn} ${a.name}`.localeCompare(`${b.urn} ${b.name}`));

test("real dlt's folders give what DataHub's own source makes of them, and join the graph", async () => {
  await using database = await createDatabase();
  const { hostname, port, username, pathname } = new URL(database.url);
  const name = pathname.slice(1);
  const project = dltProject({
    ".dlt/secrets.toml": `[crm.destination.postgres.credentials]
      host = "${hostname}"\nport = ${port}\ndatabase = "${name}"\nusername = "${username}"\npassword = "Canary9"`,
  });
  await using peers = await startPeers(project.root);
  await peers.run(PIPELINES);

  const mapped = [
    "env: dev",
    "platform_instance: east",
    `destination_platform_map: { postgres: { database: ${name}, platform_instance: pg, env: qa }, duckdb: { database: shop } }`,
  ];
  for (const settings of [[], ["include_lineage: false"], mapped]) {
    for (const who of ["ours", "theirs"])
      project.write(`${who}.yml`, recipe(`${who}.json`, settings));
    await peers.ingest("theirs.yml");
    const report = await succeed(project, "ingest", "-c", "ours.yml");
    expect(report).toMatchObject({
      pipelines: ["crm", "shop"],
      filtered: ["Scratch"],
      jobs: 5,
      runs: 4,
    });
    expect(report.warnings.join()).not.toContain("_dlt_loads");
    expect(sorted(readProposals(project.path("ours.json")))).toEqual(
      sorted(readProposals(project.path("theirs.json"))),
    );
  }
  expect(await peers.faults(project.path("ours.json"))).toEqual([]);

  project.write("m.json", {
    source: { type: "postgres", url: database.url, table: "crm_data.accounts" },
    sink: { type: "duckdb", path: "w.duckdb", options: { lineage: false } },
  });
  await succeed(project, "run", "m.json");
  await succeed(project, "import", "dlt", "-c", "ours.yml");
  const lineage = await succeed(project, "lineage", "w.main.accounts", "--column", "name");
  expect(columnEdges(lineage)).toEqual(
    [
      `app.Accounts.name>${name}.crm_data.accounts.name`,
      `${name}.crm_data.accounts.name>w.main.accounts.name`,
    ].toSorted(),
  );

  await succeed(project, "publish", "datahub", "--file", "graph.json");
  const [published, ingested] = ["graph.json", "theirs.json"].map((it) =>
    readProposals(project.path(it)),
  );
  expect(published.map((it) => it.urn)).toEqual(
    expect.arrayContaining(ingested.map((it) => it.urn)),
  );
  expect(aspects(published, "dataJobInputOutput", ",accounts)").at(0)).toMatchObject(
    aspects(ingested, "dataJobInputOutput", ",accounts)")[0],
  );
  expect(aspects(published, "dataJobInputOutput", "rowprint")[0].inputDatasets).toEqual([
    urn("postgres", `pg.${name}.crm_data.accounts`, "QA"),
  ]);
  expect(readFileSync(project.path(".rowprint/store.db"), "latin1")).not.toContain("Canary9");
}, 240_000);

test("what is published loads in DataHub's classes, and goes over the wire as from its own emitter", async () => {
  const project = dltProject(CATALOG);
  await using peers = await startPeers(project.root);
  await succeed(project, "run", "shop.yaml");
  await succeed(project, "publish", "datahub", "--file", "graph.json");
  expect(await peers.faults(project.path("graph.json"))).toEqual([]);

  const [ours, theirs, replayed] = [await recorder(), await recorder(), await recorder()];
  await succeed(project, "publish", "datahub", "--server", ours.url, "--token", "tok-1");
  const sent = ours.take();
  expect(sent).toEqual(readProposals(project.path("graph.json")));
  await peers.ingest({
    source: { type: "file", config: { path: project.path("graph.json") } },
    sink: { type: "datahub-rest", config: { server: replayed.url, mode: "SYNC" } },
  });
  expect(replayed.take().map((it) => [it.urn, it.name, it.changeType])).toEqual(
    expect.arrayContaining(sent.map((it) => [it.urn, it.name, it.changeType])),
  );

  const table = urn("duckdb", "warehouse.raw.orders");
  await peers.run(
    `
    from datahub.emitter.mcp import MetadataChangeProposalWrapper
    from datahub.ingestion.graph.client import DataHubGraph, DatahubClientConfig
    from datahub.metadata.schema_classes import *
    from datahub.specific.dataset import DatasetPatchBuilder
    table = args["table"]
    patch = DatasetPatchBuilder(table).set_description("Orders, as paid: é€").add_tag(TagAssociationClass("urn:li:tag:raw"))
    patch.add_owner(OwnerClass("urn:li:corpGroup:sales/ops", "TECHNICAL_OWNER"))
    term = DatasetPatchBuilder(table).add_term(GlossaryTermAssociationClass("urn:li:glossaryTerm:Order value"))
    status = MetadataChangeProposalWrapper(entityUrn=table, aspect=StatusClass(False), changeType="CREATE", headers={"If-None-Match": "*"})
    graph = DataHubGraph(DatahubClientConfig(server=args["url"], token="tok-1", openapi_ingestion=False))
    graph.test_connection()
    graph.get_aspect(table, SchemaMetadataClass)
    graph.emit_mcps([status, *patch.build(), *term.build()])`,
    { table, url: theirs.url },
  );
  const head = ({ method, path, headers }) =>
    [
      method,
      path,
      headers.authorization,
      headers["content-type"],
      headers["x-restli-protocol-version"],
    ].join(" ");
  expect(ours.requests.map(head)).toEqual(expect.arrayContaining(theirs.requests.map(head)));
  const batches = ({ requests }) => requests.flatMap(({ body }) => (body ? JSON.parse(body) : []));
  const onWire = (server) =>
    batches(server)
      .flatMap(({ proposals }) => proposals)
      .map(({ aspect, ...rest }) => ({
        ...rest,
        systemMetadata: "runId" in rest.systemMetadata,
        aspect: {
          ...aspect,
          value: JSON.parse(aspect.value),
          isAscii: /^[ -~]*$/.test(aspect.value),
        },
      }));
  const expected = onWire(theirs).map((it) =>
    it.aspectName === "glossaryTerms"
      ? { ...it, entityType: "schemaField", entityUrn: `urn:li:schemaField:(${table},amount)` }
      : it,
  );
  expect(expected).toHaveLength(5);
  expect(onWire(ours)).toEqual(expect.arrayContaining(expected));
  expect({ ...batches(ours)[0], proposals: [] }).toEqual({ ...batches(theirs)[0], proposals: [] });
}, 240_000);
