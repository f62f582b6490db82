import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { listLoads } from "../../src/pipeline/history.ts";
import { closeDeadRuns } from "../../src/pipeline/recovery.ts";
import { openLineageFaults, outline, skipWithoutSpec } from "../support/openlineage.ts";
import {
  committed,
  JOB,
  LINEAGE,
  newLoad,
  ONE_RUN,
  openJournal,
  PIPELINE,
  staged,
  STORES,
} from "./fixtures.ts";
import { inProcess } from "./processes.ts";

const sinkWithout = (id = JOB.sink) => ({ id, findCommitted: async () => undefined });
const sinkWith = (id = JOB.sink) => ({ id, findCommitted: async (load) => committed(load) });

/** A process that has staged one load for each job, and goes no further. */
async function stuckRun(project, jobs = [JOB]) {
  const loads = jobs.map((job) => ({ job, load: newLoad({}) }));
  const body = `
    const store = await openStore(project);
    const run = await startRun({ store, project, pipeline: input.PIPELINE, warn: console.error });
    for (const { job, load } of input.loads) {
      Object.assign(load, { run_id: run.runId, trace_id: run.traceId });
      const journal = await run.startLoad(load, job);
      await journal.staged({ ...load, status: "staged", extracted_rows: 5 }, input.LINEAGE);
    }
    await pause();
    await run.finish("failed");`;
  const child = inProcess(project, body, { PIPELINE, LINEAGE, loads });
  await child.paused;
  return child;
}

describe.each(STORES)("recovery in $name", ({ newProject }) => {
  test("a live run is left alone, in this process or another", async () => {
    const { store, project, start, events } = await openJournal(newProject());
    await stuckRun(project);
    const run = await start();
    await run.startLoad(newLoad(run), JOB);
    expect(await closeDeadRuns(store, sinkWith())).toEqual([]);
    expect((await events()).map(({ eventType }) => eventType)).toEqual(Array(4).fill("START"));
    await run.finish("failed");
  });

  test("L5 a killed run is closed by the next, with no dataset version", async () => {
    const { store, project, events } = await openJournal(newProject());
    await (await stuckRun(project)).kill();

    const settled = await closeDeadRuns(store, sinkWithout());

    expect(settled).toMatchObject([
      { status: "failed", error_message: expect.stringContaining("process died") },
    ]);
    expect(await store.unmirroredLoads(JOB.sink)).toEqual(settled);
    const [runStart, loadStart, loadFail, runFail, ...rest] = await events();
    expect(outline([loadFail, runFail, ...rest])).toEqual(["FAIL shop.raw.orders", "FAIL shop"]);
    expect(loadFail.run).toMatchObject(loadStart.run);
    expect(runFail.run).toMatchObject(runStart.run);
    expect(loadFail.run.facets.errorMessage.message).toContain("process died");
    expect(loadFail.outputs).toEqual([JOB.output]);
    const locks = join(project.stateFolder, "locks");
    expect(existsSync(locks) ? readdirSync(locks) : []).toEqual([]);
  });

  test("a load that the sink has gets the COMPLETE of an unbroken run", async (context) => {
    const { store, project, events, runOnce } = await openJournal(newProject());
    await runOnce({ end: committed });
    await (await stuckRun(project)).kill();

    const [load] = await closeDeadRuns(store, sinkWith());

    expect((await listLoads(project, {})).at(-1)).toEqual(load);
    const all = await events();
    expect(outline(all.slice(6))).toEqual(["COMPLETE shop.raw.orders", "FAIL shop"]);
    const [unbroken, recovered] = [all[2], all[6]];
    unbroken.outputs[0].facets.version.datasetVersion = load.load_id;
    expect(recovered.outputs).toEqual(unbroken.outputs);
    expect(recovered.inputs).toEqual(unbroken.inputs);
    expect(recovered.eventTime).toBe(load.committed_at);
    skipWithoutSpec(context);
    expect(openLineageFaults(all)).toEqual([]);
  });

  test("a dead run stays open until its loads into every sink are settled", async () => {
    const { store, project, events } = await openJournal(newProject());
    await (await stuckRun(project, [JOB, { ...JOB, sink: "lake", table: "items" }])).kill();

    await closeDeadRuns(store, sinkWithout());
    expect(outline(await events()).slice(3)).toEqual(["FAIL shop.raw.orders"]);
    await closeDeadRuns(store, sinkWith("lake"));
    expect(outline(await events()).slice(4)).toEqual(["COMPLETE shop.items", "FAIL shop"]);
  });

  test("a run killed before its first load is closed", async () => {
    const { store, project, events } = await openJournal(newProject());
    await (await stuckRun(project, [])).kill();
    await closeDeadRuns(store, sinkWithout());
    expect(outline(await events())).toEqual(["START shop", "FAIL shop"]);
  });

  test("two recoverers at once end each load and run once", async () => {
    const { store, project, events } = await openJournal(newProject());
    const second = await openJournal(project);
    await (await stuckRun(project)).kill();
    // Neither goes on until both have seen the load unfinished.
    const asked = [];
    const findCommitted = (load) =>
      new Promise((resolve) => {
        asked.push(() => resolve(committed(load)));
        if (asked.length === 2) for (const answer of asked) answer();
      });

    const settled = await Promise.all(
      [store, second.store].map((one) => closeDeadRuns(one, { id: JOB.sink, findCommitted })),
    );

    expect(settled.flat()).toHaveLength(1);
    expect(outline(await events())).toEqual([...ONE_RUN.slice(0, 3), "FAIL shop"]);
  });

  test.for([
    { type: "COMPLETE", sink: sinkWith() },
    { type: "FAIL", sink: sinkWithout() },
  ])("a commit of unknown outcome is settled after its run: $type", async ({ type, sink }) => {
    const { store, events, runOnce } = await openJournal(newProject());
    await runOnce({ end: staged });
    expect(await closeDeadRuns(store, sink)).toHaveLength(1);
    expect(await closeDeadRuns(store, sink)).toEqual([]);
    expect(outline(await events()).slice(2)).toEqual(["FAIL shop", `${type} shop.raw.orders`]);
  });

  test("a sink that cannot be asked settles nothing", async () => {
    const { store, project, runOnce } = await openJournal(newProject());
    await runOnce({ end: staged });
    const sink = { id: JOB.sink, findCommitted: () => Promise.reject(new Error("gone")) };
    await expect(closeDeadRuns(store, sink)).rejects.toThrow("gone");
    expect(await listLoads(project, {})).toMatchObject([{ status: "staged" }]);
  });
});
