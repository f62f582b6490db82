import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { retirementEvent } from "../../../src/lineage/description.ts";
import { datasetDetails, jobDetails } from "../../../src/lineage/graph/details.ts";
import { findDataset } from "../../../src/lineage/graph/find.ts";
import { Graph } from "../../../src/lineage/graph/graph.ts";
import { catchUp } from "../../../src/lineage/graph/projection.ts";
import { viewOfLinks } from "../../../src/lineage/graph/view.ts";
import { sha256 } from "../../../src/model/ids.ts";
import { openJournal, STORES } from "../../store/fixtures.ts";
import { day, edgeTexts, event, fed, schema, table } from "./fixtures.ts";

const seed = Number.parseInt(sha256(process.env.ROWPRINT_TEST_SEED ?? "").slice(0, 7), 16);

async function openGraph(project) {
  const { store } = await openJournal(project);

  /** Each batch is projected before the next arrives. */
  async function receive(...batches) {
    for (const batch of batches) {
      await store.events.append([batch].flat());
      await catchUp(store);
    }
  }

  /** All that the jobs of a namespace say at a time. */
  async function picture(at?, namespace = "etl") {
    const graph = await Graph.read(store, at);
    const jobs = await graph.jobsIn(namespace);
    const links = await graph.linksOf(jobs.map(({ id }) => id));
    const view = await viewOfLinks(graph, links);
    const ids = [...new Set(links.flatMap(({ from, to }) => [from, to]))].filter(Boolean);
    return {
      ...view,
      jobs: await Promise.all(jobs.map((job) => jobDetails(graph, job))),
      columns: [...(await graph.columns(ids)).values()],
    };
  }

  async function dataset(name) {
    const graph = await Graph.read(store);
    return (await datasetDetails(graph, await findDataset(graph, name)))[0];
  }
  const edges = async (at?, namespace?) => edgeTexts(await picture(at, namespace));
  return { store, receive, picture, edges, dataset };
}

const sql = (query) => ({ sql: { query } });
const copy = (from, to, more) => event("copy", [from], [table(to, fed({ x: `${from}.x` }))], more);
const copied = (from, to) => [`${from} > ${to}`, `${from}.x > ${to}.x direct_copy`];

const DAYS = [1, 2, 3, 4, 5];
const names = fc.subarray(["a", "b", "c"]);
const anyRun = fc.record({
  job: fc.constantFrom("one", "two"),
  ending: fc.constantFrom("COMPLETE", "COMPLETE", "COMPLETE", "FAIL", "ABORT", "RUNNING", "retire"),
  start: fc.constantFrom(...DAYS.slice(0, -1)),
  days: fc.constantFrom(0, 1),
  inputs: names,
  outputs: names,
  code: fc.constantFrom(undefined, "v1", "v2"),
  column: fc.constantFrom(undefined, "x", "y"),
});

function eventsOf({ job, ending, start, days, inputs, outputs, code, column }, run, namespace) {
  const at = day(start + days);
  if (ending === "retire")
    return [retirementEvent({ namespace, name: job }, day(start, `13:00:${10 + run}`))];
  const own = (name) => `${namespace}_${name}`;
  const facets = column && {
    ...schema(column),
    ...fed({ [column]: inputs.map((name) => `${own(name)}.${column}`) }),
  };
  const written = outputs.map((name) => table(own(name), facets));
  return [
    event(job, inputs.map(own), [], { namespace, run, type: "START", at: day(start) }),
    event(job, [], written, { namespace, run, type: ending, at, facets: code ? sql(code) : {} }),
  ];
}

/** Every event at least once, in any order, in batches. */
function deliveries(events, random) {
  const twice = random(fc.subarray, events);
  const all = [...events, ...twice];
  const mixed = random(fc.shuffledSubarray, all, { minLength: all.length });
  const size = random(fc.integer, { min: 1, max: 3 });
  return Array.from({ length: Math.ceil(mixed.length / size) }, (_, at) =>
    mixed.slice(at * size, (at + 1) * size),
  );
}

