import { readFileSync, rmSync } from "node:fs";
import { CreateMultipartUploadCommand, ListMultipartUploadsCommand } from "@aws-sdk/client-s3";
import { describe, expect, test, vi } from "vitest";
import { Engine } from "../../src/engine/engine.ts";
import { ParquetSink } from "../../src/sinks/parquet/sink.ts";
import { startPaused } from "../support/pausing.ts";
import { readWithDuckDb } from "../support/project.ts";
import { python } from "../support/python.ts";
import { faultyNetwork, s3Failure } from "../support/s3-proxy.ts";
import { download, prefixOf, S3_SINK } from "../support/s3-sink.ts";
import { append, file, jsonLines, loading, merge, nested } from "../support/sinks.ts";

const RECORD = /_rowprint\/t\/\d{10}\.json/;
const isCommit = ({ method, url, headers }) =>
  method === "PUT" && RECORD.test(url) && headers["if-none-match"] === "*";
const isCopy = ({ headers }) => "x-amz-copy-source" in headers;

function onS3(files = {}) {
  const p = loading(S3_SINK, files);
  const s3 = prefixOf(p);
  return {
    ...p,
    s3,
    ids: async (table = "t") => (await p.rows("id", table)).flat(),
    staged: async () =>
      (await s3.list("out/_rowprint/")).filter((name) => name.includes("/.staged/")),
    statuses: async () => (await p.ledger()).map(({ status }) => status),
  };
}

test("pyarrow reads a merged, partitioned table and its child, with no file in the cache", async () => {
  const order = (id, country, ...items) => ({ id, country, items });
  const p = onS3({
    "1.jsonl": jsonLines(order(1, "a/b c", 1, 2), order(2, "Ö+%", 3), order(3, "SE")),
  });
  const sink = { table: "raw.t", ...merge("id"), ...nested({}, { partition_by: ["country"] }) };
  await p.load(file("*.jsonl"), sink);
  const before = await p.s3.list("out/raw/t/");
  rmSync(p.s3.env.ROWPRINT_CACHE_DIR, { recursive: true });
  p.write("2.jsonl", jsonLines(order(1, "Ö+%", 4)));
  await p.load(file("*.jsonl"), sink);

  const read = await python(
    `import json, sys, pyarrow.dataset as ds
read = lambda path, columns: sorted(list(r.values()) for r in ds.dataset(path, partitioning="hive").to_table(columns).to_pylist())
print(json.dumps([read(sys.argv[1], ["id", "country"]), read(sys.argv[2], ["value"])]))`,
    [await download(p, "raw.t"), await download(p, "raw.t__items")],
  );
  expect(JSON.parse(read)).toEqual([
    [
      [1, "Ö+%"],
      [2, "Ö+%"],
      [3, "SE"],
    ],
    [[3], [4]],
  ]);
  expect((await p.s3.list("out/raw/t/")).filter((name) => before.includes(name))).toHaveLength(2);
  expect(await p.staged()).toEqual([]);
  expect((await p.events()).flatMap(({ outputs = [] }) => outputs)).toContainEqual(
    expect.objectContaining({ namespace: `s3://${p.s3.bucket}`, name: `${p.s3.prefix}/out/raw/t` }),
  );
});

test("R3: a refresh removes its own old files, and no others", async () => {
  const p = onS3({ "a.csv": "id\n1\n2\n3\n", "b.csv": "id\n9\n" });
  await p.load(file("a.csv"), { table: "order", options: { partition_by: ["bucket(64, id)"] } });
  await p.load(file("a.csv"), { table: "order_lines" });
  expect(await p.s3.list("out/order/")).toHaveLength(3);
  const neighbour = await p.s3.list("out/order_lines/");
  await p.load(file("b.csv"), { table: "order" });
  expect(await p.ids("order")).toEqual(["9"]);
  expect(await p.s3.list("out/order/")).toHaveLength(1);
  expect(await p.s3.list("out/order_lines/")).toEqual(neighbour);
  expect(p.warnings).toEqual([]);

  await p.s3.put("out/order/theirs.parquet", "x");
  await p.load(file("b.csv"), { table: "order" });
  expect(await p.s3.list("out/order/")).toHaveLength(2);
  expect(p.warnings).toEqual([expect.stringContaining("theirs.parquet is not a file of order")]);
});

