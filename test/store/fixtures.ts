import { onTestFinished } from "vitest";
import { newId } from "../../src/model/ids.ts";
import { now } from "../../src/model/time.ts";
import { startRun } from "../../src/pipeline/journal.ts";
import { openStore } from "../../src/store/store.ts";
import { createDatabaseOf } from "../support/postgres-sink.ts";
import { createProject } from "../support/project.ts";

export const PIPELINE = {
  name: "shop",
  namespace: "sales",
  hash: "h",
  secrets: [],
  tables: [],
  models: [],
};

export const INPUT = { namespace: "postgres://db.example:5432", name: "shop.public.orders" };

export const JOB = {
  sink: "warehouse",
  table: "raw.orders",
  kind: "load",
  inputs: [INPUT],
  output: { namespace: "duckdb:///data/warehouse.duckdb", name: "warehouse.raw.orders" },
};

export const LINEAGE = {
  source: {
    columns: [
      { name: "Id", type: "bigint" },
      { name: "Total", type: "text" },
    ],
  },
  columns: [
    { name: "id", type: "bigint", description: "The order's number" },
    { name: "total", type: "decimal(10,2)" },
    { name: "__rowprint__load_id", type: "text" },
  ],
  derivation: {
    mappings: [
      { to: "id", from: [{ ...INPUT, column: "Id" }], transformation: "direct_copy" },
      {
        to: "total",
        from: [{ ...INPUT, column: "Total", masking: true }],
        transformation: "type_conversion",
        expression: "cast",
      },
      { to: "__rowprint__load_id", from: [], transformation: "generated" },
    ],
    influences: [{ from: { ...INPUT, column: "Id" }, kind: "filter" }],
    unresolved: [],
  },
  change: "CREATE",
};

export function emptyProject(env = {}, openlineage = {}) {
  const { root, path } = createProject();
  return { root, stateFolder: path(".rowprint"), env, openlineage, datahub: {}, declarations: {} };
}

/** Each makes a project whose store does not exist yet. */
export const STORES = [
  { name: "SQLite", newProject: () => emptyProject() },
  {
    name: "PostgreSQL",
    newProject() {
      const project = emptyProject();
      return { ...project, stateUrl: createDatabaseOf(project) };
    },
  },
];

export function newLoad(run, fields = {}) {
  return {
    run_id: run.runId,
    load_id: newId(),
    trace_id: run.traceId,
    status: "started",
    process_name: "shop",
    source_schema: "public",
    source_table: "orders",
    target_schema: "raw",
    target_table: "orders",
    strategy: "full_refresh",
    started_at: now(),
    staged_at: null,
    committed_at: null,
    failed_at: null,
    extracted_rows: 0,
    loaded_rows: 0,
    inserted_rows: 0,
    updated_rows: 0,
    deleted_rows: 0,
    quarantined_rows: 0,
    coerced_rows: 0,
    nulled_rows: 0,
    schema_changes: [],
    checks: [],
    error_message: null,
    checkpoint_from: null,
    checkpoint_to: null,
    actor: "tester",
    version: "0.1.0",
    manifest_hash: "h",
    ...fields,
  };
}

export const staged = (load) => ({
  ...load,
  status: "staged",
  staged_at: now(),
  extracted_rows: 5,
});

export const committed = (load) => ({
  ...staged(load),
  status: "committed",
  committed_at: now(),
  loaded_rows: 4,
  inserted_rows: 4,
});

export const ended = (load, status, error_message = null) => ({
  ...load,
  status,
  failed_at: now(),
  error_message,
});

/** An open store, with short ways to journal runs in it. */
export async function openJournal(project = emptyProject()) {
  const store = await openStore(project);
  onTestFinished(() => store[Symbol.asyncDispose]());
  const warnings = [];
  const warn = (message) => warnings.push(message);
  const start = (options = {}) =>
    startRun({ store, project, pipeline: PIPELINE, warn, ...options });

  /** A run with one load, which goes through staging and ends as `end` makes it. */
  async function runOnce({ end = committed, job = JOB, lineage = LINEAGE, ...options } = {}) {
    const run = await start(options);
    const started = newLoad(run);
    const journal = await run.startLoad(started, job);
    await journal.staged(staged(started), lineage);
    const load = end(started);
    await journal.finish(load);
    const status = load.status === "staged" ? "failed" : load.status;
    await run.finish(status, load.error_message ?? undefined);
    return load;
  }

  return { project, store, warnings, warn, start, runOnce, events: () => store.events.list() };
}

export const ONE_RUN = [
  "START shop",
  "START shop.raw.orders",
  "COMPLETE shop.raw.orders",
  "COMPLETE shop",
];
