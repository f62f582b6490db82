import { describe, expect, test } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { queryOnce } from "../../scripts/servers/postgres.mjs";
import { append, file, loading, merge, SINKS, sourceDatabase } from "../support/sinks.ts";
import { startPaused } from "../support/pausing.ts";

describe.each(SINKS)("runs side by side on $name", (sink) => {
  test("W4: a second run of the same load is refused, even under another name", async () => {
    const p = loading(sink, { "a.csv": "id\n1\n" });
    p.write("m.json", p.manifest(file("a.csv"), append()));
    const first = await startPaused(p, ["run", "m.json"], "staged");
    expect(await p.refusal(file("a.csv"), append(), { name: "renamed" })).toContain(
      "Another run is already loading",
    );
    expect((await first.resume()).code).toBe(0);
    expect(await p.rows("id")).toEqual([["1"]]);
  });

  test("W4: two projects that race for one checkpoint do not both win", async () => {
    const p = loading(sink, { "a.csv": "id\n1\n", "other/rowprint.yaml": "" });
    p.write("m.json", p.manifest(file("a.csv"), append()));
    const first = await startPaused(p, ["run", "m.json", "--project", "other"], "staged");
    await p.load(file("a.csv"), append());
    const { code, stdout, stderr } = await first.resume();
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("Another run loaded")]);
    expect(await p.rows("id")).toEqual([["1"]]);
  });

  test("W4: two pipelines merge into one table, though they disagree on a type", async () => {
    const p = loading(sink, { "a.csv": "id,v\n1,1\n", "b.csv": "id,v,w\n2,2.5,x\n" });
    p.write("m.json", p.manifest(file("a.csv"), merge("id")));
    const first = await startPaused(p, ["run", "m.json"], "staged");
    await p.load(file("b.csv"), merge("id"));
    expect((await first.resume()).code).toBe(0);
    expect(await p.rows("id, v, w")).toEqual([
      ["1", "1.0", null],
      ["2", "2.5", "x"],
    ]);
    expect((await p.load(file("b.csv"), merge("id"))).loaded_rows).toBe(0);
  });

  test.each(["SIGINT", "SIGTERM"])(
    "%s cancels the load, and the next run resumes it",
    async (signal) => {
      const db = await sourceDatabase(
        "create table s (id int primary key); insert into s select generate_series(1, 300); analyze s",
      );
      const p = loading(sink);
      p.write("m.json", p.manifest(db.table("s", { chunk_rows: 100, max_threads: 1 })));
      const { json, code } = await p.json(["run", "m.json"], {
        ROWPRINT_CRASH_AT: `chunk_staged:1:${signal}`,
      });
      expect([code, json.status, json.loads[0].status, await p.has("t")]).toEqual([
        1,
        "cancelled",
        "cancelled",
        false,
      ]);
      expect((await p.cli(["run", "m.json"])).stderr).toContain("chunks kept");
      expect(await p.rows("count(distinct id), count(*)")).toEqual([["300", "300"]]);
    },
  );

  test("W5: refreshing one table leaves another's checkpoint alone", async () => {
    const p = loading(sink, { "a.csv": "id\n1\n", "b.csv": "id\n2\n" });
    p.write("m.json", {
      defaults: { sink: { ...p.keys, ...append() } },
      tables: [{ source: file("a.csv") }, { source: file("b.csv") }],
    });
    await p.cli(["run", "m.json"]);
    const before = (await p.json(["state", "m.json"])).json;
    expect(
      (await p.json(["run", "m.json", "--select", "a", "--full-refresh"])).json.loads,
    ).toHaveLength(1);
    const after = (await p.json(["state", "m.json"])).json;
    expect([after[0].counter, after[1]]).toEqual([2, before[1]]);
  });
});

test("a server restart in mid-read is ridden out, in the same load", async () => {
  await using server = await startPostgres();
  await queryOnce(
    server.url,
    "create table s (id int primary key); insert into s select generate_series(1, 500); analyze s",
  );
  const p = loading(SINKS[0]);
  p.write(
    "m.json",
    p.manifest({
      type: "postgres",
      url: server.url,
      table: "s",
      options: { chunk_rows: 100, max_threads: 1 },
    }),
  );
  const running = await startPaused(p, ["run", "m.json", "--json"], "chunk_staged");
  await server.restart();
  const { stdout, stderr } = await running.resume();
  expect(stderr).toContain("Trying again");
  expect(JSON.parse(stdout).loads).toMatchObject([{ status: "committed", loaded_rows: 500 }]);
  expect(await p.rows("count(distinct id), count(distinct __rowprint__load_id)")).toEqual([
    ["500", "1"],
  ]);
});

test("max_threads bounds chunks and tables together, and chunks share one snapshot", async () => {
  const tables = ["a", "b", "c"].map(
    (name) =>
      `create table ${name} (id int primary key); insert into ${name} select generate_series(1, 800);`,
  );
  const db = await sourceDatabase(`${tables.join("")} analyze`);
  const p = loading(SINKS[1]);
  let most = 0;
  let isDone = false;
  const running = p
    .runManifest(
      p.manifest(db.table("public.*", { chunk_rows: 100, max_threads: 2 }), { table: "*" }),
    )
    .finally(() => (isDone = true));
  while (!isDone) {
    // One row moves from the first chunk to the last, so a torn read would miss or repeat it.
    const [{ count }] =
      await db.query(`with moved as (update a set id = id + 1000 where id = (select min(id) from a))
      select count(*) from pg_stat_activity where datname = current_database() and xact_start is not null and application_name = 'rowprint'`);
    most = Math.max(most, Number(count));
  }
  expect((await running).status).toBe("committed");
  expect(most).toBe(2);
  expect(
    await p.rows("count(*), max(id) - min(id) < 1800, count(distinct id % 1000)", "a"),
  ).toEqual([["800", "true", "800"]]);
});
