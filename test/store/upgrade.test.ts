import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, test } from "vitest";
import { queryOnce } from "../../scripts/servers/postgres.mjs";
import { listEvents, listLoads } from "../../src/pipeline/history.ts";
import { ONE_RUN, openJournal, STORES } from "./fixtures.ts";

const BACK_TO_VERSION_3 = `
  drop table datahub_outbox;
  drop table datahub_sent;
  delete from migrations where version > 3`;

async function execute({ stateUrl, stateFolder }, sql) {
  if (stateUrl) {
    await queryOnce(stateUrl, `set search_path = rowprint; ${sql}`);
    return;
  }
  const database = new DatabaseSync(join(stateFolder, "store.db"));
  database.exec(sql);
  database.close();
}

describe.each(STORES)("an older store in $name", ({ newProject }) => {
  test("version 3 keeps its history, and all of it waits for DataHub", async () => {
    const { project, runOnce, events } = await openJournal(newProject());
    const load = await runOnce();
    const before = await events();
    await execute(project, BACK_TO_VERSION_3);

    const upgraded = await openJournal(project);
    expect(await listLoads(project)).toEqual([load]);
    expect(await listEvents(project)).toEqual(before);
    expect(await upgraded.store.datahubOutbox.countWaiting()).toBe(ONE_RUN.length);
    await upgraded.runOnce();
    expect(await upgraded.store.datahubOutbox.countWaiting()).toBe(2 * ONE_RUN.length);
  });
});
