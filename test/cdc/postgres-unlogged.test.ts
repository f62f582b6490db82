import { describe, expect, test, vi } from "vitest";
import { POSTGRES_LOG } from "./postgres-log.ts";
import { capturing, LOG } from "./support.ts";

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

describe("what PostgreSQL's log does not say", () => {
  test("values that DDL gives to existing rows are reported once, and harmless DDL is not", async () => {
    const db = await POSTGRES_LOG.start();
    await db.query(`create table t (id int primary key, cents int, a int, b int, name varchar(5), hidden int);
      insert into t values (1, 1, 1, 1, 'x', 1)`);
    const p = capturing({ t: [db.source("t", { exclude: ["hidden"] })] });
    await p.run();
    await db.query("alter table t alter name type varchar(9), alter cents set default 0");
    await p.run();
    await db.query("vacuum full t");
    await db.query("alter table t alter hidden type bigint");
    await p.run();
    expect(p.warnings).toEqual([]);

    await db.query(`alter table t alter cents type int using cents * 100, drop a;
      alter table t rename b to a; alter table t rename name to title`);
    await p.run();
    await p.run();
    expect(p.warnings.filter((text) => text.startsWith("public.t")).toSorted()).toEqual(
      matching(
        /a is another column/,
        /cents was rewritten.*--full-refresh/,
        /title was renamed from name/,
      ),
    );
  });

  test("S6: a partition that is attached with rows is reported", async () => {
    const db = await POSTGRES_LOG.start();
    await db.query("create table t (id int primary key) partition by list (id)");
    const p = capturing({ t: [db.source("t")] });
    await p.run();
    await db.query("create table early (like t); insert into early values (1)");
    await db.query(`alter table t attach partition early for values in (1);
      create table filled (like t); insert into filled values (2); alter table t attach partition filled for values in (2);
      create table empty (like t); alter table t attach partition empty for values in (3); insert into t values (3)`);
    await p.run();
    expect(p.warnings.toSorted()).toEqual(matching(/early was attached/, /filled was attached/));
  });

  test("G1: a table that was out of its publication has a gap, which --follow finds too", async () => {
    const db = await POSTGRES_LOG.start();
    await db.query("create table t (id int primary key); create publication theirs for table t");
    const p = capturing({ t: [db.source("t", { publication: "theirs" })] });
    const { done } = p.start(["run", "m.json", "--follow"]);
    await vi.waitFor(
      async () =>
        expect(
          await db.query(
            "select from pg_stat_activity where datname = current_database() and query ^@ 'START_REP'",
          ),
        ).toHaveLength(1),
      { timeout: 60_000 },
    );
    await db.query(
      "alter publication theirs drop table t; insert into t values (1); alter publication theirs add table t",
    );
    const [gap] = matching(/gap.*out of the publication theirs/);
    expect(await done).toMatchObject({ code: 1, stderr: gap });
    expect((await p.attempt()).loads).toMatchObject([{ error_message: gap }]);
    await p.run({ fullRefresh: true });
    expect(await p.shown("id", "t")).toEqual(["1"]);
  });

  test("P4: a deferrable key, which two rows may share for a moment, serves only an appended log", async () => {
    const db = await POSTGRES_LOG.start();
    await db.query(
      "create table t (id int primary key deferrable); alter table t replica identity full",
    );
    const p = capturing({ mirror: [db.source("t")], log: [db.source("t"), LOG] });
    expect((await p.json(["check", "m.json"])).json.tables.map(({ problem }) => problem)).toEqual([
      expect.stringContaining("t_pkey of public.t is deferrable"),
      null,
    ]);
  });

  test("P1: a large value that only a quarantined change had is reported", async () => {
    const db = await POSTGRES_LOG.start();
    await db.query(`create table t (id int primary key, n numeric(5), body text); alter table t alter body set storage external;
      insert into t select n, 0, repeat('a', 9000) from generate_series(1, 3) n`);
    const p = capturing({ t: [db.source("t")] });
    await p.run();
    await db.query(`update t set n = 1; update t set n = 'NaN', body = repeat('b', 9000) where id < 3;
      update t set n = 2 where id = 1`);
    await p.run();
    await db.query("update t set id = 20, n = 2 where id = 2; update t set n = 2 where id = 3");
    await p.run();
    expect(p.warnings.filter((text) => text.includes("out-of-date"))).toEqual(
      matching(/1 row .* id=1:/, /1 row .* id=2:/),
    );
  });
});
