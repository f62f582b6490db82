import { readdirSync, readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { idAsUuid } from "../../src/model/ids.ts";
import { ONE_RUN } from "../store/fixtures.ts";
import { openLineageFaults, outline, skipWithoutSpec } from "../support/openlineage.ts";
import { createProject, readWithDuckDb } from "../support/project.ts";
import { hang, startReceiver, withoutEarlyOutputs } from "./receiver.ts";

const RUN = ["run", "shop.yaml"];
const SINKS = [
  { type: "duckdb", path: "warehouse.duckdb" },
  { type: "parquet", path: "lake" },
];

function shop({ sink = SINKS[0], source = { type: "file", path: "orders.csv" } } = {}) {
  const project = createProject({
    "orders.csv": "Order Id,Total\n1,9.5\n2,12.25\n",
    "shop.yaml": { source, sink: { ...sink, table: "raw.orders" } },
  });
  const list = async (command) => (await project.json([command])).json;
  const countRows = async () =>
    readWithDuckDb("select count(*)::int as n from raw.orders", project.path("warehouse.duckdb"));
  return { ...project, list, countRows };
}

test.for(SINKS)("a run into $type sends its lineage and its spans", async (sink, context) => {
  const [backend, collector] = [await startReceiver(), await startReceiver()];
  const project = shop({ sink });
  const { json: run, code } = await project.json(RUN, {
    OPENLINEAGE_URL: backend.url,
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
  });

  expect(code).toBe(0);
  const events = await project.list("events");
  expect(backend.accepted).toEqual(withoutEarlyOutputs(events));
  expect(outline(events)).toEqual(ONE_RUN);
  expect(events[0].run.runId).toBe(idAsUuid(run.run_id));
  const input = { namespace: "file", name: project.path("orders.csv") };
  expect(events[2].inputs).toMatchObject([input]);
  expect(events[2].outputs[0]).toMatchObject({
    facets: {
      version: { datasetVersion: run.loads[0].load_id },
      columnLineage: { fields: { order_id: { inputFields: [{ ...input, field: "Order Id" }] } } },
    },
    outputFacets: { outputStatistics: { rowCount: 2 } },
  });
  const spans = collector.accepted.flatMap((body) => body.resourceSpans[0].scopeSpans[0].spans);
  expect(spans.map(({ traceId }) => traceId)).toEqual([run.trace_id, run.trace_id]);
  skipWithoutSpec(context);
  expect(openLineageFaults(events)).toEqual([]);
});

test("L6 with a backend and a collector that hang, the load commits", async () => {
  const receiver = await startReceiver(hang);
  const project = shop();
  const env = { OPENLINEAGE_URL: receiver.url, OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url };
  const { code, stderr } = await project.cli(RUN, env);
  expect(code).toBe(0);
  expect(stderr.match(/not yet sent/g)).toHaveLength(1);
  expect(await project.countRows()).toEqual([{ n: 2 }]);

  receiver.answer = () => 201;
  expect(await project.cli(["events", "--flush"], env)).toMatchObject({ code: 0 });
  expect(outline(receiver.accepted)).toEqual(ONE_RUN);
});

test("L5 a run that fails has START and one FAIL, and no dataset version", async () => {
  const project = shop();
  await project.cli(RUN);
  rmSync(project.path("orders.csv"));
  expect(await project.cli(RUN)).toMatchObject({ code: 1 });

  const events = await project.list("events");
  const failed = events.slice(4);
  expect(outline(failed)).toEqual(ONE_RUN.map((line) => line.replace("COMPLETE", "FAIL")));
  expect(JSON.stringify(failed)).not.toContain("datasetVersion");
  expect(failed[2].run.facets.errorMessage.message).toContain("orders.csv");
  expect([failed[2].inputs, failed[2].outputs]).toEqual([events[1].inputs, events[1].outputs]);
});

test.for(
  SINKS.flatMap((sink) => [
    { sink, point: "staged", type: "FAIL", status: "failed" },
    { sink, point: "before_commit", type: "FAIL", status: "failed" },
    { sink, point: "after_commit", type: "COMPLETE", status: "committed" },
  ]),
)("L5 a run into $sink.type killed at $point is closed by the next", async (crash, context) => {
  const project = shop({ sink: crash.sink });
  const killed = await project.cli(RUN, { ROWPRINT_CRASH_AT: crash.point });
  expect(killed.signal).toBe("SIGKILL");
  expect(await project.cli(RUN)).toMatchObject({ code: 0 });

  const loads = await project.list("loads");
  expect(loads.map(({ status }) => status)).toEqual([crash.status, "committed"]);
  const events = await project.list("events");
  const of = (id) => events.filter(({ run }) => run.runId === idAsUuid(id));
  expect(outline(of(loads[0].run_id))).toEqual(["START shop", "FAIL shop"]);
  const [, end, ...more] = of(loads[0].load_id);
  expect([end.eventType, ...more]).toEqual([crash.type]);
  expect(end.outputs[0].facets?.columnLineage !== undefined).toBe(crash.type === "COMPLETE");
  skipWithoutSpec(context);
  expect(openLineageFaults(events)).toEqual([]);
});

test("L1 a source's password is in no output, event or stored row", async () => {
  const [database, backend] = [await startReceiver(), await startReceiver()];
  database.goDown();
  const url = `postgres://me:Canary%409@${database.host}/shop?password=Canary@9`;
  const project = shop({ source: { type: "postgres", url, table: "public.orders" } });
  const { code, stdout, stderr } = await project.cli(RUN, { OPENLINEAGE_URL: backend.url });

  expect(code).toBe(1);
  expect(outline(backend.accepted).at(-1)).toBe("FAIL shop");
  const stored = readdirSync(project.path(".rowprint"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(`${parentPath}/${name}`, "latin1"));
  const texts = [stdout, stderr, JSON.stringify(backend.accepted), ...stored];
  expect(texts.some((text) => text.includes("Canary"))).toBe(false);
});

test("W5 a damaged store fails the run before it touches the target", async () => {
  const project = shop();
  await project.cli(RUN);
  project.write("orders.csv", "Order Id,Total\n3,1.5\n");
  project.write(".rowprint/store.db", "not a database ".repeat(100));
  const { code, json } = await project.json(RUN);
  expect([code, json.error.code]).toEqual([1, "state"]);
  expect(await project.countRows()).toEqual([{ n: 2 }]);
});
