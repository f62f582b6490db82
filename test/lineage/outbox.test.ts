import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { flushEvents } from "../../src/pipeline/outboxes.ts";
import { committed, emptyProject, JOB, newLoad, ONE_RUN, openJournal } from "../store/fixtures.ts";
import { outline } from "../support/openlineage.ts";
import { hang, startReceiver, withoutEarlyOutputs } from "./receiver.ts";

const SOON = { timeout: 30_000 };

async function withBackend(answer, env = {}) {
  const receiver = await startReceiver(answer);
  const journal = await openJournal(emptyProject({ OPENLINEAGE_URL: receiver.url, ...env }));
  return { ...journal, receiver, flush: () => flushEvents(journal.project, journal.warn) };
}

const isLoadStart = ({ body }) => outline([body])[0] === "START shop.raw.orders";

test("events are posted in order and once, a START without its outputs", async () => {
  const { receiver, runOnce, events, warnings, flush } = await withBackend();
  await runOnce();
  expect(receiver.accepted).toEqual(withoutEarlyOutputs(await events()));
  expect(receiver.requests[0]).toMatchObject({
    method: "POST",
    url: "/api/v1/lineage",
    headers: { "content-type": "application/json", "content-length": expect.any(String) },
  });
  expect(await flush()).toEqual({ sent: 0, waiting: 0, rejected: 0 });
  expect(warnings).toEqual([]);
});

test("a namespace is sent in the characters that Marquez can list, and stored as it is", async () => {
  const { receiver, runOnce, events } = await withBackend();
  const output = { namespace: 'duckdb:///My "Données"/wh.duckdb', name: "wh.all orders" };
  await runOnce({ job: { ...JOB, output } });
  const namespace = "duckdb:///My__Donn_es_/wh.duckdb";
  expect(receiver.accepted[2].outputs).toMatchObject([{ ...output, namespace }]);
  expect((await events())[2].outputs).toMatchObject([output]);
});

test("events go out while the run goes on, also after a failure", async () => {
  const statuses = [503, 429];
  const { receiver, start, warnings } = await withBackend(() => statuses.shift() ?? 201);
  const run = await start();
  await expect.poll(() => outline(receiver.accepted), SOON).toEqual(["START shop"]);
  await run.startLoad(newLoad(run), JOB);
  await expect.poll(() => receiver.accepted, SOON).toHaveLength(2);
  await run.finish("failed");
  expect(warnings).toEqual([]);
});

test("L6 a backend that is down gets its events from the next run", async () => {
  const { receiver, runOnce, events, warnings } = await withBackend();
  receiver.goDown();
  await runOnce();
  expect(warnings).toEqual([expect.stringMatching(/^4 OpenLineage events .* events --flush/)]);
  receiver.comeUp();
  await runOnce();
  expect(receiver.accepted).toEqual(withoutEarlyOutputs(await events()));
  expect(warnings).toHaveLength(1);
});

test("L6 a backend that hangs holds up no load, and gets its events later", async () => {
  const { receiver, start, warnings, flush } = await withBackend(hang);
  const run = await start();
  await expect.poll(() => receiver.requests, SOON).toHaveLength(1);
  const load = newLoad(run);
  await (await run.startLoad(load, JOB)).finish(committed(load));
  await run.finish("committed");
  expect(warnings).toEqual([expect.stringContaining("no answer in time")]);

  receiver.answer = () => 201;
  expect(await flush()).toEqual({ sent: 4, waiting: 0, rejected: 0 });
  expect(outline(receiver.accepted)).toEqual(ONE_RUN);
});

test("a request with no answer is given up and made again", async () => {
  const answers = [hang];
  const { receiver, start } = await withBackend(() => answers.shift()?.() ?? 201);
  const run = await start();
  await expect.poll(() => outline(receiver.accepted), SOON).toEqual(["START shop"]);
  await run.finish("committed");
});

test("an event refused for good does not block the rest, and stays in the log", async () => {
  const { receiver, runOnce, events, warnings, flush } = await withBackend((request) =>
    isLoadStart(request) ? { status: 400, body: "name too long" } : 201,
  );
  await runOnce();
  expect(outline(receiver.accepted)).toEqual(ONE_RUN.toSpliced(1, 1));
  expect(warnings).toEqual([expect.stringContaining("HTTP 400 name too long")]);
  expect(await flush()).toEqual({ sent: 0, waiting: 0, rejected: 0 });
  expect(await events()).toHaveLength(4);
});

test.for([
  [401, "OPENLINEAGE_API_KEY"],
  [403, "OPENLINEAGE_API_KEY"],
  [404, "OPENLINEAGE_ENDPOINT"],
  [500, "HTTP 500"],
])("HTTP %i keeps every event", async ([status, advice]) => {
  const { receiver, runOnce, warnings, flush } = await withBackend(() => status);
  await runOnce();
  expect(warnings).toEqual([expect.stringContaining(advice)]);
  expect(await flush()).toEqual({ sent: 0, waiting: 4, rejected: 0 });
  receiver.answer = () => 200;
  await flush();
  expect(outline(receiver.accepted)).toEqual(ONE_RUN);
});

test("a flush gets past events that alone make the backend fail", async () => {
  const { receiver, runOnce, flush } = await withBackend(({ body }) =>
    body.job.name === "shop" ? 201 : 500,
  );
  await runOnce();
  await runOnce();
  expect(await flush()).toEqual({ sent: 3, waiting: 0, rejected: 4 });
  expect(receiver.accepted).toHaveLength(4);
});

