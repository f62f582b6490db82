import { afterAll, beforeAll, expect, test } from "vitest";
import { marquezProblem, startMarquez } from "../../scripts/servers/marquez.mjs";
import { createProject } from "../support/project.ts";
import { asking } from "./graph/fixtures.ts";

/** Marquez draws these as reading or writing their table. Our graph runs no lineage through them. */
const UPKEEP = /^(quality\.check|ingestion\.(clear|replay|maintain))$/;

const problem = marquezProblem();
let marquez;

beforeAll(async () => {
  if (!problem) marquez = await startMarquez();
}, 150_000);
afterAll(() => marquez?.stop());

const idOf = (kind, { namespace, name }) => `${kind}:${namespace}:${name}`;
const fieldOf = ({ namespace, name, column }) => `datasetField:${namespace}:${name}:${column}`;
const sorted = (texts) => Array.from(new Set(texts), String).toSorted();

async function ourGraph({ ask }) {
  const [jobs, datasets] = [await ask("jobs"), await ask("datasets")];
  const [jobEdges, columnEdges] = [[], []];
  for (const job of jobs) {
    const { inputs, outputs } = await ask("jobs", `${job.namespace}/${job.name}`);
    for (const input of inputs) jobEdges.push(`${idOf("dataset", input)} > ${idOf("job", job)}`);
    for (const output of outputs) {
      jobEdges.push(`${idOf("job", job)} > ${idOf("dataset", output)}`);
      const name = `${output.namespace}/${output.name}`;
      const { edges } = await ask(
        "lineage",
        name,
        "--columns",
        "--direction",
        "up",
        "--depth",
        "1",
      );
      // Marquez has no place for a column that only decides rows.
      for (const { from, to } of edges)
        if (to.column !== null) columnEdges.push(`${fieldOf(from)} > ${fieldOf(to)}`);
    }
  }
  return { jobs, datasets, jobEdges: sorted(jobEdges), columnEdges: sorted(columnEdges) };
}

async function nodesAround(path, ids) {
  const nodes = [];
  for (const nodeId of ids) nodes.push(...(await marquez.get(path, { nodeId, depth: 20 })).graph);
  return nodes;
}

/** Everything that Marquez has connected with these jobs and datasets. */
async function theirGraph({ jobs, datasets }) {
  const upkeep = jobs.filter(({ type }) => UPKEEP.test(type)).map((job) => idOf("job", job));
  const datasetIds = datasets.map((dataset) => idOf("dataset", dataset));
  const nodes = await nodesAround("lineage", [
    ...jobs.map((job) => idOf("job", job)),
    ...datasetIds,
  ]);
  const jobEdges = nodes
    .filter(({ id, type }) => type === "JOB" && !upkeep.includes(id))
    .flatMap(({ inEdges, outEdges }) => [...inEdges, ...outEdges])
    .map(({ origin, destination }) => `${origin} > ${destination}`);
  // In a column graph, an edge's origin is the node itself.
  const columnEdges = (await nodesAround("column-lineage", datasetIds)).flatMap(({ id, inEdges }) =>
    inEdges.map(({ destination }) => `${destination} > ${id}`),
  );
  return { jobEdges: sorted(jobEdges), columnEdges: sorted(columnEdges) };
}

async function withoutSchema(datasets) {
  const lacking = [];
  for (const { namespace, name } of datasets) {
    const path = ["namespaces", namespace, "datasets", name].map((part) =>
      encodeURIComponent(part),
    );
    if ((await marquez.get(path.join("/"))).fields.length === 0) lacking.push(name);
  }
  return lacking;
}

/** Marquez never drops a column's edge, so it also has the `earlier` ones. */
async function expectSameGraph(project, env, earlier = []) {
  // A run waits only a few seconds for its backend.
  const { code, stderr } = await project.cli(["events", "--flush"], env);
  expect([code, stderr]).toEqual([0, expect.not.stringContaining("warning")]);
  const ours = await ourGraph(project);
  const { jobEdges, columnEdges } = ours;
  expect(columnEdges.length).toBeGreaterThan(0);
  expect(await withoutSchema(ours.datasets)).toEqual([]);
  expect(await theirGraph(ours)).toEqual({
    jobEdges,
    columnEdges: sorted([...earlier, ...columnEdges]),
  });
  return ours;
}

test("after the demo, Marquez's graph equals ours", { timeout: 180_000 }, async ({ skip }) => {
  skip(problem !== undefined, problem);
  const env = { OPENLINEAGE_URL: marquez.url };
  const project = asking(createProject());
  expect(await project.cli(["demo", "."], env)).toMatchObject({ code: 0 });

  const { jobs } = await expectSameGraph(project, env);
  const theirs = (await marquez.get("jobs", { limit: 1000 })).jobs;
  const states = (list, stateOf) =>
    sorted(list.map((job) => `${idOf("job", job)} ${stateOf(job)}`));
  expect(states(theirs, ({ latestRun }) => latestRun.state.toLowerCase())).toEqual(
    states(jobs, ({ runs }) => runs[0]?.state ?? "completed"),
  );
});

test(
  "so it does with models and declarations, as they change",
  { timeout: 180_000 },
  async ({ skip }) => {
    skip(problem !== undefined, problem);
    const env = { OPENLINEAGE_URL: marquez.url };
    const manifest = (path, column) => ({
      name: "changing",
      source: { type: "file", path },
      sink: { type: "duckdb", path: "wh.duckdb", table: "raw.orders" },
      models: [
        {
          name: "mart.sales",
          sql: `select id, sum(${column}) as total from raw.orders group by id`,
        },
      ],
    });
    const declared = (reads) => ({
      consumers: [{ name: "Sales by day", reads }],
      mappings: [{ from: ["mart.sales.total", "fx.rates.rate"], to: "crm.accounts.value" }],
    });
    const orders = "id,net,gross\n1,8,9.5\n";
    const project = asking(createProject({ "a.csv": orders, "b.csv": orders }));
    let columnEdges = [];
    for (const [path, column, reads] of [
      ["a.csv", "net", "mart.sales.id"],
      ["b.csv", "gross", "mart.sales.total"],
    ]) {
      project.write("changing.yaml", manifest(path, column));
      project.write("rowprint.yaml", declared(reads));
      expect(await project.cli(["run", "changing.yaml"], env)).toMatchObject({ code: 0 });
      ({ columnEdges } = await expectSameGraph(project, env, columnEdges));
      expect(columnEdges).toHaveLength(8);
    }
  },
);

test("a folder with a space in its name leaves Marquez's lists working", async ({ skip }) => {
  skip(problem !== undefined, problem);
  const env = { OPENLINEAGE_URL: marquez.url };
  const { cli } = createProject({ "a.csv": "id\n1\n" });
  expect(await cli(["copy", "a.csv", "my données/wh.duckdb"], env)).toMatchObject({ code: 0 });
  expect(await cli(["events", "--flush"], env)).toMatchObject({ code: 0 });
  expect((await marquez.get("namespaces")).namespaces).toContainEqual(
    expect.objectContaining({ name: expect.stringMatching(/my_donn_es\/wh.duckdb$/) }),
  );
});
