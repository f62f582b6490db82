import { existsSync } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { formatPath } from "../../manifest/entry.ts";
import { shownPath } from "../../manifest/text-file.ts";
import { RowprintError } from "../../model/errors.ts";
import { readText } from "../text-input.ts";

// Only what is used, so that the schemas of several dbt versions fit.

const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
const names = z
  .array(z.string())
  .nullish()
  .transform((value) => value ?? []);
const mapOf = <Value extends z.ZodType>(value: Value) =>
  z
    .record(z.string(), value)
    .nullish()
    .transform((record) => new Map<string, z.output<Value>>(Object.entries(record ?? {})));
const meta = z.record(z.string(), z.unknown()).nullish();

const Owner = z.object({ name: text, email: z.union([text, names]) }).nullish();

const Column = z.object({
  name: z.string(),
  description: text,
  meta,
  tags: names,
  config: z.object({ meta, tags: names }).nullish(),
});

const Node = z.object({
  unique_id: z.string(),
  resource_type: z.string(),
  name: z.string(),
  description: text,
  original_file_path: text,
  root_path: text,
  database: text,
  schema: text,
  alias: text,
  identifier: text,
  relation_name: text,
  language: text,
  compiled_code: text,
  group: text,
  meta,
  source_meta: meta,
  columns: mapOf(Column),
  primary_key: names,
  depends_on: z.object({ nodes: names }).nullish(),
  config: z
    .object({
      materialized: text,
      meta,
      hard_deletes: text,
      snapshot_meta_column_names: mapOf(text),
    })
    .nullish(),
});
export type DbtNode = z.output<typeof Node>;

const Exposure = Node.extend({ type: z.string(), owner: Owner, url: text });
export type Exposure = z.output<typeof Exposure>;

const Manifest = z.object({
  metadata: z.object({
    dbt_schema_version: z.string().regex(/\/manifest\/v([7-9]|\d\d)/, "dbt 1.3 or later is needed"),
    project_name: text,
    project_id: text,
    adapter_type: text,
  }),
  nodes: mapOf(Node),
  sources: mapOf(Node),
  exposures: mapOf(Exposure),
  metrics: mapOf(Node.pick({ depends_on: true })),
  semantic_models: mapOf(Node.pick({ depends_on: true })),
  groups: mapOf(z.object({ name: z.string(), owner: Owner })),
});

const CatalogEntry = z.object({
  metadata: z.object({ comment: text }),
  columns: mapOf(z.object({ name: z.string(), type: text, index: z.number(), comment: text })),
});

const Catalog = z.object({ nodes: mapOf(CatalogEntry), sources: mapOf(CatalogEntry) });

const time = z.iso.datetime({ offset: true });

const RunResults = z.object({
  metadata: z.object({ invocation_id: z.string(), generated_at: time }),
  args: z.object({ which: text }),
  results: z.array(
    z.object({
      unique_id: z.string(),
      status: z.string(),
      message: text,
      timing: z.array(z.object({ started_at: time.nullish(), completed_at: time.nullish() })),
    }),
  ),
});
export type RunResults = z.output<typeof RunResults>;

export interface Artifacts {
  /** The folder of `dbt_project.yml`, as far as the place of the manifest tells. */
  folder: string;
  manifest: z.output<typeof Manifest>;
  /** By unique id. Empty without `catalog.json`. */
  catalog: Map<string, z.output<typeof CatalogEntry>>;
  results?: RunResults;
}

const LIMIT = { mebibytes: 256, split: "Split the dbt project." };

async function readArtifact<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  { kind, command }: { kind: string; command: string },
  signal: AbortSignal,
): Promise<z.output<Schema>> {
  const hint = `Nothing was imported. Make it again with \`dbt ${command}\`.`;
  const json = await readText(path, LIMIT, signal);
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    throw new RowprintError("bad_data", `${shownPath(path)} is not valid JSON`, { hint });
  }
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const { path: steps = [], message = "" } = parsed.error.issues[0] ?? {};
  const key = formatPath(steps.filter((step) => typeof step !== "symbol")) || "it";
  const fault = message.includes("received undefined")
    ? "it is missing"
    : message.replace(/^Invalid \w+: /, "");
  throw new RowprintError("bad_data", `${shownPath(path)} is not ${kind}. See ${key}: ${fault}`, {
    hint,
  });
}

async function manifestAt(path: string): Promise<string> {
  for (const each of [path, join(path, "target/manifest.json"), join(path, "manifest.json")])
    if ((await stat(each).catch(() => undefined))?.isFile()) return realpath(each);
  throw new RowprintError("usage", `There is no dbt manifest at ${shownPath(path)}`, {
    hint: "Run `dbt build` or `dbt docs generate`, then name the dbt project, its target folder or its manifest.json.",
  });
}

/** The manifest, and the catalog and run results if they are beside it. */
export async function readArtifacts(path: string, signal: AbortSignal): Promise<Artifacts> {
  const file = await manifestAt(path);
  const beside = <Schema extends z.ZodType>(
    name: string,
    schema: Schema,
    kind: string,
    command: string,
  ) => {
    const other = join(dirname(file), name);
    return existsSync(other) ? readArtifact(other, schema, { kind, command }, signal) : undefined;
  };
  const manifest = await readArtifact(
    file,
    Manifest,
    { kind: "a dbt manifest", command: "compile" },
    signal,
  );
  const catalog = await beside("catalog.json", Catalog, "a dbt catalog", "docs generate");
  return {
    folder: dirname(dirname(file)),
    manifest,
    catalog: new Map([...(catalog?.nodes ?? []), ...(catalog?.sources ?? [])]),
    results: await beside("run_results.json", RunResults, "dbt's run results", "build"),
  };
}
