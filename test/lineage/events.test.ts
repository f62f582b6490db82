import { describe, expect, test } from "vitest";
import { idAsUuid } from "../../src/model/ids.ts";
import {
  committed,
  emptyProject,
  ended,
  INPUT,
  JOB,
  LINEAGE,
  newLoad,
  ONE_RUN,
  openJournal,
  PIPELINE,
} from "../store/fixtures.ts";
import { openLineageFaults, outline, skipWithoutSpec } from "../support/openlineage.ts";

const TASK_RUN = "0190c0de-0000-7000-8000-000000000001";
const DAG_RUN = "0190c0de-0000-7000-8000-000000000002";
const reference = (namespace, name, runId) => ({ run: { runId }, job: { namespace, name } });
const TASK = reference("airflow", "daily.load", TASK_RUN);
const DAG = reference("airflow", "daily", DAG_RUN);

const DESCRIBED = {
  pipeline: {
    ...PIPELINE,
    owner: "data-platform",
    schedule: "0 * * * *",
    documentationUrl: "https://wiki.example/shop",
  },
  job: { ...JOB, description: "Orders", owner: "sales", layer: "raw", sql: { query: "select 1" } },
};
const CLEAR = {
  job: { ...JOB, kind: "clear", inputs: [] },
  lineage: {
    change: "TRUNCATE",
  },
};

async function eventsOf(options = {}, env = {}) {
  const { runOnce, events, warnings } = await openJournal(emptyProject(env));
  const load = await runOnce(options);
  return { load, warnings, events: await events() };
}

describe("against the specification", () => {
  test.for([
    ["a plain load", {}],
    ["a described load", DESCRIBED],
    ["a clear", CLEAR],
    ["a failure", { end: (load) => ended(load, "failed", "no") }],
    ["a cancellation", { end: (load) => ended(load, "cancelled") }],
  ])("%s is valid", async ([, options], context) => {
    skipWithoutSpec(context);
    const env = { OPENLINEAGE_PARENT_ID: `airflow/daily.load/${TASK_RUN}` };
    const { events } = await eventsOf(options, env);
    expect(events).toHaveLength(4);
    expect(openLineageFaults(events)).toEqual([]);
  });

  test("the validator finds a wrong id, a wrong facet and a misplaced one", async (context) => {
    skipWithoutSpec(context);
    const { events, load } = await eventsOf();
    events[0].run.runId = load.run_id;
    events[1].job.facets.parent = events[1].run.facets.parent;
    events[2].outputs[0].facets.lifecycleStateChange.lifecycleStateChange = "MAKE";
    expect(events.map((event) => openLineageFaults([event]).length > 0)).toEqual([
      true,
      true,
      true,
      false,
    ]);
  });
});

test("a load is a child of its run, and both carry their ids as UUIDs", async () => {
  const { events, load } = await eventsOf();
  const [run, child] = [idAsUuid(load.run_id), idAsUuid(load.load_id)];
  expect(outline(events)).toEqual(ONE_RUN);
  expect(events.map((event) => event.run.runId)).toEqual([run, child, child, run]);
  expect(events[0].job).toMatchObject({
    namespace: "sales",
    facets: { jobType: { jobType: "asset.materialize" } },
  });
  expect(events[0].run.facets.parent).toBeUndefined();
  expect(events[1].job.facets.jobType.jobType).toBe("ingestion.load");
  const parent = reference("sales", "shop", run);
  expect(events[1].run.facets.parent).toMatchObject({ ...parent, root: parent });
});

test("COMPLETE has schemas, column lineage, statistics and the load as version", async () => {
  const { events, load } = await eventsOf();
  const { inputs, outputs } = events[2];
  const from = (field, how) => ({ ...INPUT, field, transformations: [how] });
  expect(inputs).toMatchObject([
    {
      ...INPUT,
      facets: { schema: { fields: LINEAGE.source.columns } },
      inputFacets: { inputStatistics: { rowCount: 5 } },
    },
  ]);
  expect(outputs[0].outputFacets.outputStatistics).toMatchObject({
    rowCount: 4,
  });
  expect(outputs[0].facets).toMatchObject({
    schema: { fields: LINEAGE.columns },
    version: { datasetVersion: load.load_id },
    lifecycleStateChange: { lifecycleStateChange: "CREATE" },
    columnLineage: {
      fields: {
        id: { inputFields: [from("Id", { type: "DIRECT", subtype: "IDENTITY", masking: false })] },
        total: {
          inputFields: [
            from("Total", { subtype: "TRANSFORMATION", description: "cast", masking: true }),
          ],
        },
        __rowprint__load_id: { inputFields: [] },
      },
      dataset: [from("Id", { type: "INDIRECT", subtype: "FILTER" })],
    },
  });
});

test("owners, descriptions, the schedule, the layer and the query are facets", async () => {
  const { events } = await eventsOf(DESCRIBED);
  expect(events[0].job.facets).toMatchObject({
    ownership: { owners: [{ name: "data-platform" }] },
    documentation: { description: "https://wiki.example/shop" },
    tags: { tags: [{ key: "schedule", value: "0 * * * *" }] },
  });
  const described = {
    ownership: { owners: [{ name: "sales" }] },
    documentation: { description: "Orders" },
  };
  expect(events[2].job.facets).toMatchObject({ ...described, sql: { query: "select 1" } });
  expect(events[2].outputs[0].facets).toMatchObject({
    ...described,
    tags: { tags: [{ key: "layer", value: "raw" }] },
  });
});

