import { expect, test } from "vitest";
import { committed, emptyProject, ended, JOB, newLoad, openJournal } from "../store/fixtures.ts";
import { hang, startReceiver } from "./receiver.ts";

const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT = "00f067aa0ba902b7";

async function withCollector(env = {}, answer = () => 200) {
  const collector = await startReceiver(answer);
  const project = emptyProject({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...env });
  const spans = () =>
    collector.accepted.flatMap((body) => body.resourceSpans[0].scopeSpans[0].spans);
  return { ...(await openJournal(project)), collector, spans };
}

test("a run and its load are spans with the ids that their events carry", async () => {
  const { runOnce, events, spans, collector, warnings } = await withCollector();
  const load = await runOnce();
  const [runIds, loadIds] = (await events()).map(({ run }) => run.facets.traceCorrelation);
  expect([runIds.trace_id, loadIds.trace_id]).toEqual([load.trace_id, load.trace_id]);
  const traceId = load.trace_id;
  expect(spans()).toMatchObject([
    { name: "shop.raw.orders", traceId, spanId: loadIds.span_id, parentSpanId: runIds.span_id },
    { name: "shop", traceId, spanId: runIds.span_id, kind: 1, status: { code: 1 } },
  ]);
  expect(spans()[1].parentSpanId).toBeUndefined();
  expect(spans()[0].attributes).toContainEqual({
    key: "rowprint.loaded_rows",
    value: { intValue: "4" },
  });
  expect(collector.requests[0]).toMatchObject({
    url: "/v1/traces",
    headers: { "content-type": "application/json" },
  });
  expect(warnings).toEqual([]);
});

test("a failed load's span has its error, and its times to the microsecond", async () => {
  const { runOnce, spans } = await withCollector();
  const times = {
    started_at: "2030-01-01T00:00:00.000123Z",
    failed_at: "2030-01-01T00:00:01.999999Z",
  };
  await runOnce({ end: (load) => ({ ...ended(load, "failed", "No such table"), ...times }) });
  expect(spans()[0]).toMatchObject({
    status: { code: 2, message: "No such table" },
    startTimeUnixNano: "1893456000000123000",
    endTimeUnixNano: "1893456001999999000",
  });
});

test("a long run sends its loads' spans before it ends", async () => {
  const { start, spans } = await withCollector();
  const run = await start();
  const load = newLoad(run);
  await (await run.startLoad(load, JOB)).finish(committed(load));
  await expect.poll(spans, { timeout: 30_000 }).toHaveLength(1);
  await run.finish("committed");
  expect(spans()).toHaveLength(2);
});

test("every run of a command continues TRACEPARENT", async () => {
  const { runOnce, spans } = await withCollector({ TRACEPARENT: `00-${TRACE}-${PARENT}-01` });
  await runOnce({ traceId: (await runOnce()).trace_id });
  expect(spans().filter(({ name }) => name === "shop")).toMatchObject([
    { traceId: TRACE, parentSpanId: PARENT },
    { traceId: TRACE, parentSpanId: PARENT },
  ]);
});

test.for([
  "nonsense",
  `00-${"0".repeat(32)}-${PARENT}-01`,
  `00-${TRACE}-${"0".repeat(16)}-01`,
  `ff-${TRACE}-${PARENT}-01`,
  `00-${TRACE}-${PARENT}-01-more`,
])("TRACEPARENT %s starts a new trace, with a warning", async (TRACEPARENT) => {
  const { runOnce, warnings } = await openJournal(emptyProject({ TRACEPARENT }));
  const { trace_id } = await runOnce();
  expect(TRACEPARENT).not.toContain(trace_id);
  expect(warnings).toEqual([expect.stringContaining("TRACEPARENT is ignored")]);
});

test.for([
  { OTEL_SDK_DISABLED: "true" },
  { OTEL_TRACES_EXPORTER: "none" },
  { TRACEPARENT: `00-${TRACE}-${PARENT}-00` },
])("%o sends no spans", async (env) => {
  const { runOnce, collector } = await withCollector(env);
  await runOnce();
  expect(collector.requests).toEqual([]);
});

test("the traces endpoint, headers and service name are honoured", async () => {
  const exact = await startReceiver();
  const { runOnce, collector } = await withCollector({
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${exact.url}/spans`,
    OTEL_EXPORTER_OTLP_HEADERS: "x-team = data, Authorization=Basic%20YTpi==",
    OTEL_SERVICE_NAME: "loader",
    OTEL_RESOURCE_ATTRIBUTES: "service.name=other,region=eu",
  });
  await runOnce();
  expect(collector.requests).toEqual([]);
  expect(exact.requests).toMatchObject([
    { url: "/spans", headers: { "x-team": "data", authorization: "Basic YTpi==" } },
  ]);
  expect(exact.accepted[0].resourceSpans[0].resource.attributes).toEqual(
    expect.arrayContaining([
      { key: "service.name", value: { stringValue: "loader" } },
      { key: "region", value: { stringValue: "eu" } },
    ]),
  );
});

test("a busy collector is tried again", async () => {
  const statuses = [503];
  const { runOnce, spans, warnings } = await withCollector({}, () => statuses.shift() ?? 200);
  await runOnce();
  expect(spans()).toHaveLength(2);
  expect(warnings).toEqual([]);
});

test.for([
  ["hangs", hang],
  ["repeats the key", ({ headers }) => ({ status: 401, body: headers["x-key"] })],
])("L1 a collector that %s costs one warning, with no secret", async ([, answer]) => {
  const env = { OTEL_EXPORTER_OTLP_HEADERS: "x-key=Canary%409" };
  const { runOnce, warnings } = await withCollector(env, answer);
  await runOnce();
  expect(warnings).toEqual([expect.stringContaining("Spans were not sent")]);
  expect(warnings[0]).not.toContain("Canary");
});
