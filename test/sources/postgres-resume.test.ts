import { afterAll, beforeAll, expect, test } from "vitest";
import { writtenSince } from "../../src/sources/postgres/resumption.ts";
import { startPostgres } from "../support/postgres.ts";
import { createRole, databaseWith, openSession, startRead } from "./postgres-support.ts";

// A server of its own: a transaction open in any database makes newer rows look changed.
let server;
beforeAll(async () => void (server = await startPostgres({ settings: { autovacuum: "off" } })));
afterAll(() => server.stop());

function createTable(key = "primary key") {
  return server.query(`
    drop schema public cascade; create schema public; create type size as enum ('s');
    create table t (id int ${key}, note text default 'a', size size default 's');
    insert into t select generate_series(10, 90, 10)`);
}

/** Reads the table, and gives a function that says which of those chunks a later attempt may keep. */
async function firstAttempt(spec = {}) {
  const whole = { table: "t", chunkRows: 3, ...spec };
  const first = await startRead(server.url, whole);
  const counts = (await first.rowsByChunk()).map((rows) => rows.length);
  const { chunks, snapshot } = JSON.parse(
    JSON.stringify({ chunks: first.read.chunks, snapshot: first.read.resumption.snapshot }),
  );
  await first.read[Symbol.asyncDispose]();
  return async (url = server.url) => {
    await using read = (await startRead(url, whole, { earlierChunks: chunks })).read;
    const kept = chunks.map((chunk, i) =>
      read.resumption.isUnchanged(chunk, { snapshot, rows: counts[i] }),
    );
    return {
      reusesChunks: JSON.stringify(read.chunks) === JSON.stringify(chunks),
      kept: await Promise.all(kept),
    };
  };
}

test.for([
  ["select 1", [true, true, true]],
  ["update t set note = 'b' where id = 50", [true, false, true]],
  ["delete from t where id = 10", [false, true, true]],
  ["insert into t values (-5), (500)", [false, true, false]],
  ["update t set id = 11 where id = 20", [false, true, true]],
  ["vacuum freeze t", [true, true, true]],
  ["alter table t drop note; alter table t add note text default 'b'", [false, false, false]],
  ["alter type size rename value 's' to 'small'", [false, false, false]],
  ["truncate t; insert into t select generate_series(10, 90, 10)", [false, false, false]],
])("after '%s', the chunks kept are %j", async ([change, kept]) => {
  await createTable();
  const resume = await firstAttempt();
  await server.query(change);
  expect(await resume()).toEqual({ reusesChunks: true, kept });
});

test("a subtransaction that was open during the first read counts as a change", async () => {
  await createTable();
  const writer = await openSession(server.url);
  await writer.query("begin; savepoint s; update t set note = 'late' where id = 90; release s");
  await server.query("select txid_current()");
  const resume = await firstAttempt();
  await writer.query("commit");
  expect((await resume()).kept).toEqual([true, true, false]);
});

test("chunks survive a restart", async () => {
  await createTable();
  const resume = await firstAttempt();
  await server.restart();
  expect((await resume()).kept).toEqual([true, true, true]);
});

test("ctid chunks hold until the table is rewritten", async () => {
  await createTable("");
  const resume = await firstAttempt();
  await server.query("update t set note = 'b' where id = 10");
  expect(await resume()).toEqual({ reusesChunks: true, kept: [false, true, false] });
  await server.query("vacuum full t");
  expect(await resume()).toEqual({ reusesChunks: false, kept: [false, false, false] });
});

test("nothing is kept for another key, or a copy of the database", async () => {
  await createTable();
  const resume = await firstAttempt();
  const copy = server.url.replace(/postgres$/, "copy");
  await (await openSession(server.url)).query("create database copy template postgres");
  expect((await resume(copy)).kept).toEqual([false, false, false]);
  await server.query("alter table t drop constraint t_pkey, add primary key (note, id)");
  expect(await resume()).toEqual({ reusesChunks: false, kept: [false, false, false] });
});

test.for([
  [{ filter: `id between 20 and 80 and lower("note") in ('a', 'b'::text)` }, true],
  [{ filter: "id > extract(second from now())" }, false],
  [{ filter: "random() < 2" }, false],
  [{ filter: "current_date > '2000-01-01'" }, false],
  [{ filter: "'today'::date > '2000-01-01'" }, false],
  [{ filter: "id in (select id from t)" }, false],
  [{ table: "v" }, false],
  [{ table: undefined, query: "table t" }, false],
])("a read of %o can be resumed: %s", async ([spec, isResumable]) => {
  await createTable();
  await server.query("create view v as table t");
  const { read } = await startRead(server.url, { table: "t", ...spec });
  expect(read.resumption !== undefined).toBe(isResumable);
});

test("rows written across a wraparound count as changed", async () => {
  const moment = (xid) => ({ subject: "", xmin: String(xid), xmax: String(xid) });
  const earlier = moment(2 ** 33 - 10);
  const written = await server.query(`
    select xmin::text from unnest('{500, 4294967285, 4294967286, 4294967295, 3, 19}'::xid[]) xmin
    where ${writtenSince(earlier, moment(2 ** 33 + 20))}`);
  expect(written.map(({ xmin }) => xmin)).toEqual(["4294967286", "4294967295", "3", "19"]);
  expect(writtenSince(earlier, moment(2 ** 34))).toBeUndefined();
  expect(writtenSince(earlier, moment(5))).toBeUndefined();
});

test("a role that may not identify the cluster reads without resumption", async () => {
  const database = await databaseWith(`create table t as select 1; grant select on t to public;
    revoke execute on function pg_control_system from public`);
  const { read, allRows } = await startRead((await createRole(database)).url, { table: "t" });
  expect(read.resumption).toBeUndefined();
  expect(await allRows()).toEqual(["1"]);
});
