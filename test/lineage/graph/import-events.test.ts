import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { createDatabaseOf } from "../../support/postgres-sink.ts";
import { createProject } from "../../support/project.ts";
import { asking, edgeTexts, endText, event, jsonLines, projectWith, table } from "./fixtures.ts";

const SAMPLES = fileURLToPath(
  new URL("../../../../shared/data/openlineage/events", import.meta.url),
);
const [FIRST, SECOND] = [event("first", ["a"], ["b"]), event("second", ["b"], ["c"])];

test.for([
  { form: "a JSON list", files: { "in/all.json": [FIRST, SECOND] } },
  {
    form: "a file each",
    files: { "in/1.json": FIRST, "in/deep/2.json": SECOND, "in/notes.txt": "no" },
  },
  { form: "gzip", files: { "in/all.jsonl.gz": gzipSync(jsonLines([FIRST, SECOND])) } },
  {
    form: "Windows' UTF-16",
    files: {
      "in/all.ndjson": Buffer.from(
        `\ufeff${jsonLines([FIRST, SECOND])}`.replaceAll("\n", "\r\n"),
        "utf16le",
      ),
    },
  },
])("events come as $form, and a second import adds nothing", async ({ files }) => {
  const { ask } = asking(createProject(files));
  const imported = await ask("import", "events", "in");
  expect([imported.jobs, imported.events, edgeTexts(imported)]).toEqual([2, 2, ["a > b", "b > c"]]);
  expect(await ask("import", "events", "in")).toEqual({ ...imported, events: 0 });
});

const afterOne = (bad) => jsonLines([FIRST, bad]);

test.for([
  ["bad.jsonl", `${jsonLines([FIRST])}{"eventTime": NaN}\n`, "line 2: this is not valid JSON"],
  [
    "bad.jsonl",
    afterOne({ ...SECOND, eventTime: "31.01.2020" }),
    "line 2: this is not an OpenLineage event. See eventTime",
  ],
  ["bad.jsonl", afterOne({ ...SECOND, job: undefined }), "See job: it is missing"],
  [
    "bad.jsonl",
    afterOne({ ...SECOND, inputs: [{ name: "a" }] }),
    "See inputs[0].namespace: it is missing",
  ],
  ["bad.json", JSON.stringify([FIRST]).slice(0, -9), "cut off"],
  ["bad.json", { events: [FIRST], totalCount: 1 }, "an object around a list of events"],
  [
    "bad.jsonl",
    Buffer.from(afterOne(event("é", [], [])), "latin1"),
    "line 2: the bytes are not UTF-8",
  ],
])(
  "bad input %# is refused with its place, and nothing is stored",
  async ([name, content, message]) => {
    const { json, path } = createProject({ [name]: content });
    const { code, json: failure } = await json(["import", "events", name]);
    expect([code, failure.error.message]).toEqual([1, expect.stringContaining(message)]);
    expect(failure.error.message).toContain(name);
    expect(failure.error.hint).toContain("Nothing was imported");
    expect(existsSync(path(".rowprint"))).toBe(false);
  },
);

test("a missing file, a pipe and an empty file are each named", async () => {
  const { cli } = createProject({ "empty.jsonl": "" });
  const failure = async (path) => (await cli(["import", "events", path])).stderr;
  expect(await failure("none.jsonl")).toContain("There is no file at none.jsonl");
  expect(await failure("/dev/stdin")).toContain("Save the events to a file");
  expect(await failure("empty.jsonl")).toContain("There are no events in empty.jsonl");
});

test("a facet that bends its schema is passed over, and the event is kept whole", async () => {
  const bent = table("b", { schema: { fields: "many" }, columnLineage: 7, custom: { big: "BIG" } });
  const text = jsonLines([event("odd", ["a"], [bent])]).replace('"BIG"', "12345678901234567891");
  const { ask, path } = asking(createProject({ "odd.jsonl": text }));
  expect(edgeTexts(await ask("import", "events", "odd.jsonl"))).toEqual(["a > b"]);
  expect(readFileSync(path(".rowprint/store.db"), "latin1")).toContain("12345678901234567891");
});

