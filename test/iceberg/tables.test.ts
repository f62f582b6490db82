import { cpSync, existsSync, renameSync, rmSync, statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { startPaused } from "../support/pausing.ts";
import { readWithDuckDb } from "../support/project.ts";
import { s3Prefix } from "../support/s3.ts";
import { embedded, icebergSink } from "../support/iceberg.ts";
import { file, sourceDatabase } from "../support/sinks.ts";
import { appending, contents, filesIn, lake, merging, NESTED } from "./support.ts";

const rows = (from, to, v) =>
  Array.from({ length: to - from + 1 }, (_, at) => ({ id: from + at, v }));

test("a load is one snapshot, whose summary has its ledger row, with the checkpoint in the properties", async () => {
  const p = lake();
  const loads = [
    await p.add([{ id: 1, unitCost: 2 }], merging()),
    await p.add([{ id: 1, unitCost: 3 }], merging()),
  ];
  const { snapshots, properties } = await p.describe();
  expect(snapshots.map((each) => JSON.parse(each["rowprint.load"]))).toEqual(loads);
  expect(snapshots).toMatchObject([
    { operation: "append", "added-records": "1", "total-records": "1" },
    {
      operation: "overwrite",
      "deleted-data-files": "1",
      "total-records": "1",
      "total-data-files": "1",
    },
  ]);
  expect(JSON.parse(properties["rowprint.state"])).toMatchObject({
    names: expect.arrayContaining([["unitCost", "unit_cost"]]),
    checkpoints: [{ load_id: loads[1].load_id }],
  });
  p.save(merging());
  const ledger = await p.json([
    "query",
    "m.json",
    "select load_id from etl_state.__rowprint__loads order by 1",
  ]);
  expect(ledger.json).toEqual(loads.map(({ load_id }) => ({ load_id })));
  expect((await p.json(["query", "m.json", "select name from (show all tables)"])).json).toEqual([
    { name: "t" },
  ]);
});

test("every type comes back from PyIceberg, and its bounds prune a file only where they may", async () => {
  const values = {
    small: ["int2", "-32768", "7", "int"],
    big: ["int8", "-9223372036854775808", "9007199254740993", "long"],
    single: ["float4", "-0.5", "1.5", "float"],
    double: ["float8", "-1e300", "0.30000000000000004", "double"],
    money: ["numeric(9,2)", "-1.28", "1.28", "decimal(9, 2)"],
    wide: [
      "numeric(38,10)",
      "-1234567890123456789012345678.0000000001",
      "0.0000000128",
      "decimal(38, 10)",
    ],
    day: ["date", "1969-12-31", "2030-01-01", "date"],
    clock: ["time", "00:00:00.000001", "23:59:59.999999", "time"],
    naive: ["timestamp", "1969-12-31T23:59:59.999999", "2030-01-01T00:00:00.000001", "timestamp"],
    zoned: [
      "timestamptz",
      "1900-01-01T00:00:00+00:00",
      "2030-01-01T00:00:00.000001+00:00",
      "timestamptz",
    ],
    word: ["text", `a${"é".repeat(300)}`, `${"🦉".repeat(15)}\u{10FFFF}\u{10FFFF}`, "string"],
  };
  const columns = Object.entries(values);
  const db =
    await sourceDatabase(`create table s (n int primary key, ${columns.map(([name, [type]]) => `${name} ${type}`).join()},
    flag bool, bytes bytea, id uuid, doc jsonb, tags int[], span interval)`);
  const p = lake();
  for (const n of [1, 2]) {
    await db.query(`insert into s values (${n}, ${columns.map(([, each]) => `'${each[n]}'`).join()},
      ${n === 1}, '\\x${n === 1 ? "00" : "ff".repeat(20)}', 'f79c3e09-677c-4bbd-a479-3f349cb785e${n}', '{"a": ${n}}', '{${n},NULL}', '${n} day')`);
    await p.load(db.table("s", { incremental_column: "n" }), appending());
  }
  const { fields } = await p.describe();
  expect(
    Object.fromEntries(Object.entries(fields).map(([name, [, type]]) => [name, type])),
  ).toMatchObject({
    ...Object.fromEntries(columns.map(([name, each]) => [name, each[3]])),
    flag: "boolean",
    bytes: "binary",
    id: "uuid",
    doc: "string",
    tags: "list<int>",
    span: "string",
  });
  expect(await p.rows("flag, hex(bytes), id, doc, tags, span")).toEqual([
    [
      "false",
      "FF".repeat(20),
      "f79c3e09-677c-4bbd-a479-3f349cb785e2",
      '{"a": 2}',
      "[2, NULL]",
      "2 days",
    ],
    ["true", "00", "f79c3e09-677c-4bbd-a479-3f349cb785e1", '{"a": 1}', "[1, NULL]", "1 day"],
  ]);
  const found = await p.python(
    `
    from pyiceberg.expressions import EqualTo
    table, result = catalog.load_table(name), {}
    for column, (_, *texts, kind) in args["values"].items():
        parse = {"int": int, "long": int, "float": float, "double": float}.get(kind, str)
        scans = [table.scan(EqualTo(column, parse(text))) for text in texts]
        result[column] = [[len(list(scan.plan_files())), scan.to_arrow()["n"].to_pylist()] for scan in scans]`,
    { values },
  );
  expect(found).toEqual(
    Object.fromEntries(
      columns.map(([name]) => [
        name,
        [
          [1, [1]],
          [1, [2]],
        ],
      ]),
    ),
  );
});

test("a staged file that has the table's field ids is linked in, and a JSON column stays JSON to rowprint", async () => {
  const db = await sourceDatabase(
    `create table s as select 1 as id, '{"a": 1}'::json as doc, array[1] as tags`,
  );
  const p = lake();
  for (const _ of ["new table", "stored ids"]) {
    p.write("m.json", p.manifest(db.table("s")));
    const paused = await startPaused(p, ["run", "m.json"], "before_publish");
    const [{ path }] = (await p.describe()).files;
    expect(statSync(path.replace("file://", "")).nlink).toBe(2);
    // One that had been written again would be there under DuckDB's name.
    const staged = filesIn(p.path(".rowprint/staging")).filter((name) => name.endsWith(".parquet"));
    expect(staged).toEqual([]);
    expect((await paused.resume()).code).toBe(0);
  }
  expect((await p.json(["query", "m.json", "select typeof(doc) as type from t"])).json).toEqual([
    { type: "JSON" },
  ]);
});

describe("changed rows", () => {
  test.each([
    ["position", ["data", "data", "data", "positions"]],
    ["copy_on_write", ["data", "data"]],
  ])(
    "B2: with deletes: %s, a key changed twice in one load and again in the next is one row",
    async (deletes, files) => {
      const p = lake();
      await p.add(
        [
          { id: 7, v: "a" },
          { id: 8, v: "a" },
          { id: 8, v: "b" },
          { id: 8, v: "c" },
          { id: 9, v: "a" },
        ],
        merging({ deletes }),
      );
      await p.add([{ id: 8, v: "d" }], merging({ deletes }));
      await p.add([{ id: 8, v: "e" }], merging({ deletes }));
      await p.add([{ id: 10, v: "a" }], merging({ deletes }));
      expect(await p.rows("id, v")).toEqual([
        ["10", "a"],
        ["7", "a"],
        ["8", "e"],
        ["9", "a"],
      ]);
      expect(contents(await p.describe())).toEqual(files);
    },
  );

  test("a data file keeps one file of positions, and goes with its last row", async () => {
    const p = lake();
    await p.add(rows(1, 3, "a"), merging());
    await p.add(rows(1, 1, "b"), merging());
    await p.add(rows(2, 2, "b"), merging());
    expect(
      (await p.describe()).files.filter(({ content }) => content === "positions"),
    ).toMatchObject([{ rows: 2 }]);
    await p.add(rows(3, 3, "b"), merging());
    expect(contents(await p.describe())).toEqual(["data", "data", "data"]);
    expect(await p.rows("distinct v")).toEqual([["b"]]);
  });

  test("a merge reads only the files whose bounds allow its keys", async () => {
    const p = lake();
    await p.add(rows(1, 3, "a"), merging());
    await p.add(rows(11, 13, "a"), merging());
    const [{ path }] = (await p.describe()).files;
    await p.add(rows(21, 23, "a"), merging());
    const hidden = path.replace("file://", "");
    renameSync(hidden, `${hidden}.away`);
    expect(
      await p.add(
        [
          { id: 2, v: "b" },
          { id: 22, v: "b" },
        ],
        merging(),
      ),
    ).toMatchObject({ updated_rows: 2 });
    renameSync(`${hidden}.away`, hidden);
    expect(await p.rows("count(*), count(*) filter (v = 'b')")).toEqual([["9", "2"]]);
  });

  test.each(["position", "equality"])(
    "%s: a merge joins the tiny files that it has to read",
    async (deletes) => {
      const p = lake();
      const keys = merging({ deletes });
      // Each file spans the changed key, so that none is pruned.
      for (let load = 1; load <= 31; load++)
        await p.add(
          [
            { id: -load, v: "a" },
            { id: load, v: "a" },
          ],
          keys,
        );
      await p.add(
        [
          { id: 1, v: "b" },
          { id: -99, v: "a" },
          { id: 99, v: "a" },
        ],
        keys,
      );
      expect((await p.describe()).files).toHaveLength(34);
      await p.add(
        [
          { id: 1, v: "c" },
          { id: -2, v: "c" },
        ],
        keys,
      );
      await p.add([{ id: 2, v: "d" }], merging());
      const { files } = await p.describe();
      expect(files.length).toBeLessThan(6);
      expect(
        await p.rows("count(*), count(distinct id), list(id || v order by id) filter (v <> 'a')"),
      ).toEqual([["64", "64", "[-2c, 1c, 2d]"]]);
    },
  );

  test("small manifests are joined as loads add up", async () => {
    const p = lake();
    for (let id = 1; id <= 34; id++) await p.add([{ id }], appending());
    const { manifests, snapshots } = await p.describe();
    expect([manifests, snapshots.length]).toEqual([2, 34]);
    expect(await p.rows("count(distinct id), count(*)")).toEqual([["34", "34"]]);
    expect(filesIn(p.path("out")).filter((name) => name.endsWith(".json"))).toHaveLength(21);
  });
});

describe("columns", () => {
  test("B4: values follow field ids through another engine's rename, drop and add", async () => {
    const p = lake();
    await p.add(
      [
        { id: 1, a: "a1", c: "c1", v: 1 },
        { id: 2, a: "a2", c: "c2", v: 1 },
      ],
      merging(),
    );
    await p.python(`
      from pyiceberg.types import StringType
      with catalog.load_table(name).update_schema() as change:
          change.rename_column("a", "b").delete_column("c")
      with catalog.load_table(name).update_schema() as change:
          change.add_column("c", StringType())`);
    await p.add([{ id: 3, b: "b3", c: "c3", v: 1 }], merging());
    // Rewrites the first file.
    await p.add([{ id: 2, b: "b2", c: "new", v: 2 }], merging({ deletes: "copy_on_write" }));
    expect(await p.rows("id, b, c")).toEqual([
      ["1", "a1", null],
      ["2", "b2", "new"],
      ["3", "b3", "c3"],
    ]);
  });

  test("B4: every Parquet field has the table's id, a list's element too; a wider integer keeps its id and its files", async () => {
    const db = await sourceDatabase(
      "create table s (id int primary key, n int, tags text[]); insert into s values (1, 1, '{a}')",
    );
    const p = lake();
    const source = db.table("s", { incremental_column: "id" });
    await p.load(source, appending({ lineage: false }));
    const before = await p.describe();
    await db.query(
      "alter table s alter n type bigint, add more int[]; insert into s values (2, 9007199254740993, '{b}', '{1}')",
    );
    await p.load(source, appending({ lineage: false }));
    const { fields, files } = await p.describe();
    expect(fields).toEqual({
      id: [1, "int"],
      n: [2, "long"],
      tags: [3, "list<string>"],
      more: [5, "list<int>"],
    });
    expect(files[1]).toEqual(before.files[0]);
    const ids = await readWithDuckDb(
      `select list(field_id::int) as ids from parquet_schema('${files[0].path.replace("file://", "")}') where field_id is not null`,
    );
    expect(ids).toEqual([{ ids: [1, 2, 3, 4, 5, 6] }]);
    expect(await p.rows("n")).toEqual([["1"], ["9007199254740993"]]);
  });

  test("a type that Iceberg cannot promote to takes a new id, and older snapshots stay readable", async () => {
    const p = lake();
    await p.add([{ id: 1, n: 4, open: null }], appending());
    const first = await p.describe();
    await p.add([{ id: 2, n: 5, open: true }], appending());
    expect((await p.describe()).files).toContainEqual(first.files[0]);
    await p.add([{ id: 3, n: 4.25 }], appending());
    expect((await p.describe()).fields.n).toEqual([expect.toSatisfy((id) => id > 4), "double"]);
    expect(await p.rows("n, open")).toEqual([
      ["4.0", null],
      ["4.25", null],
      ["5.0", "true"],
    ]);
    const code = `result = catalog.load_table(name).scan(snapshot_id=int(args["id"])).to_arrow()["n"].to_pylist()`;
    expect(await p.python(code, { id: first.snapshots[0].id })).toEqual([4]);
  });
});

describe("a table that another engine made", () => {
  const create = (p, schema, properties = {}) => {
    p.write("out/.keep", "");
    return p.python(
      `catalog.create_namespace("default"); catalog.create_table(name, pa.schema([${schema}]), properties=args["properties"])`,
      { properties },
    );
  };

  test("keeps its struct through an append, and is not rewritten", async () => {
    const p = lake();
    await create(
      p,
      `("id", pa.int64()), ("v", pa.string()), ("place", pa.struct([("x", pa.int32())]))`,
    );
    await p.appendTheirs([{ id: 1, v: "theirs", place: { x: 1 } }]);
    await p.add([{ id: 2, v: "ours" }], appending());
    const before = await p.rows("id, v, place");
    expect(before).toEqual([
      ["1", "theirs", "{'x': 1}"],
      ["2", "ours", null],
    ]);
    p.write("new.csv", "id,v\n1,changed\n");
    expect(await p.refusal(file("new.csv"), merging())).toContain(
      "cannot rewrite the table's rows",
    );
    expect(await p.rows("id, v, place")).toEqual(before);
  });

  test("refuses a load that lacks a required column", async () => {
    const p = lake();
    await create(p, `("id", pa.int64()), pa.field("must", pa.string(), nullable=False)`);
    p.put([{ id: 1 }]);
    expect(await p.refusal(p.source, appending())).toContain(
      "Column must of default.t is required",
    );
  });

  test("is refused in format version 1, which keeps no other table from loading", async () => {
    const p = lake();
    await create(p, `("id", pa.int64())`, { "format-version": "1" });
    p.put([{ id: 1 }]);
    expect(await p.refusal(p.source, appending())).toContain("format version 1");
    await p.load(p.source, { table: "other" });
  });

  test("is not read where an imported file has no field ids", async () => {
    const p = lake();
    await create(p, `("id", pa.int64()), ("v", pa.string())`);
    await p.python(
      `pq.write_table(pa.table({"id": [1], "v": ["a"]}), args["path"]); catalog.load_table(name).add_files([args["path"]])`,
      { path: p.path("plain.parquet") },
    );
    p.put([{ id: 1, v: "b" }]);
    expect(await p.refusal(p.source, merging())).toContain("a file without field ids");
  });
});

describe("other writers", () => {
  test.each([
    [
      "an append goes on top of theirs",
      appending(),
      [
        ["2", "ours"],
        ["2", "theirs"],
      ],
    ],
    ["a merge is worked out again after their append", merging(), [["2", "ours"]]],
  ])("B5: %s", async (_, keys, added) => {
    const p = lake();
    await p.add(rows(1, 1, "a"), keys);
    p.put(rows(2, 2, "ours"));
    p.save(keys);
    const paused = await startPaused(p, ["run", "m.json"], "before_commit");
    await p.appendTheirs(rows(2, 3, "theirs"));
    expect(await paused.resume()).toMatchObject({ code: 0 });
    expect(await p.rows("id, v")).toEqual([["1", "a"], ...added, ["3", "theirs"]]);
  });

  test("a rollback stops the next load, until a full refresh", async () => {
    const p = lake();
    await p.add(rows(1, 1, "a"), appending());
    await p.add(rows(2, 2, "a"), appending());
    await p.python(
      `table = catalog.load_table(name); table.manage_snapshots().rollback_to_snapshot(table.history()[0].snapshot_id).commit()`,
    );
    p.put(rows(3, 3, "a"));
    expect(await p.refusal(p.source, appending())).toContain("was rolled back");
    await p.load(p.source, appending(), { fullRefresh: true });
    await p.add(rows(4, 4, "a"), appending());
    expect(await p.rows("id")).toEqual([["1"], ["2"], ["3"], ["4"]]);
  });

  test.each(["t", "t__items"])(
    "a rollback of %s also stops maintain and another source, which would hide it",
    async (table) => {
      const p = lake();
      const keys = appending({ ...NESTED, snapshot_age: "0 s" });
      for (const id of [1, 2, 3]) await p.add([{ id, items: [id] }], keys);
      const rollBack = `table = catalog.load_table(name); table.manage_snapshots().rollback_to_snapshot(table.history()[1].snapshot_id).commit()`;
      await p.python(rollBack, {}, table);
      p.save(keys);
      const message = `default.${table} was rolled back`;
      expect(await p.cli(["maintain", "m.json"])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(message),
      });
      p.write("other.jsonl", '{"id":9}\n');
      expect(await p.refusal(file("other.jsonl"), keys)).toContain(message);
      await p.load(p.source, keys, { fullRefresh: true });
      await p.add([{ id: 4, items: [4] }], keys);
      expect((await p.rows("value", "t__items")).flat()).toEqual(["1", "2", "3", "4"]);
    },
  );
});