test("of two senders, only one sends each event", async () => {
  const { project, runOnce, events } = await openJournal();
  for (let count = 0; count < 30; count++) await runOnce();
  const receiver = await startReceiver();
  project.env.OPENLINEAGE_URL = receiver.url;
  const results = await Promise.all([1, 2].map(() => flushEvents(project, () => {})));
  expect(receiver.accepted).toEqual(withoutEarlyOutputs(await events()));
  expect(results.map(({ waiting }) => waiting)).toEqual([0, 0]);
});

describe("settings", () => {
  test.for([
    [{}, "no backend is set", 0],
    [{ OPENLINEAGE_URL: "marquez:5000" }, "OPENLINEAGE_URL is not an HTTP URL", 1],
  ])("with %o, events wait for a flush that has a backend", async ([env, reason, warned]) => {
    const { project, runOnce, warn, warnings } = await openJournal(emptyProject(env));
    await runOnce();
    expect(warnings).toHaveLength(warned);
    expect(await flushEvents(project, warn)).toEqual({ sent: 0, waiting: 4, rejected: 0 });
    expect(warnings.at(-1)).toContain(reason);

    const receiver = await startReceiver();
    await flushEvents({ ...project, env: { OPENLINEAGE_URL: receiver.url } }, warn);
    expect(outline(receiver.accepted)).toEqual(ONE_RUN);
  });

  test("OPENLINEAGE_DISABLED stores events and sends none", async () => {
    const { receiver, runOnce, flush } = await withBackend(undefined, {
      OPENLINEAGE_DISABLED: "True",
    });
    await runOnce();
    expect(await flush()).toMatchObject({ waiting: 4 });
    expect(receiver.requests).toEqual([]);
  });

  test.for([
    { base: "/file", env: {}, path: "/file/in" },
    { base: "/file/", env: { OPENLINEAGE_ENDPOINT: "/v2?team=a" }, path: "/file/v2?team=a" },
    {
      base: "/file/in",
      env: { OPENLINEAGE_API_KEY: "env-key\n" },
      path: "/file/in",
      key: "env-key",
    },
  ])("the project's URL $base with $env", async ({ base, env, path, key = "file-key" }) => {
    const receiver = await startReceiver();
    const settings = { url: receiver.url + base, endpoint: "in", api_key: "file-key" };
    await (await openJournal(emptyProject(env, settings))).runOnce();
    expect(receiver.requests[0]).toMatchObject({
      url: path,
      headers: { authorization: `Bearer ${key}` },
    });
  });

  test("OPENLINEAGE_URL overrides the project's", async () => {
    const [inFile, inEnv] = [await startReceiver(), await startReceiver()];
    const project = emptyProject({ OPENLINEAGE_URL: inEnv.url }, { url: inFile.url });
    await (await openJournal(project)).runOnce();
    expect([inFile.requests.length, inEnv.requests.length]).toEqual([0, 4]);
  });
});

describe("credentials", () => {
  test.for([
    ["a key", (host) => ({ OPENLINEAGE_URL: `http://${host}`, OPENLINEAGE_API_KEY: "Canary@9" })],
    ["a password", (host) => ({ OPENLINEAGE_URL: `http://me:Canary%409@${host}` })],
    ["a query", (host) => ({ OPENLINEAGE_URL: `http://${host}/?code=Canary@9` })],
    ["a wrong URL", (host) => ({ OPENLINEAGE_URL: `htp://me:Canary@9@${host}` })],
  ])("L1 %s is in no warning or stored row, even if the backend repeats it", async ([, env]) => {
    const receiver = await startReceiver((request) => ({
      status: request.body.eventType === "START" ? 400 : 401,
      body: `${request.url} ${request.headers.authorization}`,
    }));
    const { project, runOnce, warnings } = await openJournal(emptyProject(env(receiver.host)));
    await runOnce();
    const stored = readdirSync(project.stateFolder)
      .filter((name) => name.startsWith("store.db"))
      .map((name) => readFileSync(join(project.stateFolder, name), "latin1"));
    expect(warnings).not.toEqual([]);
    for (const spelling of ["Canary", btoa("me:Canary@9")]) {
      expect([...warnings, ...stored].some((text) => text.includes(spelling))).toBe(false);
    }
  });

  test("a user and password in the URL are sent as basic authentication", async () => {
    const receiver = await startReceiver();
    const env = { OPENLINEAGE_URL: `http://me:Canary%409@${receiver.host}` };
    await (await openJournal(emptyProject(env))).runOnce();
    expect(receiver.requests[0].headers.authorization).toBe(`Basic ${btoa("me:Canary@9")}`);
  });

  test("L1 a redirect to another origin is not followed", async () => {
    const other = await startReceiver();
    const { runOnce, warnings, store } = await withBackend(
      () => ({ status: 307, headers: { location: `${other.url}/in?key=Canary@9` } }),
      { OPENLINEAGE_API_KEY: "Canary@9" },
    );
    await runOnce();
    expect(other.requests).toEqual([]);
    expect(warnings).toEqual([expect.stringContaining(`a redirect to ${other.url}/in)`)]);
    expect(await store.events.countWaiting()).toBe(4);
  });

  test.for([
    [308, 0],
    [302, 4],
  ])("after HTTP %i within the origin, %i events wait", async ([status, waiting]) => {
    const { runOnce, store } = await withBackend(({ url }) =>
      url === "/moved" ? 200 : { status, headers: { location: "/moved" } },
    );
    await runOnce();
    expect(await store.events.countWaiting()).toBe(waiting);
  });
});
