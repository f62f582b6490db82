import { createHmac } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readWithDuckDb } from "../support/project.ts";
import {
  append,
  file,
  jsonLines,
  loading,
  merge,
  nested,
  SINKS,
  sourceDatabase,
} from "../support/sinks.ts";

const [duckdb] = SINKS;
const KEY = `a key that is longer than a block ${"k".repeat(64)}`;
const CLEAR = "canary@é.example";
const hashOf = (text, key = KEY) => createHmac("sha256", key).update(text).digest("hex");
const masks = (columns, others = {}) => ({
  columns: {
    ...Object.fromEntries(Object.entries(columns).map(([name, mask]) => [name, { mask }])),
    ...others,
  },
});
const keyed = (sink, files = {}) =>
  loading(sink, { ".env": `ROWPRINT_MASK_KEY="${KEY}"`, ...files });

/** The project's files that hold the text, other than those that the test wrote. */
function filesHolding(p, text) {
  return readdirSync(p.root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !/^(a\.\w+|\.env)$/.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => readFileSync(path).includes(text));
}

describe.each(SINKS)("masks on $name", (sink) => {
  test("a value has one hash in every source, and NULL stays NULL", async () => {
    const db = await sourceDatabase(
      `create table s as select '${CLEAR}' as email, 7 as pin union all select null, null`,
    );
    const p = keyed(sink, {
      "a.csv": `id,E-Mail,PIN\n1,${CLEAR},7\n2,,\n`,
      "a.jsonl": jsonLines({ email: CLEAR, pin: 7 }, { email: null }),
    });
    await readWithDuckDb(
      `copy (select '${CLEAR}' as email, 7 as pin union all select null, null) to '${p.path("a.parquet")}'`,
    );
    for (const [index, source] of [
      db.table("s"),
      file("a.csv"),
      file("a.jsonl"),
      file("a.parquet"),
    ].entries()) {
      await p.load(source, { table: `t${index}` }, masks({ email: "hash", pin: "redact" }));
      expect(await p.rows("columns('mail'), pin", `t${index}`)).toEqual([
        [hashOf(CLEAR), "***"],
        [null, null],
      ]);
    }
  });

  test.each([
    ["flat", {}, "t", "users"],
    ["nested", nested(), "t__users", "email"],
    ["a document", { options: { normalization: false } }, "t", "data"],
  ])(
    "a nested path is masked when the table is %s, also in the quarantine and the events",
    async (_, keys, table, column) => {
      const users = [{ email: CLEAR, age: 3 }, [{ Email: { home: CLEAR } }]];
      const p = keyed(sink, {
        "a.jsonl": `${jsonLines({ id: 1, users }, { users })}{"users":[{"email":"${CLEAR}"\n`,
      });
      const rest = masks({ "users.email": "hash" });
      expect(
        await p.load(file("a.jsonl"), { strategy: { unique_key: "id" }, ...keys }, rest),
      ).toMatchObject({ quarantined_rows: 2 });
      expect(String(await p.rows(column, table))).toContain(hashOf(CLEAR));
      expect(
        JSON.stringify([await p.quarantine(), await p.rows("*", table), await p.events()]),
      ).not.toContain("canary");
      expect([filesHolding(p, "canary"), filesHolding(p, KEY)]).toEqual([[], []]);
      const { outputs } = (await p.events()).find(({ eventType }) => eventType === "COMPLETE");
      const { fields } = outputs.find(({ name }) => name.endsWith(table)).facets.columnLineage;
      expect(fields[column].inputFields.at(-1).transformations).toMatchObject([{ masking: true }]);
    },
  );
});

test("a database's JSON is searched, and its other numbers keep their digits", async () => {
  const db = await sourceDatabase(
    `create table s as select '{"a": [{"email": "${CLEAR}", "n": 1.10000000000000000001}]}'::jsonb as doc`,
  );
  const p = keyed(duckdb);
  await p.load(db.table("s"), {}, masks({ "doc.a.email": "hash" }));
  await p.load(db.table("s"), { table: "u", ...nested() }, masks({ "doc.a.email": "hash" }));
  expect(await p.rows("doc")).toEqual([
    [`{"a": [{"n": 1.10000000000000000001, "email": "${hashOf(CLEAR)}"}]}`],
  ]);
  expect(await p.rows("email, n", "u__doc__a")).toEqual([
    [hashOf(CLEAR), "1.10000000000000000001"],
  ]);
});

test("a row id comes from the masked key, and a replay does not mask twice", async () => {
  const p = keyed(duckdb, {
    "a.csv": `email,n\n${CLEAR},1.5\n`,
    "b.csv": `email,n\n${hashOf(CLEAR)},1.5\n`,
  });
  const plain = loading(duckdb, { "b.csv": readFileSync(p.path("b.csv")) });
  await p.load(file("a.csv"), merge("email"), masks({ email: "hash" }, { n: { type: "integer" } }));
  await p.replay(
    file("a.csv"),
    merge("email"),
    masks({ email: "hash" }, { n: { type: "double" } }),
  );
  await plain.load(file("b.csv"), merge("email"));
  expect(await p.rows("email, __rowprint__row_id")).toEqual(
    await plain.rows("email, __rowprint__row_id"),
  );
});