test("a child table that was dropped gets a warning", async () => {
  const p = lake();
  await p.add([{ id: 1, items: [1] }], appending(NESTED));
  await p.add([{ id: 2, items: [2] }], appending(NESTED));
  expect(p.warnings).toEqual([]);
  await p.python("catalog.drop_table(name)", {}, "t__items");
  await p.add([{ id: 3, items: [3] }], appending(NESTED));
  expect(p.warnings).toEqual([expect.stringContaining("default.t__items is gone")]);
});

test("a catalog whose tables are elsewhere may be moved, but not copied", async () => {
  const p = lake();
  const keys = (path) => ({ ...appending(), path, warehouse: `file:${p.path("tables")}` });
  await p.add(rows(1, 1, "a"), keys("first"));
  renameSync(p.path("first"), p.path("out"));
  await p.add(rows(2, 2, "a"), keys("out"));
  cpSync(p.path("out"), p.path("copy"), { recursive: true });
  expect(await p.refusal(p.source, keys("copy"))).toContain("was moved or copied");
  expect(await p.rows("id")).toEqual([["1"], ["2"]]);
  expect(existsSync(p.path("tables/default/t/data"))).toBe(true);
});

test("no table is made in the folder of a Parquet table, or under a file", async () => {
  const p = lake();
  await p.add(rows(1, 1, "a"), { type: "parquet", table: "raw.t" });
  expect(await p.refusal(p.source, { table: "raw.t" })).toContain("is a table of the Parquet sink");
  expect(await p.refusal(p.source, { warehouse: "d/001.jsonl" })).toContain(
    "Check that sink.warehouse",
  );
});

