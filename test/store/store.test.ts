import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, test } from "vitest";
import { queryOnce } from "../../scripts/servers/postgres.mjs";
import { listEvents, listLoads } from "../../src/pipeline/history.ts";
import { flushEvents } from "../../src/pipeline/outboxes.ts";
import { openStore } from "../../src/store/store.ts";
import { outline } from "../support/openlineage.ts";
import {
  committed,
  emptyProject,
  ended,
  JOB,
  newLoad,
  ONE_RUN,
  openJournal,
  PIPELINE,
  STORES,
} from "./fixtures.ts";
import { inProcess } from "./processes.ts";

const storeFile = (project) => join(project.stateFolder, "store.db");

async function projectWithStore() {
  const project = emptyProject();
  await (await openStore(project))[Symbol.asyncDispose]();
  return project;
}

describe("the SQLite file", () => {
  test("the folder keeps itself out of git", async () => {
    const project = await projectWithStore();
    expect(readFileSync(join(project.stateFolder, ".gitignore"), "utf8")).toBe("*\n");
  });

  test("runs leave no lock files behind", async () => {
    const { runOnce, project } = await openJournal();
    await runOnce();
    expect(readdirSync(join(project.stateFolder, "locks"))).toEqual([]);
  });

  test("a project with no store has none, and gets none", async () => {
    const project = emptyProject();
    expect(await listLoads(project, {})).toEqual([]);
    expect(await listEvents(project)).toEqual([]);
    expect(await flushEvents(project, () => {})).toEqual({ sent: 0, waiting: 0, rejected: 0 });
    expect(existsSync(project.stateFolder)).toBe(false);
  });

  test("a store from a newer release is refused, and names that release", async () => {
    const project = await projectWithStore();
    const database = new DatabaseSync(storeFile(project));
    database.exec("insert into migrations values (999, '2040-01-01T00:00:00.000000Z', '9.1.0')");
    database.close();
    await expect(openStore(project)).rejects.toMatchObject({
      code: "state",
      hint: "Upgrade rowprint to 9.1.0 or later.",
    });
  });

  test("W5 a damaged store fails, and is left as it is", async () => {
    const project = await projectWithStore();
    const garbage = "not a database ".repeat(100);
    writeFileSync(storeFile(project), garbage);
    for (const use of [openStore, listLoads, listEvents]) {
      await expect(use(project)).rejects.toMatchObject({
        code: "state",
        message: expect.stringContaining(storeFile(project)),
        hint: expect.stringContaining("move it away"),
      });
    }
    expect(readFileSync(storeFile(project), "utf8")).toBe(garbage);
  });

  test.for([
    ["a file in the folder's place", (project) => writeFileSync(project.stateFolder, "")],
    [
      "a folder in the file's place",
      (project) => mkdirSync(storeFile(project), { recursive: true }),
    ],
  ])("W5 %s fails", async ([, spoil]) => {
    const project = emptyProject();
    spoil(project);
    for (const use of [openStore, listLoads]) {
      await expect(use(project)).rejects.toMatchObject({
        code: "state",
        hint: expect.stringContaining("read and write"),
      });
    }
  });

  test.for([
    ["unwritable", 0o444],
    ["unreadable", 0o000],
  ])("W5 an %s store fails", async ([, mode]) => {
    const project = await projectWithStore();
    chmodSync(project.root, 0o777);
    chmodSync(project.stateFolder, 0o777);
    chmodSync(storeFile(project), mode);
    // Permissions don't bind root, so the process gives that up.
    const body = `
      if (process.getuid() === 0) process.setuid(65534);
      await openStore(project).catch((error) => (process.exitCode = error.code === "state" ? 7 : 1));`;
    expect(await inProcess(project, body).exitCode).toBe(7);
  });
});

describe.each(STORES)("sharing $name", ({ newProject }) => {
  test("several processes create, migrate and write at once", async () => {
    const project = newProject();
    const body = `
      await pause();
      const store = await openStore(project);
      for (let i = 0; i < 10; i++) {
        const run = await startRun({ store, project, pipeline: input, warn: console.error });
        await run.finish("committed");
      }
      await store[Symbol.asyncDispose]();`;
    const children = [1, 2, 3, 4].map(() => inProcess(project, body, PIPELINE));
    await Promise.all(children.map(({ paused }) => paused));
    for (const child of children) child.resume();
    expect(await Promise.all(children.map(({ exitCode }) => exitCode))).toEqual([0, 0, 0, 0]);
    expect(await listEvents(project)).toHaveLength(80);
  });

  test("several stores in one process write at once", async () => {
    const project = newProject();
    await Promise.all([1, 2, 3].map(async () => (await openJournal(project)).runOnce()));
    expect(await listLoads(project)).toHaveLength(3);
  });
});

