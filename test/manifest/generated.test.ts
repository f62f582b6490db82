import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { schemaFiles } from "../../scripts/lib/schema-files.mjs";
import { writtenSchemas } from "../../src/manifest/schema.ts";
import { connectors, FILE, load, problemsIn, SINK } from "./support.ts";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const checker = (path) => {
  const check = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(read(path)));
  return (text) => check(parse(text, { merge: true }));
};

const isManifest = checker("schema/manifest.json");
const isProjectFile = checker("schema/project.json");

test("the generated files are current", async () => {
  for (const [path, text] of Object.entries(await schemaFiles(writtenSchemas, connectors))) {
    expect(read(path), `${path} is stale: run "npm run schemas"`).toBe(text);
  }
});

describe("the manifest's JSON Schema agrees with rowprint", () => {
  const files = {
    ".env": "N=4\nHOW=full_refresh\nYES=true\nTYPE=file",
    "rowprint.yaml": "connections: {shop: {type: postgres, url: 'postgres://db/shop'}}",
  };
  const sink = (more) => `${FILE}sink: {type: duckdb, path: a.duckdb, ${more}}`;
  const source = (more) => `${SINK}source: {type: file, path: a.csv, ${more}}`;

  test.each([
    `$schema: ./manifest.json\nx-mine: {a: 1}\n${FILE}${SINK}`,
    `source: {connection: shop, table: {schema: a, name: b}}\n${SINK}`,
    `source: {type: "\${TYPE}", path: a.csv}\n${SINK}`,
    source('options: {max_threads: "${N}", delimiter: "${D:-;}"}'),
    source("options: null"),
    sink('strategy: {mode: "${HOW}", unique_key: id}, options: {adopt: "${YES}"}'),
    sink('options: {lineage: "${YES}"}'),
    sink("options: {lineage: {preset: off, features: {identity: true}}}"),
    `defaults: {source: {connection: shop}, ${SINK}  }\ntables: [{source: {table: a}}]`,
  ])("both accept %s", async (text) => {
    expect(isManifest(text)).toBe(true);
    expect((await load(text, files)).tables).toHaveLength(1);
  });

  test.each([
    FILE,
    `${FILE}${SINK}models: [{sql: select 1}]`,
    `source: {type: file}\n${SINK}`,
    `source: {type: records, records: []}\n${SINK}`,
    source("url: x"),
    source("options: {max_threads: many}"),
    source("options: {max_threads: 0}"),
    sink("strategy: {mode: scd3}"),
    sink("options: {lineage: {features: {identiy: true}}}"),
    "tables: []",
    `${FILE}tables: [{}]`,
  ])("both reject %s", async (text) => {
    expect(isManifest(text)).toBe(false);
    expect(await problemsIn(text, files)).not.toEqual([]);
  });
});

test.each([
  [true, "connections: {shop: {type: postgres, url: '${URL}'}, lake: {type: parquet, path: l}}"],
  [true, "openlineage: {url: 'http://127.0.0.1:5000', api_key: '${KEY:-}'}"],
  [false, "connections: {shop: {type: postgres}}"],
  [false, "connections: {shop: {type: postgres, url: x, table: t}}"],
  [false, "state: {url: x}"],
])("the project's JSON Schema agrees with rowprint: %s for %s", async (isValid, text) => {
  expect(isProjectFile(text)).toBe(isValid);
  const loads = load(FILE + SINK, { "rowprint.yaml": text }).then(Boolean, () => false);
  expect(await loads).toBe(isValid);
});