test("a column with the name of a working column leaves a merge right", async () => {
  const p = lake();
  const keys = merging({ naming: "preserve" });
  await p.add(
    [
      { id: 1, "#pos": 1, v: "a" },
      { id: 2, "#pos": 0, v: "b" },
    ],
    keys,
  );
  await p.add([{ id: 1, "#pos": 1, v: "c" }], keys);
  expect(await p.rows("id, columns('^#pos_'), v")).toEqual([
    ["1", "1", "c"],
    ["2", "0", "b"],
  ]);
});

test("I4: a query fails on a table that it cannot read or tell apart, and on no other", async () => {
  const p = lake();
  await p.add([{ id: 1, status: "ok" }], { table: "raw.t" });
  for (const table of ["Users", "users", "status", "other.t", "information_schema.t"])
    await p.load(p.source, { table });
  for (const folder of ["default/status", "other/t"]) {
    const metadata = p.path("out", folder, "metadata");
    for (const name of filesIn(metadata)) if (name.endsWith(".avro")) rmSync(`${metadata}/${name}`);
  }
  p.save({ table: "raw.t" });
  const query = (sql) => p.json(["query", "m.json", sql]);
  expect((await query("select status from raw.t")).json).toEqual([{ status: "ok" }]);
  expect((await query("select count(*) from status")).stderr).toContain("it is missing");
  expect((await query("select count(*) from users")).stderr).toContain(
    "default.Users and default.users",
  );
});