test.runIf(process.platform === "linux")("a killed run leaves no clear value behind", async () => {
  // The second header makes a second batch, which is still spooled when the first is staged.
  const rows = `1,${CLEAR}\n`.repeat(5);
  const p = keyed(duckdb, { "d/1/a.csv": `id,email\n${rows}`, "d/2/a.csv": `no,email\n${rows}` });
  p.write("m.json", p.manifest(file("d"), {}, { columns: { id: {} } }));
  await p.cli(["run", "m.json"], { ROWPRINT_CRASH_AT: "batch_staged" });
  expect(filesHolding(p, "canary")).not.toEqual([]);
  p.write("m.json", p.manifest(file("d"), {}, masks({ email: "hash" })));
  expect((await p.cli(["run", "m.json"], { ROWPRINT_CRASH_AT: "batch_staged" })).signal).toBe(
    "SIGKILL",
  );
  expect(filesHolding(p, "canary")).toEqual([]);
});

test("a path is followed into text, past NaN, and hides broken JSON whole", async () => {
  const texts = [`{"email":"${CLEAR}","f":NaN}`, "[deleted]", `{"email":"${CLEAR}`];
  const p = keyed(duckdb, { "a.jsonl": jsonLines(...texts.map((text, id) => ({ id, p: text }))) });
  await p.load(file("a.jsonl"), {}, masks({ "p.email": "redact" }));
  expect((await p.rows("id, p")).map(([, text]) => text)).toEqual([
    '{"email":"***","f":NaN}',
    "[deleted]",
    "***",
  ]);
  expect(p.warnings).toEqual([expect.stringContaining("broken JSON")]);
});

describe("refusals", () => {
  const FILES = {
    "twice.csv": "email,email\na,b\n",
    "a.csv": `id,email\n1,${CLEAR}\n`,
    "a.jsonl": jsonLines({ user: { email: CLEAR } }),
  };

  test.each([
    ["a.csv", {}, merge("email"), { email: "redact" }, /key column email cannot have mask: redact/],
    [
      "a.csv",
      { incremental_column: "id" },
      append(),
      { id: "hash" },
      /cursor column id cannot be masked/,
    ],
    ["a.csv", { filter: "email <> ''" }, {}, { email: "hash" }, /filter reads the column email/],
    [
      "a.jsonl",
      { filter: "user->>'email' <> ''" },
      {},
      { "user.email": "hash" },
      /filter reads the column user.email/,
    ],
    ["twice.csv", {}, {}, { email: "hash" }, /email_2 may repeat the masked email/],
    ["a.csv", {}, {}, { phone: "hash" }, /phone matches nothing/],
    ["a.jsonl", {}, {}, { "user.emial": "hash" }, /matches nothing.*Did you mean email/s],
  ])("%s %j %j %j", async (path, options, keys, columns, message) => {
    const p = keyed(duckdb, FILES);
    expect(await p.refusal(file(path, options), keys, masks(columns))).toMatch(message);
    expect(await p.has("t")).toBe(false);
  });

  test("a field that records merely lack gets a warning", async () => {
    const p = keyed(duckdb, FILES);
    await p.load(file("a.jsonl"), {}, masks({ "user.email": "hash", "user.phone": "hash" }));
    expect(p.warnings).toEqual([expect.stringContaining("user.phone matches nothing")]);
  });

  test("a missing or changed key, until --full-refresh", async () => {
    const p = loading(duckdb, FILES);
    const rest = masks({ email: "hash" });
    expect(await p.refusal(file("a.csv"), {}, rest)).toContain("ROWPRINT_MASK_KEY is not set");
    p.write(".env", "ROWPRINT_MASK_KEY=first-key");
    await p.load(file("a.csv"), {}, rest);
    p.write(".env", "ROWPRINT_MASK_KEY=second-key");
    expect(await p.refusal(file("a.csv"), {}, rest)).toContain("is not the key that masked");
    await p.load(file("a.csv"), {}, { ...rest, fullRefresh: true });
    expect(await p.rows("email")).toEqual([[hashOf(CLEAR, "second-key")]]);
  });

  test("a mask that comes or goes while the table keeps its rows", async () => {
    const p = keyed(duckdb, FILES);
    await p.load(file("a.csv"), append());
    expect(await p.refusal(file("a.csv"), append(), masks({ email: "hash" }))).toContain(
      "--full-refresh",
    );
    await p.load(file("a.csv"), append(), { ...masks({ email: "hash" }), fullRefresh: true });
    expect(await p.refusal(file("a.csv"), append())).toContain("mask of email changed");
  });
});
