import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { mysqlDatabase, ownMysql, startMysql, WITH_GTIDS } from "../support/mysql.ts";
import { nested } from "../support/sinks.ts";
import { purgeLog } from "./mysql-log.ts";
import { capturing, HISTORY, LOG } from "./support.ts";

const TABLE = "create table t (id int primary key, v text, doc json)";
const errorsOf = async (p) => (await p.attempt()).loads.map((load) => load.error_message);
const problemsOf = async (p) =>
  (await p.json(["check", "m.json"])).json.tables.map(({ problem }) => problem);

/** A table `t` whose snapshot is loaded. */
async function followed(setUp, keys = {}, serverUrl?) {
  const db = await mysqlDatabase(setUp, serverUrl);
  const p = capturing({ t: [db.source("t"), keys] });
  await p.run();
  return { db, p };
}

test("D2, D3, D4: each value lands under the name that it had when it was written", async () => {
  const { db, p } = await followed(
    "create table t (id int primary key, a int, b enum('x', 'y'), c int)",
  );
  await db.query(`insert into t values (1, 10, 'y', 30);
    alter table t add mid int after id; insert into t values (2, 5, 11, 'x', 31);
    alter table t drop a; insert into t values (3, 6, 'y', 32);
    alter table t modify c bigint first, modify b enum('y', 'z', 'x'); insert into t values (5000000000, 4, 7, 'y');
    alter table t add tier text; update t set tier = 'gold' where id = 4`);
  await p.run();
  expect(await p.shown("id, mid, a, b, c, tier", "t")).toEqual([
    "1 null 10 y 30 null",
    "2 5 11 x 31 null",
    "3 6 null y 32 null",
    "4 7 null y 5000000000 gold",
  ]);
  await db.query("alter table t add place int not null default 3");
  await p.run();
  expect(p.warnings.at(-1)).toMatch(/If place got a default.*backfill/);
});

test("D4: a change of type alters no earlier value, and old rows that may differ are reported", async () => {
  const { db, p } = await followed(
    "create table t (id int primary key, v varbinary(9), n int, k int)",
  );
  await db.query(`insert into t (id, v) values (1, 'beef'); alter table t modify v varchar(9);
    insert into t (id, v) values (2, 'cafe'); alter table t add index k (k), add fresh int;
    alter table t drop n; alter table t add column N int, change k k int comment 'a, modify b'`);
  await p.run();
  expect(await p.shown("id, decode(v)", "t")).toEqual(["1 beef", "2 cafe"]);
  expect(p.warnings.join().match(/(?<=redefined ).*?(?= in )/g)).toEqual(["v", "k, N"]);
});

test("a column that the account may not read is not taken from the log", async () => {
  const db = await mysqlDatabase("create table t (id int primary key, secret text, v int)");
  const { user, url } = await db.account();
  await db.query(`grant replication client, replication slave on *.* to ${user};
    grant lock tables on ${db.name}.* to ${user}; grant insert on t to ${user}`);
  const p = capturing({ t: [{ ...db.source("t"), url }] });
  expect(await problemsOf(p)).toEqual([expect.stringMatching(/GRANT SELECT ON \S+`t` TO/)]);
  await db.query(`revoke insert on t from ${user}; grant select (id, v) on t to ${user}`);
  await p.run();
  await db.query("insert into t values (1, 'hidden', 2)");
  await p.run();
  expect(await p.shown("id, v", "t")).toEqual(["1 2"]);
  expect(await p.types("t")).not.toHaveProperty("secret");
});

test("an excluded column may have a technical column's name", async () => {
  const db = await mysqlDatabase("create table t (id int primary key, __rowprint__op text)");
  const p = capturing({ t: [db.source("t", { exclude: "__rowprint__op" }), LOG] });
  await p.run();
  await db.query("insert into t values (1, 'delete')");
  await p.run();
  expect(await p.inOrder("__rowprint__op, id", "t")).toEqual(["insert 1"]);
});