test("a copied or moved folder is refused, and the original is left alone", async () => {
  const p = lake();
  await p.add(rows(1, 1, "a"), appending());
  cpSync(p.path("out"), p.path("copy"), { recursive: true });
  const before = filesIn(p.path("out"));
  expect(await p.refusal(p.source, { path: "copy" })).toContain("was moved or copied");
  expect(filesIn(p.path("out"))).toEqual(before);
  rmSync(p.path("out"), { recursive: true });
  expect(await p.refusal(p.source, { path: "copy" })).toContain("was moved or copied");
});

test("R3: a refresh, and the removal of what it replaced, leave a neighbour with a longer name alone, on S3", async () => {
  const s3 = s3Prefix();
  const catalogOf = (project) => ({
    ...embedded(project),
    "s3.endpoint": s3.endpoint,
    "s3.region": s3.region,
    "s3.access-key-id": s3.credentials.accessKeyId,
    "s3.secret-access-key": s3.credentials.secretAccessKey,
  });
  const p = lake(
    icebergSink(
      "on S3",
      () => ({ type: "iceberg", path: "out", warehouse: `${s3.url}/` }),
      catalogOf,
    ),
    catalogOf,
  );
  for (const id of [1, 2, 3])
    await p.add([{ id, items: [id] }], { ...appending(NESTED), table: "order" });
  await p.load(p.source, { table: "order_lines" });
  const neighbour = await s3.list("default/order_lines/");
  const keys = { table: "order", options: { ...NESTED, snapshot_age: "0 s" } };
  await p.load(p.source, keys);
  p.save(keys);
  expect(await p.cli(["maintain", "m.json"], s3.env)).toMatchObject({ code: 0 });
  expect(await s3.list("default/order/data/")).toHaveLength(1);
  expect(await s3.list("default/order_lines/")).toEqual(neighbour);
  expect(await p.rows("value", "order__items")).toEqual([["1"], ["2"], ["3"]]);
  expect(existsSync(p.path("out/default"))).toBe(false);
});