describe.each(STORES)("locks in $name", ({ newProject }) => {
  test.for(["orders", "../../a/b", "Ünï\0code ".repeat(200), ""])(
    "a lock has one holder at a time (name %#)",
    async (name) => {
      const { store } = await openJournal(newProject());
      const held = await store.tryLock(name);
      expect(await store.tryLock(name)).toBeUndefined();
      expect(await store.tryLock(`${name}2`)).toBeDefined();
      await held[Symbol.asyncDispose]();
      expect(await store.tryLock(name)).toBeDefined();
    },
  );

  test("another process holds a lock until it is killed", async () => {
    const { store, project } = await openJournal(newProject());
    const body = `globalThis.lock = await (await openStore(project)).tryLock("a"); await pause();`;
    const holder = inProcess(project, body);
    await holder.paused;
    expect(await store.tryLock("a")).toBeUndefined();
    await holder.kill();
    expect(await store.tryLock("a")).toBeDefined();
  });
});

describe.each(STORES)("history in $name", ({ newProject }) => {
  test("loads come back whole and newest last, by time, table and status", async () => {
    const { start, project } = await openJournal(newProject());
    const run = await start();
    const loads = [
      committed(newLoad(run, { extracted_rows: 2 ** 40, checkpoint_to: "9007199254740993" })),
      ended(newLoad(run, { target_schema: "" }), "failed", "No 🦉"),
      committed(newLoad(run, { target_table: "ord%" })),
    ];
    for (const load of loads.toReversed()) {
      await (await run.startLoad({ ...load, status: "started" }, JOB)).finish(load);
    }
    await run.finish("failed");

    expect(await listLoads(project, {})).toEqual(loads);
    expect(await listLoads(project, { since: loads[1].started_at })).toEqual(loads.slice(1));
    expect(await listLoads(project, { table: "orders" })).toEqual(loads.slice(0, 2));
    expect(await listLoads(project, { table: "raw.orders" })).toEqual([loads[0]]);
    expect(await listLoads(project, { table: "ord%" })).toEqual([loads[2]]);
    expect(await listLoads(project, { table: "orders", status: "failed" })).toEqual([loads[1]]);
  });

  test("X1 an error that quotes a NUL is kept to its end", async () => {
    const { runOnce, project } = await openJournal(newProject());
    await runOnce({ end: (load) => ended(load, "failed", "ab\0cd") });
    expect(await listLoads(project, {})).toMatchObject([{ error_message: "ab␀cd" }]);
  });

  test("a run and a load that are finished twice end once", async () => {
    const { start, project } = await openJournal(newProject());
    const run = await start();
    const load = newLoad(run);
    const journal = await run.startLoad(load, JOB);
    await journal.finish(committed(load));
    await journal.finish(ended(load, "failed", "late"));
    await run.finish("committed");
    await run.finish("failed");
    expect(outline(await listEvents(project))).toEqual(ONE_RUN);
    expect(await listLoads(project, {})).toMatchObject([{ status: "committed" }]);
  });

  test("a sink's failed and cancelled loads are unmirrored until marked", async () => {
    const { store, runOnce } = await openJournal(newProject());
    await runOnce();
    const failed = await runOnce({ end: (load) => ended(load, "failed", "no") });
    const cancelled = await runOnce({ end: (load) => ended(load, "cancelled") });
    await runOnce({ end: (load) => ended(load, "failed", "no"), job: { ...JOB, sink: "lake" } });
    expect(await store.unmirroredLoads(JOB.sink)).toEqual([failed, cancelled]);
    await store.markMirrored([failed.load_id]);
    expect(await store.unmirroredLoads(JOB.sink)).toEqual([cancelled]);
  });
});

test("a process whose PostgreSQL locks are lost writes no more", async () => {
  const { project, start, store } = await openJournal(STORES[1].newProject());
  const run = await start();
  await queryOnce(
    project.stateUrl,
    "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and query like '%pg_try_advisory%' and pid <> pg_backend_pid()",
  );
  await expect.poll(() => store.events.list().then(String, String)).toContain("this run's locks");
  await expect(run.startLoad(newLoad(run), JOB)).rejects.toMatchObject({ code: "state" });
  expect(await listLoads(project)).toEqual([]);
});
