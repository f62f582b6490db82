import { chown, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Client } from "pg";
import { expect, onTestFinished, test } from "vitest";
import { capture } from "../../scripts/lib/commands.mjs";
import { startPostgres } from "../support/postgres.ts";
import { append, loading, merge, SINKS, sourceDatabase } from "../support/sinks.ts";

const XMIN = { incremental_strategy: "xmin" };
const TABLE =
  "create table s (id int primary key, v text); insert into s values (1, 'a'), (2, 'b')";

test.each([
  ["merge", merge()],
  ["append", append()],
])("a %s takes once what a transaction had open during a read", async (_, keys) => {
  const db = await sourceDatabase(TABLE);
  const slow = new Client({ connectionString: db.url });
  await slow.connect();
  onTestFinished(() => slow.end());
  await slow.query("begin; savepoint inner_one; insert into s values (3, 'slow')");
  await db.query("insert into s values (4, 'quick')");
  const p = loading(SINKS[0]);
  await p.load(db.table("s", XMIN), keys);
  await slow.query("commit");
  expect(await p.load(db.table("s", XMIN), keys)).toMatchObject({
    inserted_rows: 1,
    updated_rows: 0,
  });
  expect(await p.rows("v")).toEqual([["a"], ["b"], ["quick"], ["slow"]]);
});

test("a view is refused, with what to use instead", async () => {
  const db = await sourceDatabase(`${TABLE}; create view v as select * from s`);
  expect(await loading(SINKS[0]).refusal(db.table("v", XMIN), merge("id"))).toContain(
    "snapshot_diff",
  );
});

/** Sets the next transaction id of a stopped cluster, whose rows are all frozen. */
const jumpTo =
  (xid) =>
  async ({ bin, options }) => {
    const segment = join(
      options.cwd,
      "data/pg_xact",
      (xid >>> 20).toString(16).toUpperCase().padStart(4, "0"),
    );
    await writeFile(segment, "");
    await truncate(segment, 2 ** 18);
    await chown(segment, options.uid ?? -1, options.gid ?? -1);
    await capture(
      join(bin, "pg_resetwal"),
      ["-x", String(xid), "-u", String(xid - 100), "data"],
      options,
    );
  };

test("changes on both sides of a real wraparound are read, and no others", async () => {
  await using server = await startPostgres({ settings: { autovacuum: "off" } });
  await server.query("vacuum freeze");
  await server.restart(jumpTo(2 ** 32 - 40));
  await server.query(TABLE);
  const p = loading(SINKS[0]);
  const source = { type: "postgres", url: server.url, table: "s", options: XMIN };
  await p.load(source, merge());
  await server.query("update s set v = 'before' where id = 1");
  await server.query(
    "do $$ begin for i in 1..60 loop perform txid_current(); commit; end loop; end $$",
  );
  await server.query("insert into s values (3, 'after')");
  expect(await p.load(source, merge())).toMatchObject({ extracted_rows: 2 });
  expect(await p.rows("id, v, __rowprint__xmin < 100")).toEqual([
    ["1", "before", "false"],
    ["2", "b", "false"],
    ["3", "after", "true"],
  ]);
  expect(await p.load(source, merge())).toMatchObject({ extracted_rows: 0 });
  expect(p.warnings).toEqual([]);
});