test("a folder is adopted only when asked, and its files are kept", async () => {
  const p = onS3({ "a.csv": "id,y\n2,2031\n" });
  await readWithDuckDb(`copy (select 1::bigint as id) to '${p.path("x.parquet")}'`);
  await p.s3.put("out/t/y=2030/x.parquet", readFileSync(p.path("x.parquet")));
  await p.s3.put("out/t/_SUCCESS", "");
  expect(await p.refusal(file("a.csv"), append())).toMatch(/out\/t already holds files.*adopt/s);
  await p.load(file("a.csv"), { ...append(), options: { adopt: true } });
  expect(await p.rows("id, y")).toEqual([
    ["1", "2030"],
    ["2", "2031"],
  ]);
  const kept = (await p.s3.list("out/_rowprint/t/.adopted-")).map((name) =>
    name.split("/").slice(4).join("/"),
  );
  expect(kept).toEqual(["_SUCCESS", "y=2030/x.parquet"]);
  expect(p.warnings).toContainEqual(expect.stringMatching(/are kept in s3:.*\.adopted-/));
});

test("models, checks, query, maintain and clear work, and fetch only the tables that they name", async () => {
  const p = onS3({ "1.csv": "id\n1\n", "other.txt": "id\n7\n" });
  await p.load(file("other.txt"), { table: "other" });
  const rest = {
    checks: [{ type: "unique", column: "id" }],
    models: [{ name: "total", sql: "select sum(id) as id from t" }],
  };
  const manifest = p.manifest(file("*.csv"), append(), rest);
  p.write("m.json", manifest);
  await p.runManifest(manifest);
  rmSync(p.s3.env.ROWPRINT_CACHE_DIR, { recursive: true });
  const { seen } = await faultyNetwork(p.s3, () => {});
  p.write("2.csv", "id\n2\n");
  expect((await p.runManifest(manifest)).status).toBe("committed");
  expect(seen.filter(({ url }) => url.includes("/out/other/"))).toEqual([]);
  expect(await p.ids("total")).toEqual(["3"]);
  p.write("3.csv", "id\n2\n");
  expect((await p.runManifest(manifest)).status).toBe("failed");
  expect(await p.staged()).toEqual([]);

  const sql =
    "select count(*)::int as n from t join etl_state.__rowprint__loads on load_id = __rowprint__load_id";
  expect((await p.json(["query", "m.json", sql])).json).toEqual([{ n: 2 }]);
  const unnamed = await p.cli([
    "query",
    "m.json",
    "select count(*) from query_table('oth' || 'er')",
  ]);
  expect(unnamed).toMatchObject({ stderr: expect.stringContaining("other is on S3"), stdout: "" });
  expect((await p.cli(["maintain", "m.json"])).stderr).toContain("t: 2 files before, and 1 now");
  expect(await p.ids()).toEqual(["1", "2"]);
  expect((await p.cli(["clear", "m.json", "--yes"])).code).toBe(0);
  expect(await p.ids()).toEqual([]);
});

test("a missing file fails the load, and a refresh mends the table", async () => {
  const p = onS3({ "1.csv": "id\n1\n" });
  await p.load(file("*.csv"), append());
  await p.s3.remove((await p.s3.list("out/t/"))[0]);
  p.write("2.csv", "id\n2\n");
  expect(await p.refusal(file("*.csv"), append())).toMatch(/A file of t is missing: s3:/);
  await p.load(file("*.csv"), append(), { fullRefresh: true });
  expect(await p.ids()).toEqual(["1", "2"]);
});

