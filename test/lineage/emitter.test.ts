import { expect, test } from "vitest";
import { emitter } from "../../src/index.ts";
import { openLineageFaults, skipWithoutSpec } from "../support/openlineage.ts";
import { shop } from "../support/shop.ts";
import { SINKS } from "../support/sinks.ts";

const SCORES = { namespace: "s3://models", name: "scores" };
const JOB = {
  name: "score",
  owner: "science",
  inputs: ["raw.customers"],
  mappings: [
    {
      from: "raw.orders.total",
      to: { ...SCORES, column: "score" },
      transformation: "aggregation",
      logic: "a forest",
    },
  ],
};

async function setUp() {
  const p = shop(SINKS[0]);
  await p.run([]);
  const jobs = emitter({ project: p.root, onWarning: (text) => p.warnings.push(text) });
  const own = async () => (await p.events()).filter(({ job }) => job.name === "score");
  return { ...p, jobs, own };
}

test("a program's job joins the loaded tables in the graph", async () => {
  const p = await setUp();
  const run = await p.jobs.start(JOB);
  await run.complete({ outputs: ["s3://models/report"] });
  await run.fail(new Error("too late"));
  expect((await p.own()).map((event) => [event.eventType, event.run.runId])).toEqual([
    ["START", run.runId],
    ["COMPLETE", run.runId],
  ]);
  const { json } = await p.json(["lineage", "orders.csv", "--column", "total"]);
  expect(json.edges.at(-1)).toMatchObject({
    to: { ...SCORES, column: "score" },
    transformation: "aggregation",
    expression: "a forest",
  });
  expect((await p.cli(["lineage", "customers.csv"])).stdout).toContain("s3://models/report");
  expect(p.warnings).toEqual([]);
});

test("L1: a failure is recorded without its passwords, in valid events", async (context) => {
  skipWithoutSpec(context);
  const p = await setUp();
  const run = await p.jobs.start({
    ...JOB,
    outputs: ["postgres://ada:Canary9@db.example:5432/shop.public.t"],
  });
  await run.fail(new Error("Cannot reach postgres://ada:Canary9@db.example/shop"));
  const events = await p.own();
  expect(events[1]).toMatchObject({
    eventType: "FAIL",
    run: { facets: { errorMessage: { message: expect.stringContaining("Cannot reach") } } },
  });
  expect(JSON.stringify(events)).not.toContain("Canary9");
  expect(openLineageFaults(events)).toEqual([]);
});

test("a wrong description is refused, and records nothing", async () => {
  const p = await setUp();
  await expect(p.jobs.start({ ...JOB, mappings: [{ from: "a.b" }] })).rejects.toThrow(
    /mappings\[0\]\.to/,
  );
  await expect(p.jobs.start({ ...JOB, input: [] })).rejects.toThrow(/"input"/);
  expect(await p.own()).toEqual([]);
});