test("P2, P4, P5: key changes, deletes and truncates, with children and history", async () => {
  const db =
    await mysqlDatabase(`create table tå (id int primary key, n int not null, tags json); create table other like tå;
    insert into tå values (10, 1, '["a"]'), (11, 1, '["b"]')`);
  const p = capturing({ mirror: [db.source("tå"), nested()], history: [db.source("tå"), HISTORY] });
  await p.run();
  await db.query(
    "update tå set id = 20 where id = 10; delete from tå where id = 11; truncate other",
  );
  await p.run();
  expect([await p.shown("id", "mirror"), await p.shown("value", "mirror__tags")]).toEqual([
    ["20"],
    ["a"],
  ]);
  await db.query(`insert into tå values (1, 1, '["x"]'); use mysql;
    /* truncate other */ TRUNCATE TABLE \`${db.name}\` . tå; insert into ${db.name}.tå values (2, 1, '["y"]')`);
  await p.run();
  expect([await p.shown("id", "mirror"), await p.shown("value", "mirror__tags")]).toEqual([
    ["2"],
    ["y"],
  ]);
  expect(await p.shown("list(id) filter (__rowprint__is_current)", "history")).toEqual(["[2]"]);
  expect([await p.quarantine(), p.warnings]).toEqual([[], []]);
});

test("a snapshot waits for an open write, which then arrives once", async () => {
  const db = await mysqlDatabase(TABLE);
  const open = await db.session();
  await open.query("begin; insert into t (id) values (1)");
  const p = capturing({
    t: [db.source("t"), { ...LOG, options: { technical_columns_naming: "olake" } }],
  });
  const running = p.run();
  await vi.waitFor(
    () => expect(p.warnings.join()).toContain("waits for the open transactions"),
    30_000,
  );
  await open.query("commit");
  await running;
  await db.query("update t set v = 'a'");
  await p.run();
  expect(await p.inOrder("_op_type, id", "t")).toEqual(["r 1", "u 1"]);
  const [[file, offset]] = await p.rows("max(_cdc_binlog_file_name), max(_cdc_binlog_file_pos)");
  const [[, , type]] = await db.query(`show binlog events in ? from ${offset} limit 1`, [file]);
  expect(type).toBe("Gtid");
});

test("`check` refuses a view and a table without transactions, and a run tells of what is not logged", async () => {
  const db =
    await mysqlDatabase(`${TABLE}; create view v as select * from t; create table m (id int primary key) engine = MyISAM;
    create table child (id int primary key, constraint owner foreign key (id) references t (id) on delete cascade);
    create table parts (id int primary key) partition by hash (id) partitions 2`);
  const p = capturing({ v: [db.source("v"), LOG], m: [db.source("m")] });
  expect(await problemsOf(p)).toEqual([
    expect.stringContaining("is not a table"),
    expect.stringContaining("MyISAM"),
  ]);
  p.use({ child: [db.source("child")], parts: [db.source("parts")] });
  await p.run();
  await db.query(
    "insert into t (id) values (1); insert into child values (1); insert into parts values (1), (2); alter table parts truncate partition p0",
  );
  await p.run();
  expect(p.warnings.join("\n")).toMatch(
    /partition of \S+parts was dropped or truncated.*--full-refresh/,
  );
  await db.query("delete from t");
  await p.run();
  // MySQL logs a cascade from 9.6 on.
  const isMissed = (await p.shown("id", "child")).length > 0;
  expect(/foreign key owner .* cascading/.test(p.warnings.join())).toBe(isMissed);
});