describe("a commit that is cut short", () => {
  const OLD = [
    ["1", "old"],
    ["2", "old"],
  ];
  const NEW = [
    ["1", "new"],
    ["2", "old"],
    ["3", "new"],
  ];
  const source = file("*.csv");

  async function beforeMerge() {
    const p = onS3({ "1.csv": "id,v\n1,old\n2,old\n" });
    await p.load(source, merge("id"));
    p.write("2.csv", "id,v\n1,new\n3,new\n");
    p.write("m.json", p.manifest(source, merge("id")));
    return p;
  }

  test.for([
    { point: "before_commit", next: "here", status: "failed" },
    { point: "before_publish", next: "here", status: "committed" },
    { point: "before_commit", next: "on another machine" },
    { point: "before_publish", next: "on another machine" },
  ])("by SIGKILL at $point is settled by the next run, $next", async ({ point, status }) => {
    const p = await beforeMerge();
    expect((await p.cli(["run", "m.json"], { ROWPRINT_CRASH_AT: point })).signal).toBe("SIGKILL");
    expect(await p.rows("id, v")).toEqual(OLD);
    const [staged] = await p.staged();
    const upload = {
      Bucket: p.s3.bucket,
      Key: `${p.s3.prefix}/${staged.replace("plan.json", "t/big")}`,
    };
    await p.s3.client.send(new CreateMultipartUploadCommand(upload));
    if (!status)
      for (const path of [p.path(".rowprint"), p.s3.env.ROWPRINT_CACHE_DIR])
        rmSync(path, { recursive: true });

    await p.load(source, merge("id"));
    expect(await p.rows("id, v")).toEqual(NEW);
    expect(await p.staged()).toEqual([]);
    expect(await p.statuses()).toEqual(status ? ["committed", status, "committed"] : ["committed"]);
    if (point !== "before_commit") return;
    const query = { Bucket: p.s3.bucket, Prefix: p.s3.prefix };
    expect((await p.s3.client.send(new ListMultipartUploadsCommand(query))).Uploads ?? []).toEqual(
      [],
    );
  });

  test("among its copies is whole to rowprint at once, and to a glob after the next run", async () => {
    const p = await beforeMerge();
    let copies = 0;
    const { env } = await faultyNetwork(p.s3, async (call) => {
      if (!isCopy(call) || ++copies > 2) return undefined;
      if (copies === 2) return "drop";
      await call.forward();
      run.child.kill("SIGKILL");
      return "drop";
    });
    const run = p.start(["run", "m.json"], { ...env, AWS_MAX_ATTEMPTS: "1" });
    expect((await run.done).signal).toBe("SIGKILL");
    expect(await p.rows("id, v")).toEqual(expect.arrayContaining(OLD));
    expect(await p.s3.list("out/t/")).toHaveLength(2);
    const { json } = await p.json([
      "query",
      "m.json",
      "select id::text as id, v from t order by id",
    ]);
    expect(json.map(Object.values)).toEqual(NEW);

    await p.load(source, merge("id"));
    expect(await p.rows("id, v")).toEqual(NEW);
    expect(await p.staged()).toEqual([]);
  });

  test.for([1, Infinity])("by the loss of %s replies still counts, once", async (losses) => {
    const p = await beforeMerge();
    vi.stubEnv("AWS_MAX_ATTEMPTS", "2");
    let lost = 0;
    await faultyNetwork(p.s3, async (call) =>
      isCommit(call) && lost++ < losses ? call.forward().then(() => "drop") : undefined,
    );
    expect(await p.load(source, merge("id"))).toMatchObject({ inserted_rows: 1, updated_rows: 1 });
    expect(lost).toBe(2);
    expect(await p.rows("id, v")).toEqual(NEW);
    expect(await p.staged()).toEqual([]);
  });

  test("cannot arrive after it was given up", async () => {
    const p = await beforeMerge();
    vi.stubEnv("AWS_MAX_ATTEMPTS", "1");
    let [late, lateReply] = [];
    await faultyNetwork(p.s3, async (call) => {
      // The load is being tried again.
      if (late && call.url.includes("plan.json") && call.method === "PUT")
        lateReply ??= await late.forward();
      if (late || !isCommit(call)) return undefined;
      late = call;
      return "drop";
    });
    await p.load(source, merge("id"));
    expect(lateReply.status).toBe(412);
    expect(await p.rows("id, v")).toEqual(NEW);
  });
});