test.each([
  [{}, "sink needs a catalog"],
  [{ path: "a", url: "http://127.0.0.1:1" }, "sink.path cannot go with url"],
  [{ path: "s3://bucket/a" }, "add warehouse: s3://BUCKET/PREFIX"],
  [{ url: "http://me:Canary9@127.0.0.1:1" }, "credentials go in auth"],
  [{ path: "a", auth: { type: "bearer", token: "Canary9" } }, "sink.auth is for a REST catalog"],
  [{ url: "http://127.0.0.1:1", auth: { type: "bearer" } }, "token"],
  [{ url: "http://127.0.0.1:1", auth: { type: "basic" } }, "bearer"],
  [{ url: "http://127.0.0.1:99999" }, "sink.url has a host or port"],
  [{ url: "http://127.0.0.1:1", auth: { type: "bearer", token: "Canary9\nx" } }, "one line"],
  [{ path: "a", warehouse: "gs://bucket/a" }, "sink.warehouse must be a local folder, or s3://"],
  [{ path: "a", warehouse: "s3://bucket//a" }, "must not have //"],
  [{ type: "parquet", path: "s3://bucket/a/../b" }, "must not have //"],
  [{ path: "a", options: { orphan_age: "1 minute" } }, "at least an hour"],
])("the sink %j is a manifest error", async (keys, message) => {
  const p = lake();
  p.write("m.json", { source: p.source, sink: { type: "iceberg", ...keys } });
  const { code, stderr } = await p.cli(["run", "m.json"]);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(message) });
  expect(stderr).not.toContain("Canary9");
});