describe.each(STORES)("on $name", ({ newProject }) => {
  test("L6 order and repeats change no day's graph, and a rebuild gives the same", async () => {
    const [tidy, messy] = [await openGraph(newProject()), await openGraph(newProject())];
    const history = (graph, namespace) =>
      Promise.all(
        [...DAYS.map((each) => day(each)), undefined].map((at) => graph.picture(at, namespace)),
      );
    const histories = new Map();
    await fc.assert(
      fc.asyncProperty(
        fc.array(anyRun, { minLength: 3, maxLength: 8 }),
        fc.gen(),
        async (runs, random) => {
          const namespace = `case${histories.size}`;
          const events = runs.flatMap((run, index) => eventsOf(run, index, namespace));
          await tidy.receive(events.toSorted((a, b) => a.eventTime.localeCompare(b.eventTime)));
          await messy.receive(...deliveries(events, random));
          histories.set(namespace, await history(messy, namespace));
          expect(histories.get(namespace)).toEqual(await history(tidy, namespace));
        },
      ),
      { seed, numRuns: 20 },
    );
    expect([...histories.values()].flat().flatMap(edgeTexts).length).toBeGreaterThan(50);

    await catchUp(messy.store, { rebuild: true });
    for (const [namespace, before] of histories)
      expect(await history(messy, namespace)).toEqual(before);
  });

  test("L3 L5 on any day, a job's edges are those of its last completed run", async () => {
    const graph = await openGraph(newProject());
    const run = fc.record({
      type: fc.constantFrom("COMPLETE", "COMPLETE", "FAIL", "ABORT"),
      from: fc.constantFrom("a", "b"),
      to: fc.constantFrom("c", "d"),
    });
    let cases = 0;
    await fc.assert(
      fc.asyncProperty(
        fc.array(run, { minLength: 1, maxLength: 5 }),
        fc.gen(),
        async (runs, random) => {
          const namespace = `case${cases++}`;
          const events = runs.flatMap(({ type, from, to }, index) => [
            event("copy", [from], [to], {
              namespace,
              run: index,
              type: "START",
              at: day(index + 1, "11:00:00"),
            }),
            copy(from, to, { namespace, run: index, type, at: day(index + 1) }),
          ]);
          await graph.receive(...deliveries(events, random));
          for (const number of DAYS) {
            const last = runs.slice(0, number).findLast(({ type }) => type === "COMPLETE");
            expect(await graph.edges(day(number), namespace)).toEqual(
              last ? copied(last.from, last.to) : [],
            );
          }
        },
      ),
      { seed, numRuns: 15 },
    );
  });

  test("L6 COMPLETE before START, and twice, is one completed run with one version", async () => {
    const graph = await openGraph(newProject());
    const complete = event("copy", [], ["b"], { run: 1, at: day(2) });
    await graph.receive(complete, event("copy", ["a"], [], { run: 1, type: "START" }), complete);

    const { jobs } = await graph.picture();
    expect(jobs[0].runs).toMatchObject([
      { state: "completed", started_at: day(1), ended_at: day(2) },
    ]);
    expect(await graph.edges()).toEqual(["a > b"]);
    expect((await graph.dataset("b")).versions).toHaveLength(1);
  });

  test("two events of one run at one time give the same whichever comes first", async () => {
    const graph = await openGraph(newProject());
    const pair = (namespace) =>
      ["x", "y"].map((name) =>
        event("copy", ["a"], [table("b", fed({ [name]: "a.x" }))], { namespace }),
      );
    await graph.receive(...pair("first"), ...pair("second").toReversed());
    expect(await graph.edges(undefined, "first")).toHaveLength(2);
    expect(await graph.edges(undefined, "first")).toEqual(await graph.edges(undefined, "second"));
  });

  test("L4 a partial run drops no edge, and a change of code does", async () => {
    const graph = await openGraph(newProject());
    const outputs = ["b", "c"].map((name) => table(name, fed({ x: "a.x" })));
    const facets = sql("v1");
    await graph.receive(event("split", ["a"], outputs, { facets }));
    const whole = [...copied("a", "b"), ...copied("a", "c")].toSorted();

    for (const [index, [inputs, written]] of [
      [["a"], ["b"]],
      [[], ["b", "c"]],
      [[], []],
    ].entries()) {
      await graph.receive(event("split", inputs, written, { facets, at: day(index + 2) }));
      expect(await graph.edges()).toEqual(whole);
    }
    await graph.receive(event("split", ["a"], [outputs[0]], { facets: sql("v2"), at: day(9) }));
    expect(await graph.edges()).toEqual(copied("a", "b"));
  });

  test("L5 a run that goes on or fails keeps the last good edges, and makes no version", async () => {
    const graph = await openGraph(newProject());
    await graph.receive(copy("a", "b"), copy("z", "b", { type: "START", run: 2, at: day(2) }));
    expect(await graph.edges()).toEqual(copied("a", "b"));
    await graph.receive(copy("z", "b", { type: "FAIL", run: 2, at: day(3) }));
    expect(await graph.edges()).toEqual(copied("a", "b"));
    expect((await graph.dataset("b")).versions).toMatchObject([{ time: day(1) }]);
  });

  test("a streaming job's edges follow its latest run, which never ends", async () => {
    const graph = await openGraph(newProject());
    const more = { type: "START", facets: { jobType: { processingType: "STREAMING" } } };
    await graph.receive(copy("a", "b", more), copy("z", "b", { ...more, at: day(2) }));
    expect(await graph.edges()).toEqual(copied("z", "b"));
  });

  test("a retired job is gone from then on, until it runs again", async () => {
    const graph = await openGraph(newProject());
    const retired = retirementEvent({ namespace: "etl", name: "copy" }, day(3));
    await graph.receive(retired, copy("a", "b"), copy("a", "c", { at: day(5) }));
    expect(await graph.edges(day(2))).toEqual(copied("a", "b"));
    expect(await graph.picture(day(4))).toMatchObject({ jobs: [], edges: [] });
    expect(await graph.edges()).toEqual(copied("a", "c"));
  });

  test("a dropped table is back once its job fills it again", async () => {
    const graph = await openGraph(newProject());
    const dropped = table("b", { lifecycleStateChange: { lifecycleStateChange: "DROP" } });
    await graph.receive(copy("a", "b"), event("tidy", [], [dropped], { at: day(2) }));
    expect((await graph.dataset("b")).dropped).toBe(true);
    await graph.receive(copy("a", "b", { at: day(3) }));
    expect((await graph.dataset("b")).dropped).toBe(false);
  });

  test("a writer's schema counts above a reader's, and any text can be a name", async () => {
    const graph = await openGraph(newProject());
    const long = sha256("long").repeat(200);
    await graph.receive(
      event("write", [], [table("t", schema("__proto__", "nul\0", long))]),
      event(`read\0${long}`, [table("t", schema("other"))], [long], { at: day(2) }),
    );
    const { columns } = await graph.dataset("t");
    expect(columns.map(({ name }) => name)).toEqual(["__proto__", "nul\0", long]);
    expect(await graph.edges()).toEqual([`t > ${long}`]);
  });

  test("readers that catch up at once project each event once", async () => {
    const project = newProject();
    const graphs = [await openGraph(project), await openGraph(project)];
    const events = Array.from({ length: 450 }, (_, at) =>
      event(`job${at}`, [`t${at}`], [`t${at + 1}`]),
    );
    await graphs[0].store.events.append(events);
    await Promise.all(graphs.map(({ store }) => catchUp(store)));
    expect(await (await Graph.read(graphs[1].store)).datasets()).toHaveProperty("size", 451);
    expect(await graphs[1].store.graphAt().claims("job")).toHaveLength(450);
  });
});