describe("two writers", () => {
  /** A project of its own, as on another machine, that loads the same table. */
  function rival(p, files) {
    const other = loading({ ...S3_SINK, prepare: () => p.keys }, files);
    return { ...other, start: (args, env) => other.start(args, { ...p.s3.env, ...env }) };
  }

  test("of one source: one wins, and the other leaves nothing", async () => {
    const files = { "a.csv": "id\n1\n" };
    const p = onS3(files);
    const other = rival(p, files);
    other.write("m.json", other.manifest(file("a.csv"), append()));
    const paused = await startPaused(other, ["run", "m.json"], "before_commit");
    await p.load(file("a.csv"), append());
    expect(await paused.resume()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Another run loaded"),
    });
    expect(await p.ids()).toEqual(["1"]);
    expect(await p.staged()).toEqual([]);
  });

  test("a slow copy does not bring back a file that a later commit removed", async () => {
    const p = onS3({ "a.csv": "id\n1\n" });
    const other = rival(p, { "a.csv": "id\n2\n" });
    let isHeld = false;
    await faultyNetwork(p.s3, async (call) => {
      if (isHeld || !isCopy(call)) return undefined;
      isHeld = true;
      const reply = await call.forward();
      const [name] = await p.s3.list("out/t/");
      const content = await p.s3.get(name);
      await other.load(file("a.csv"));
      await p.s3.put(name, content);
      return reply;
    });
    await p.load(file("a.csv"));
    expect(await p.ids()).toEqual(["2"]);
    expect(await p.staged()).toEqual([]);
  });

  test("an idle table's position is saved on top of a compaction that came first", async () => {
    const p = onS3({ "1.csv": "id\n1\n" });
    await p.load(file("*.csv"), append());
    p.write("2.csv", "id\n2\n");
    await p.load(file("*.csv"), append());
    p.write("m.json", p.manifest(file("*.csv"), append()));
    await using engine = new Engine(p.root);
    const sink = new ParquetSink(
      p.keys.path,
      { partitionBy: [], adopt: false },
      { engine, warn: expect.unreachable },
    );
    const work = vi.fn(async (open) => {
      const [{ table, state }] = await open.states();
      await p.cli(["maintain", "m.json"]);
      await open.saveStates([{ table, state: { ...state, version: 3, checkpoints: [] } }]);
    });
    await sink.use("write", work);
    expect(work).toHaveBeenCalledOnce();
    const record = JSON.parse(await p.s3.get("out/_rowprint/t/0000000004.json"));
    expect(record.state).toMatchObject({ version: 4, checkpoints: [] });
    expect(record.tables[0].files.map(({ name }) => `out/t/${name}`)).toEqual(
      await p.s3.list("out/t/"),
    );
  });

  test("of several sources all commit, each on top of the last", async () => {
    const p = onS3({ "0.csv": "id,v\n0,0\n" });
    await p.load(file("0.csv"), merge("id"));
    const writers = ["1", "2", "3", "4"];
    await Promise.all(
      writers.map((id) =>
        rival(p, { [`${id}.csv`]: `id,v\n0,${id}\n${id},${id}\n` }).load(
          file(`${id}.csv`),
          merge("id"),
        ),
      ),
    );
    expect(await p.ids()).toEqual(["0", ...writers]);
    expect((await p.s3.list()).filter((name) => RECORD.test(name))).toHaveLength(5);
    expect(await p.staged()).toEqual([]);
  });

  test.for([
    { reply: { status: 200, headers: {}, body: "" }, says: "ignores If-None-Match" },
    { reply: s3Failure(501, "NotImplemented"), says: "conditional writes" },
  ])(
    "are not risked on a store that answers a condition with $reply.status",
    async ({ reply, says }) => {
      const p = onS3({ "a.csv": "id\n1\n" });
      await faultyNetwork(p.s3, ({ headers }) => (headers["if-none-match"] ? reply : undefined));
      expect(await p.refusal(file("a.csv"))).toContain(says);
      expect(await p.s3.list()).toEqual([]);
    },
  );
});
