import { existsSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { RunHistory } from "../../src/catalogs/dlt/time-window.ts";
import {
  aspects,
  dltProject,
  pipelineFiles,
  readProposals,
  recorder,
  softDeleted,
  urn,
} from "./support.ts";

const FILE = { type: "file", config: { filename: "out.json" } };
const MAP = { destination_platform_map: { bigquery: { database: "p" } } };

function withPipelines(names, options = {}) {
  const project = dltProject(
    Object.assign({}, ...names.map((name) => pipelineFiles(name, options))),
  );
  async function ingest(config = {}, rest = {}, env = {}) {
    const source = { type: "dlt", config: { pipelines_dir: "pipes", ...MAP, ...config } };
    project.write("r.yml", { pipeline_name: "r", source, sink: FILE, ...rest });
    const { code, json, stderr } = await project.json(["ingest", "-c", "r.yml"], env);
    const out = project.path("out.json");
    return { code, stderr, ...json, sent: existsSync(out) ? readProposals(out) : [] };
  }
  return { ...project, ingest };
}

test("the defaults are ~/.dlt/pipelines, PROD, lineage and no run history, and no store is made", async () => {
  const project = withPipelines(["shop"], { loads: { [Date.now() / 1000]: "loaded" } });
  project.write(".dlt/.keep", "");
  renameSync(project.path("pipes"), project.path(".dlt/pipelines"));
  const { code, sent } = await project.ingest({}, { source: { type: "dlt" } });
  expect(code).toBe(0);
  expect(aspects(sent, "dataJobInputOutput", "(dlt,shop,PROD),t)")).toEqual([
    {
      inputDatasets: [],
      outputDatasets: [urn("bigquery", "shop_data.t")],
      fineGrainedLineages: [],
    },
  ]);
  expect(aspects(sent, "dataProcessInstanceProperties")).toEqual([]);
  expect(existsSync(project.path(".rowprint"))).toBe(false);
});

test.each([
  [{ allow: ["prod"] }, ["PROD_b", "prod_a"]],
  [{ allow: ["prod"], ignoreCase: false }, ["prod_a"]],
  [
    { allow: ["(?i)prod", "x|my"], deny: [String.raw`(?P<n>.*)_a\Z`], ignoreCase: false },
    ["PROD_b", "my_prod"],
  ],
])("the pattern %j matches from a name's start", async (pipeline_pattern, expected) => {
  const project = withPipelines(["prod_a", "PROD_b", "my_prod"]);
  expect((await project.ingest({ pipeline_pattern })).pipelines).toEqual(expected);
});

describe("run history", () => {
  const end_time = "2030-01-31T08:30:00Z";
  test.each([
    [{ end_time }, "2030-01-30T00:00"],
    [{ end_time, bucket_duration: "hour" }, "2030-01-31T07:00"],
    [{ end_time, start_time: "-7 days" }, "2030-01-24T00:00"],
    [{ end_time, start_time: "-2hrs", bucket_duration: "HOUR" }, "2030-01-31T06:00"],
    [{ end_time, start_time: "-1 year" }, "2029-02-01T00:00"],
    [{ end_time, start_time: "2030-01-02 03:04:00+01:00" }, "2030-01-02T02:04"],
    [{ end_time, start_time: "1893456000" }, "2030-01-01T00:00"],
  ])("%j starts at %s", (config, since) => {
    expect(RunHistory.parse(config).since).toBe(`${since}:00.000000Z`);
  });

  test("has the window's packages, an aborted one as a failure, and says why there is none", async () => {
    const ago = (days) => `${Math.floor(Date.now() / 1000) - days * 86_400}.5`;
    const project = withPipelines(["shop"], {
      loads: { [ago(30)]: "loaded", [ago(5)]: "loaded", [ago(4)]: "aborted", [ago(3)]: "loaded" },
    });
    const history = (run_history_config?) =>
      project.ingest({ include_run_history: true, run_history_config });
    const { sent, warnings } = await history({ start_time: "-7 days", end_time: "-84 hours" });
    expect(
      aspects(sent, "dataProcessInstanceRunEvent").flatMap(({ result }) => result?.type ?? []),
    ).toEqual(["SUCCESS", "FAILURE"]);
    expect(warnings).toEqual([expect.stringContaining("from local load packages alone")]);
    expect((await history()).warnings.at(-1)).toContain("No load ended between");
  });
});

describe("stateful ingestion", () => {
  const on = (more = {}) => ({ stateful_ingestion: { enabled: true, ...more } });
  const flow = (name) => `urn:li:dataFlow:(dlt,${name},PROD)`;
  const both = (name) => [flow(name), `urn:li:dataJob:(${flow(name)},t)`];
  const drop = (project, ...names) =>
    names.forEach((name) => rmSync(project.path("pipes", name), { recursive: true }));

  test("soft-deletes what has gone, once, up to exactly the threshold", async () => {
    const project = withPipelines(["a", "b", "c", "d"]);
    await project.ingest(on());
    drop(project, "b", "c", "d");
    expect(softDeleted((await project.ingest(on({ remove_stale_metadata: false }))).sent)).toEqual(
      [],
    );
    const { code, sent, soft_deleted } = await project.ingest(on());
    expect([code, softDeleted(sent)]).toEqual([0, ["b", "c", "d"].flatMap(both).toSorted()]);
    expect(soft_deleted).toEqual(softDeleted(sent));
    expect((await project.ingest(on())).soft_deleted).toEqual([]);
  });

  test("past the threshold, or with nothing read, deletes nothing and keeps the state", async () => {
    const project = withPipelines(["a", "b", "c", "d", "e"]);
    await project.ingest(on());
    const nothing = await project.ingest({
      ...on({ fail_safe_threshold: 100 }),
      pipelines_dir: "typo",
    });
    expect(nothing).toMatchObject({
      code: 1,
      sent: [],
      failures: [expect.stringContaining("No pipeline was read")],
    });
    drop(project, "b", "c", "d", "e");
    const past = await project.ingest(on());
    expect(past).toMatchObject({
      code: 1,
      status: "failed",
      failures: [expect.stringContaining("8 of 10")],
    });
    expect([softDeleted(past.sent), aspects(past.sent, "dataFlowInfo").length]).toEqual([[], 1]);
    expect((await project.ingest(on({ fail_safe_threshold: 100 }))).soft_deleted).toHaveLength(8);
  });

  test.each([
    ["state.json", "{"],
    ["schemas/b.schema.json", ""],
    ["schemas/b.schema.json", "{}"],
    ["schemas", undefined],
  ])("a pipeline whose %s cannot be read has not gone, until it does", async (path, content) => {
    const project = withPipelines(["a", "b"]);
    await project.ingest(on());
    if (content === undefined) drop(project, `b/${path}`);
    else project.write(`pipes/b/${path}`, content);
    const broken = await project.ingest(on());
    expect(broken).toMatchObject({
      code: 0,
      unreadable: ["b"],
      soft_deleted: [],
      warnings: [expect.stringContaining(`pipes/b/${path}`)],
    });
    expect(broken.sent.filter((it) => it.urn.includes(flow("b")))).toEqual([]);
    drop(project, "b");
    expect((await project.ingest(on())).soft_deleted).toEqual(both("b"));
  });

  test("a pipeline that has lost its state.json, or its volume, has not gone either", async () => {
    const project = withPipelines(["a", "b", "c"]);
    await project.ingest(on());
    drop(project, "b/state.json", "c");
    symlinkSync(project.path("unmounted"), project.path("pipes/c"));
    expect(await project.ingest(on())).toMatchObject({
      pipelines: ["a"],
      unreadable: ["c", "b"],
      soft_deleted: [],
    });
  });

  test("keeps the state when the server fails, and for each recipe apart", async () => {
    let isDown = false;
    const server = await recorder(({ body }) =>
      isDown && body.includes("true") ? { status: 503 } : undefined,
    );
    const config = {
      server: "$GMS/",
      token: "${TOKEN}",
      retry_max_times: 0,
      extra_headers: { "X-Team": "data" },
      max_threads: 3,
    };
    const project = withPipelines(["a", "b"]);
    const ingest = (pipeline_name = "r") =>
      project.ingest(
        on(),
        { pipeline_name, sink: { type: "datahub-rest", config } },
        { GMS: server.url, TOKEN: "tok-1" },
      );
    await ingest();
    expect(server.requests.at(-1).headers).toMatchObject({
      authorization: "Bearer tok-1",
      "x-team": "data",
    });
    drop(project, "b");
    expect((await ingest("other")).soft_deleted).toEqual([]);
    isDown = true;
    expect(await ingest()).toMatchObject({ code: 1, error: { code: "connection" } });
    isDown = false;
    await ingest();
    expect(softDeleted(server.take())).toEqual(both("b"));
  });
});

test.each([
  [{ pipelines_dir: "nowhere" }, "nowhere does not exist"],
  [{ pipelines_dir: "pipes/shop" }, "Give the one above it"],
  [{ pipelines_dir: "pipes/shop/schemas" }, "holds no dlt pipeline"],
  [{ pipeline_pattern: { allow: ["hop"] } }, "leaves out all 1 pipeline"],
  [{ destination_platform_map: {} }, "Set destination_platform_map.bigquery.database"],
  [{ destination_platform_map: { bigqeury: {} } }, "Did you mean bigquery?"],
  [{ env: "DEV" }, "its tables are in PROD, not DEV"],
  [{ source_dataset_urns: { shpo: [] } }, "Did you mean shop?"],
  [{ source_table_dataset_urns: { shop: { other: [] } } }, "no such table"],
])("the report explains %j", async (config, message) => {
  const { code, warnings, stderr } = await withPipelines(["shop"]).ingest(config);
  expect([code, warnings.join(), stderr]).toEqual([
    0,
    expect.stringContaining(message),
    expect.stringContaining(message),
  ]);
});

test.each([
  [{ env: "PORD" }, {}, "source.config.env must be one of"],
  [{ include_linage: true }, {}, 'Did you mean "include_lineage"'],
  [{ pipeline_pattern: { allow: ["*shop"] } }, {}, "must be a regular expression"],
  [{ source_dataset_urns: { shop: ["shop.orders"] } }, {}, "must be a URN"],
  [{ run_history_config: { start_time: "7 days" } }, {}, "start_time must be a time"],
  [
    { run_history_config: { start_time: "2030-01-02", end_time: "2030-01-01" } },
    {},
    "after its end_time",
  ],
  [{ stateful_ingestion: { fail_safe_threshold: 101 } }, {}, "fail_safe_threshold"],
  [
    { stateful_ingestion: { enabled: true } },
    { pipeline_name: null },
    "needs a top-level pipeline_name",
  ],
  [{ pipelines_dir: "${UNSET_FOLDER}" }, {}, "uses UNSET_FOLDER"],
  [{}, { source: { type: "postgres" } }, "Use one of: dlt"],
  [{}, { sink: { type: "datahub-kafka" } }, "datahub-rest"],
  [{}, { sink: null }, "names no DataHub server"],
  [{}, { transformers: [{ type: "simple_add_dataset_tags" }] }, "transformers cannot be run"],
])("the recipe with %j %j is refused, and the last file stays", async (config, rest, message) => {
  const project = withPipelines(["shop"]);
  project.write("out.json", "[]");
  expect(await project.ingest(config, rest)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
  expect(readFileSync(project.path("out.json"), "utf8")).toBe("[]");
});

test("--test-source-connection reads the folder, needs no sink, and fails without the folder", async () => {
  const project = withPipelines(["shop"]);
  const sink = { type: "datahub-rest", config: { server: "${UNSET_SERVER}" } };
  const attempt = (pipelines_dir) => {
    project.write("r.yml", { source: { type: "dlt", config: { pipelines_dir, ...MAP } }, sink });
    return project.json(["ingest", "-c", "r.yml", "--test-source-connection"]);
  };
  expect(await attempt("pipes")).toMatchObject({
    code: 0,
    json: { ok: true, pipelines: ["shop"], warnings: [] },
  });
  expect(await attempt("r.yml")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("r.yml is not a folder"),
  });
});