test("I3 a column named __proto__ has lineage", async () => {
  const mappings = [
    { to: "__proto__", from: [{ ...INPUT, column: "__proto__" }], transformation: "direct_copy" },
  ];
  const { events } = await eventsOf({
    lineage: { derivation: { ...LINEAGE.derivation, mappings } },
  });
  expect(Object.keys(events[2].outputs[0].facets.columnLineage.fields)).toEqual(["__proto__"]);
});

test("a load that learnt no columns claims no empty schema", async () => {
  const { start, events } = await openJournal();
  const run = await start();
  const load = newLoad(run);
  await (await run.startLoad(load, JOB)).finish(committed(load));
  await run.finish("committed");
  const { inputs, outputs } = (await events())[2];
  expect(inputs[0].facets).toEqual({});
  expect(Object.keys(outputs[0].facets)).toEqual(["version"]);
});

test("a clear is a job of its own, so the load's edges stay", async () => {
  const { events } = await eventsOf(CLEAR);
  expect(events[2]).toMatchObject({
    job: { name: "shop.raw.orders.clear" },
    inputs: [],
    outputs: [{ facets: { lifecycleStateChange: { lifecycleStateChange: "TRUNCATE" } } }],
  });
});

test.for([
  ["failed", "FAIL"],
  ["cancelled", "ABORT"],
])("L5 a %s load has START and one %s, and no dataset version", async ([status, type]) => {
  const { events } = await eventsOf({ end: (load) => ended(load, status, "It stopped") });
  expect(outline(events).slice(2)).toEqual([`${type} shop.raw.orders`, `${type} shop`]);
  expect(events[2].run.runId).toBe(events[1].run.runId);
  for (const event of events.slice(1, 3)) {
    expect([event.inputs, event.outputs]).toEqual([[INPUT], [JOB.output]]);
  }
  for (const event of events.slice(2)) {
    expect(event.run.facets.errorMessage.message).toBe("It stopped");
  }
});

test("L5 a load whose source cannot be opened names the job's last good input", async () => {
  const { runOnce, events } = await openJournal();
  const end = (load) => ended(load, "failed", "No such table");
  await runOnce();
  await runOnce({ end, job: { ...JOB, inputs: [{ namespace: "file", name: "/never-read.csv" }] } });
  await runOnce({ end, job: { ...JOB, inputs: [] } });
  await runOnce(CLEAR);
  const all = await events();
  expect([all[9].inputs, all[10].inputs, all[14].inputs]).toEqual([[INPUT], [INPUT], []]);
});

describe("a parent run", () => {
  const PARENT_ID = `airflow/daily.load/${TASK_RUN}`;
  const slashed = reference("airflow://host:8080", "team/daily", TASK_RUN);

  test.for([
    ["PARENT_ID", { OPENLINEAGE_PARENT_ID: PARENT_ID }, TASK, TASK],
    [
      "PARENT_ID and ROOT_PARENT_ID",
      { OPENLINEAGE_PARENT_ID: PARENT_ID, OPENLINEAGE_ROOT_PARENT_ID: `airflow/daily/${DAG_RUN}` },
      TASK,
      DAG,
    ],
    [
      "PARENT_ID with slashes in its parts",
      { OPENLINEAGE_PARENT_ID: `airflow://host:8080/team/daily/${TASK_RUN}` },
      slashed,
      slashed,
    ],
    [
      "CONTEXT, which wins",
      {
        OPENLINEAGE_PARENT_ID: `other/job/${DAG_RUN}`,
        OPENLINEAGE_CONTEXT: JSON.stringify({ parent: { ...TASK, root: DAG } }),
      },
      TASK,
      DAG,
    ],
  ])("comes from %s", async ([, env, parent, root]) => {
    const { events, warnings } = await eventsOf({}, env);
    expect(events[0].run.facets.parent).toMatchObject({ ...parent, root });
    expect(events[1].run.facets.parent).toMatchObject({ job: { name: "shop" }, root });
    expect(warnings).toEqual([]);
  });

  test.for([
    ["OPENLINEAGE_PARENT_ID", "airflow/daily/scheduled__2030-01-01"],
    ["OPENLINEAGE_PARENT_ID", TASK_RUN],
    ["OPENLINEAGE_CONTEXT", "{"],
    ["OPENLINEAGE_CONTEXT", '{"parent": {"run": {}}}'],
  ])("is ignored with a warning if %s is %s", async ([name, value]) => {
    const { events, warnings } = await eventsOf({}, { [name]: value });
    expect(events[0].run.facets.parent).toBeUndefined();
    expect(warnings).toEqual([expect.stringContaining(`${name} is ignored`)]);
  });

  test("does not move the jobs to its namespace", async () => {
    const { events } = await eventsOf({}, { OPENLINEAGE_NAMESPACE: "airflow" });
    expect(events.map(({ job }) => job.namespace)).toEqual(Array(4).fill("sales"));
  });
});