// What one session spoils here would stop every reader of a shared server.
describe("on a server with MySQL 8's defaults, west of UTC", () => {
  const settings = {
    gtid_mode: "OFF",
    enforce_gtid_consistency: "OFF",
    default_time_zone: "-07:00",
  };
  let server;
  beforeAll(async () => void (server = await startMysql({ settings })));
  afterAll(() => server?.stop());

  test("G4: `check` gives the statements that the server and an account need, and they are enough", async () => {
    const db = await mysqlDatabase(TABLE, server.url);
    const { user, url } = await db.account();
    await db.query(`grant select on t to ${user}; set global binlog_format = 'MIXED', global binlog_row_image = 'MINIMAL',
      global binlog_row_value_options = 'PARTIAL_JSON', global binlog_transaction_compression = 'ON'`);
    const p = capturing({ t: [{ ...db.source("t"), url }] });
    const [problem] = await problemsOf(p);
    const statements = problem.match(/(?<=Run )[A-Z].*?;/g);
    expect(statements).toHaveLength(8);
    for (const statement of statements) await db.query(statement);
    await p.run();
    await db.query("insert into t (id) values (1)");
    await p.run();
    expect(await p.shown("id", "t")).toEqual(["1"]);
    expect(JSON.stringify([problem, await p.events(), await p.positions()])).not.toContain(
      "Canary9",
    );
  });

  test("G4: what the log does not give in full stops the run and says why, until a new snapshot", async () => {
    await server.query("set global binlog_row_metadata = 'FULL'");
    const { db, p } = await followed(
      `${TABLE}; insert into t values (1, '', json_object('a', 1, 'b', repeat('x', 99)))`,
      {},
      server.url,
    );
    const write = "update t set v = concat(v, 'x'), doc = json_set(doc, '$.a', length(v))";
    for (const [sql, reason] of [
      [`set binlog_format = 'STATEMENT'; ${write}`, "binlog_format = 'ROW'"],
      [`set binlog_row_image = 'MINIMAL'; ${write}`, "binlog_row_image = 'FULL'"],
      [`set binlog_row_value_options = 'PARTIAL_JSON'; ${write}`, "binlog_row_value_options = ''"],
      [
        `set binlog_transaction_compression = 'ON'; ${write}`,
        "binlog_transaction_compression = 'OFF'",
      ],
      [
        `set global binlog_row_metadata = 'MINIMAL'; ${write}; set global binlog_row_metadata = 'FULL'`,
        "binlog_row_metadata = 'FULL'",
      ],
      [`xa start 'x'; ${write}; xa end 'x'; xa prepare 'x'; xa rollback 'x'`, "XA transaction"],
      ["create table fresh like t; rename table t to stale, fresh to t", "dropped, renamed"],
      [`drop table if exists stale, t; ${TABLE}`, "dropped, renamed"],
    ]) {
      await db.query(sql);
      expect(await errorsOf(p), sql).toEqual([
        expect.stringMatching(new RegExp(`gap.*${reason}.*--full-refresh`, "s")),
      ]);
      await p.run({ fullRefresh: true });
      expect(await p.rows("id, v, doc"), sql).toEqual(await db.query("select * from t"));
    }

    await db.query(`create table other like t; insert into t (id) values (2);
      set binlog_row_image = 'MINIMAL'; insert into other (id) values (1); set binlog_format = 'STATEMENT'; update other set v = 't'`);
    await p.run();
    expect([await p.shown("id", "t"), p.warnings]).toEqual([
      ["2"],
      [expect.stringContaining("as statements")],
    ]);
  });

  test("T5: the server's and the process's time zones change no value and no cursor", async () => {
    await server.query("set global binlog_row_metadata = 'FULL'");
    const db = await mysqlDatabase(
      "create table t (id int primary key, d date, dt datetime, ts timestamp)",
      server.url,
    );
    const p = capturing({
      logged: [db.source("t")],
      cursor: [db.table("t", { incremental_column: "ts" }), LOG],
    });
    for (const id of [1, 2]) {
      await db.query(
        `insert into t values (${id}, '2030-06-01', '2030-06-01 00:30', '2030-06-01 00:30')`,
      );
      expect(await p.cli(["run", "m.json"], { TZ: "Pacific/Auckland" })).toMatchObject({ code: 0 });
    }
    for (const table of ["logged", "cursor"])
      expect(await p.shown("id, d, dt, ts", table)).toEqual(
        [1, 2].map((id) => `${id} 2030-06-01 2030-06-01 00:30:00 2030-06-01 07:30:00+00`),
      );
  });

  test("P7, W3: only what commits arrives, in the order of the commits", async () => {
    await server.query("set global binlog_row_metadata = 'FULL'");
    const { db, p } = await followed(
      `${TABLE}; create table plain (n int) engine = MyISAM`,
      LOG,
      server.url,
    );
    const open = await db.session();
    await open.query("begin; insert into t (id) values (9)");
    // The write to MyISAM makes the server log the rows that are rolled back.
    await db.query(`begin; insert into t (id) values (1); savepoint s; insert into t (id) values (2);
      insert into plain values (1); rollback to s; insert into t (id) values (3); commit;
    begin; insert into t (id) values (4); insert into plain values (2); rollback;
    create table copied as select * from t where id = 1;
    xa start 'x'; insert into t (id) values (5); xa end 'x'; xa commit 'x' one phase`);
    await p.run();
    await open.query("commit");
    await p.run();
    expect(await p.inOrder("id", "t")).toEqual(["1", "3", "5", "9"]);
  });

  test("G3: a log that was reset is noticed, even once it has grown past the position", async () => {
    const reset = () =>
      server.query("reset binary logs and gtids").catch(() => server.query("reset master"));
    await server.query("set global binlog_row_metadata = 'FULL'");
    await reset();
    const { db, p } = await followed(TABLE, LOG, server.url);
    await db.query("insert into t (id) values (1); do sleep(1)");
    await p.run();
    await reset();
    expect(await errorsOf(p)).toEqual([expect.stringMatching(/gap.*log ends at binlog.000001/)]);
    await db.query("insert into t (id, v) values (2, repeat('x', 50000))");
    expect(await errorsOf(p)).toEqual([expect.stringMatching(/gap.*no longer the same file/)]);
    await reset();
    await p.run({ fullRefresh: true });
    await db.query("delete from t where id = 1");
    await p.run();
    expect((await p.inOrder("__rowprint__op, id", "t")).at(-1)).toBe("delete 1");
  });
});