test("L1 another tool's secrets are in no name, event or stored row", async () => {
  const facets = {
    dataSource: { uri: "jdbc:sqlserver://db.example;user=me;Password='Canary 9'" },
    oracle: { uri: "jdbc:oracle:thin:me/Canary@9@//db.example:1521/shop" },
    ado: ["Server=db;Password=my Canary;User=me", "Dsn=db; Pwd = {a;Canary}", 'A=b;Pwd="Canary"'],
    azure: ["AccountName=me;AccountKey=Canary==", "https://blob.example/a?sv=1&sig=Canary"],
    link: { url: "https://api.example/?access_token=Canary%409&page=2" },
    properties: { "spark.hadoop.fs.s3a.secret.key": 'Canary"9', Authorization: "Bearer Canary9" },
    environmentVariables: [{ name: "DB_PASSWORD", value: "Canary@9" }],
    columnLineage: {
      fields: { password: { inputFields: [{ namespace: "x", name: "a", field: "token" }] } },
    },
  };
  const output = table("t", facets, "mongodb://me:Canary@9@db.example/shop");
  const { ask, cli, path } = await projectWith([
    event("j", [], [output], { namespace: "x://me:Canary9@host" }),
  ]);
  const imported = await ask("import", "events", "events.jsonl");
  expect(edgeTexts(imported)).toEqual(["a > t", "a.token > t.password unclassified"]);
  const { stdout } = await cli(["events", "--json"]);
  expect(stdout).toContain("access_token=***&page=2");
  expect(stdout).toContain("thin:me/***@//db.example:1521/shop");
  expect(stdout).toContain("Server=db;Password=***;User=me");
  const stored = readFileSync(path(".rowprint/store.db"), "latin1");
  expect([stdout, stored, JSON.stringify(imported)].some((text) => text.includes("Canary"))).toBe(
    false,
  );
});

describe("other tools' samples", () => {
  function samples({ skip }) {
    skip(!existsSync(SAMPLES), `The sample events are not in ${SAMPLES}`);
    return readdirSync(SAMPLES).flatMap((name) =>
      readFileSync(join(SAMPLES, name), "utf8").trim().split("\n"),
    );
  }

  test("Spark's, dbt's, Airflow's and Marquez's each give their lineage", async (context) => {
    const lines = samples(context);
    const { ask } = asking(createProject());
    const imported = await ask("import", "events", SAMPLES);
    expect(imported.events).toBe(new Set(lines).size);
    expect(edgeTexts(imported)).toEqual(
      expect.arrayContaining([
        "/lake/cll_test/cll_source2.c > /lake/cll_test/tbl1.agg aggregation",
        "/lake/cll_test/cll_source2.a > /lake/cll_test/tbl1 join",
        "bigquery-public-data.samples.shakespeare.word > /lake/outputs/1729097570970 group_by",
        "demo_schema.source_table.id > demo_schema.target_table.day unclassified",
      ]),
    );
    const origins = async (...args) => (await ask("impact", ...args)).upstream.origins.map(endText);
    expect(await origins("result.csv", "--column", "a")).toEqual(["copied.csv.a", "test.csv.a"]);
    expect(await origins("public.discounts", "--column", "customer_email")).toEqual([
      "public.customers.email",
    ]);
    expect((await ask("datasets", "default.tbl1")).name).toBe("/lake/cll_test/tbl1");
    expect((await ask("docs")).tables).toBeGreaterThan(20);
  });

  test("L6 backwards and twice over into PostgreSQL, they give the same graph", async (context) => {
    const lines = samples(context).toReversed();
    const again = lines.map((line) => line.replace("{", "{ "));
    const other = asking(createProject({ "all.jsonl": [...lines, ...again].join("\n") }));
    other.write("rowprint.yaml", { state: { url: createDatabaseOf(other) } });
    const plain = asking(createProject());
    const expected = await plain.ask("import", "events", SAMPLES);
    expect(await other.ask("import", "events", "all.jsonl")).toEqual({
      ...expected,
      events: 2 * expected.events,
    });
    expect(await other.ask("jobs")).toEqual(await plain.ask("jobs"));
  });
});
