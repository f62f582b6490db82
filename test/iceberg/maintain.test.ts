import { existsSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { startPaused } from "../support/pausing.ts";
import { appending, contents, filesIn, lake, merging, NESTED } from "./support.ts";

const EXPIRING = { snapshot_age: "0 s" };

/** A table with small files and deletes. */
async function worn(options = {}) {
  const p = lake();
  const keys = merging(options);
  await p.add(
    [1, 2, 3].map((id) => ({ id, v: "a", items: [id, id] })),
    keys,
  );
  await p.add(
    [
      { id: 2, v: "b", items: [20] },
      { id: 4, v: "a", items: [] },
    ],
    keys,
  );
  p.save(keys);
  return { p, keys };
}

async function maintain(p) {
  const { json, code, stderr } = await p.json(["maintain", "m.json"]);
  expect(code, stderr).toBe(0);
  return { loads: json.loads, stderr };
}

const backdate = (path) => utimesSync(path, new Date(0), new Date(0));

test.each(["position", "equality"])(
  "folds %s deletes in, joins files and manifests, and changes no row",
  async (deletes) => {
    const { p, keys } = await worn({ ...NESTED, deletes });
    const everything = async () => [
      (await p.json(["query", "m.json", "from t order by id"])).json,
      (await p.json(["query", "m.json", "from t__items order by all"])).json,
    ];
    const before = await everything();
    expect((await maintain(p)).loads).toMatchObject([
      { strategy: "maintain", status: "committed" },
    ]);
    expect(await everything()).toEqual(before);
    for (const table of ["t", "t__items"]) {
      const after = await p.describe(table);
      expect(contents(after)).toEqual(["data"]);
      expect(after.snapshots.map(({ operation }) => operation)).toEqual([
        "append",
        "overwrite",
        "replace",
      ]);
    }
    expect(await p.rows("value", "t__items")).toEqual([["1"], ["1"], ["20"], ["3"], ["3"]]);
    expect((await maintain(p)).loads).toEqual([]);
    expect(await p.add([{ id: 5, v: "a" }], keys)).toMatchObject({ extracted_rows: 1 });
  },
);

test("expires snapshots but a tagged one, removes their files and old orphans, and the checkpoint stays", async () => {
  const { p, keys } = await worn(EXPIRING);
  await p.add([{ id: 5, v: "a" }], keys);
  await p.python(
    `table = catalog.load_table(name); table.manage_snapshots().create_tag(table.history()[0].snapshot_id, "first").commit()`,
  );
  const folder = p.path("out/default/t");
  for (const name of ["data/old.parquet", "data/young.parquet", "metadata/old.avro", "notes.txt"])
    p.write(`out/default/t/${name}`, "x");
  for (const kind of ["data", "metadata"])
    for (const name of filesIn(`${folder}/${kind}`).filter((each) => each !== "young.parquet"))
      backdate(`${folder}/${kind}/${name}`);
  backdate(`${folder}/notes.txt`);

  expect((await maintain(p)).stderr).toContain("2 snapshots expired");
  expect((await p.describe()).snapshots.map(({ operation }) => operation)).toEqual([
    "append",
    "replace",
  ]);
  expect(filesIn(`${folder}/data`)).toHaveLength(3);
  expect(
    filesIn(folder)
      .filter((name) => /^(old|young|notes)/.test(name))
      .toSorted(),
  ).toEqual(["notes.txt", "young.parquet"]);
  const tagged = `table = catalog.load_table(name); result = table.scan(snapshot_id=table.snapshot_by_name("first").snapshot_id).to_arrow().num_rows`;
  expect(await p.python(tagged)).toBe(3);
  expect(await p.add([{ id: 1, v: "c" }], keys)).toMatchObject({
    extracted_rows: 1,
    updated_rows: 1,
  });
  expect(await p.rows("id, v")).toEqual([
    ["1", "c"],
    ["2", "b"],
    ["3", "a"],
    ["4", "a"],
    ["5", "a"],
  ]);
});

test("keeps young snapshots by default, and everything where gc.enabled is false", async () => {
  const { p } = await worn();
  await maintain(p);
  expect((await p.describe()).snapshots).toHaveLength(3);
  await p.python(
    `catalog.load_table(name).transaction().set_properties({"gc.enabled": "False"}).commit_transaction()`,
  );
  p.save(merging(EXPIRING));
  expect((await maintain(p)).stderr).toContain("gc.enabled is false");
  expect((await p.describe()).snapshots).toHaveLength(3);
});

test("removes no live file of a table whose location is spelt unlike its listing", async () => {
  const p = lake();
  p.write("out/step/.keep", "");
  await p.python(
    `catalog.create_namespace("default"); catalog.create_table(name, pa.schema([("id", pa.int64())]), location=args["location"])`,
    { location: `file://${p.path("out")}/step/../t` },
  );
  await p.add([{ id: 1 }], merging());
  p.write("out/t/data/orphan.parquet", "");
  for (const kind of ["data", "metadata"])
    for (const name of filesIn(p.path("out/t", kind))) backdate(p.path("out/t", kind, name));
  p.save(merging());
  expect((await maintain(p)).stderr).toContain("1 file removed");
  expect(await p.rows("id")).toEqual([["1"]]);
});

test("leaves the files of a renamed table that shares its folder", async () => {
  const { p, keys } = await worn();
  const { files } = await p.describe();
  await p.python(`catalog.rename_table(name, "default.kept")`);
  await p.load(p.source, keys);
  for (const { path } of files) backdate(path.replace("file://", ""));
  expect((await maintain(p)).stderr).toContain("another table has files in its folder");
  expect(files.filter(({ path }) => !existsSync(path.replace("file://", "")))).toEqual([]);
});

test("B5: a load that it overtakes, removing the files that the load read, commits all the same", async () => {
  const { p } = await worn(EXPIRING);
  p.put([{ id: 1, v: "c" }]);
  const load = await startPaused(p, ["run", "m.json"], "before_commit");
  expect((await maintain(p)).loads).toHaveLength(1);
  expect(await load.resume()).toMatchObject({ code: 0 });
  expect(await p.rows("id, v")).toEqual([
    ["1", "c"],
    ["2", "b"],
    ["3", "a"],
    ["4", "a"],
  ]);
});

test.each(["position", "equality", "copy_on_write"])(
  "a load with deletes: %s that overtakes it keeps its rows and its checkpoint",
  async (deletes) => {
    const { p } = await worn();
    const keys = merging({ deletes });
    const maintaining = await startPaused(p, ["maintain", "m.json"], "before_commit");
    await p.add(
      [
        { id: 1, v: "c" },
        { id: 5, v: "a" },
      ],
      keys,
    );
    expect(await maintaining.resume()).toMatchObject({ code: 0 });
    expect(await p.load(p.source, keys)).toMatchObject({ extracted_rows: 0 });
    await maintain(p);
    expect(await p.rows("id, v")).toEqual([
      ["1", "c"],
      ["2", "b"],
      ["3", "a"],
      ["4", "a"],
      ["5", "a"],
    ]);
  },
);

test("a load that died after its commit is still found once another engine has expired its snapshot", async () => {
  const p = lake();
  await p.add([{ id: 1, n: 1 }], appending());
  p.put([
    { id: 2, n: 2 },
    { id: 3, n: "many" },
  ]);
  p.save(appending());
  expect((await p.cli(["run", "m.json"], { ROWPRINT_CRASH_AT: "after_commit" })).signal).toBe(
    "SIGKILL",
  );
  await p.appendTheirs([{ id: 9 }]);
  await p.python(`
    table = catalog.load_table(name)
    table.maintenance.expire_snapshots().by_ids([entry.snapshot_id for entry in table.history()[:-1]]).commit()`);
  expect((await p.describe()).snapshots).toHaveLength(1);
  await p.add([{ id: 4, n: 4 }], appending());
  expect((await p.ledger()).map(({ status }) => status)).toEqual([
    "committed",
    "committed",
    "committed",
  ]);
  expect(await p.quarantine()).toHaveLength(1);
  expect(await p.rows("id")).toEqual([["1"], ["2"], ["4"], ["9"]]);
});