test("G3: by its GTIDs a position moves to a replica, and to no server that lacks them", async () => {
  const [primary, replica] = await Promise.all(
    [1, 2].map((server_id) => ownMysql({ settings: { ...WITH_GTIDS, server_id } })),
  );
  const db = await mysqlDatabase(TABLE, primary.url);
  const at = (server) => ({ ...db.source("t"), url: server.url + db.name });
  async function replicate() {
    const [[executed]] = await primary.query("select @@gtid_executed");
    await replica.query(
      `start replica; do wait_for_executed_gtid_set('${executed}', 60); stop replica`,
    );
  }
  await replica.query(`change replication source to source_host = '127.0.0.1', source_port = ${primary.port},
    source_user = 'root', source_auto_position = 1, source_ssl = 1`);
  await replicate();
  await purgeLog(primary);
  const [p, behind] = [capturing({ t: [at(primary), LOG] }), capturing({ t: [at(primary), LOG] })];
  await Promise.all([p.run(), behind.run()]);
  // From 8.3 on, an id may have a tag.
  const tagged = (id) =>
    `set @id = ${id} /*!80300 , gtid_next = 'AUTOMATIC:audit' */; insert into t (id) values (@id)`;
  await db.query(`insert into t (id) values (1); ${tagged(2)}`);
  await p.run();

  p.use({ t: [at(replica), LOG] });
  expect(await errorsOf(p)).toEqual([expect.stringMatching(/gap.*another server.*lacks some/)]);
  await db.query(`insert into t (id) values (3); ${tagged(4)}`);
  await replicate();
  await replica.query(`insert into ${db.name}.t (id) values (5)`);
  await p.run();
  await replica.query(`flush binary logs; insert into ${db.name}.t (id) values (6)`);
  await p.run();
  expect(await p.inOrder("id", "t")).toEqual(["1", "2", "3", "4", "5", "6"]);

  await purgeLog(replica);
  behind.use({ t: [at(replica), LOG] });
  expect(await errorsOf(behind)).toEqual([expect.stringMatching(/gap.*has purged transactions/)]);
});
