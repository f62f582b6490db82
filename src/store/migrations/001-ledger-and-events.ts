import type { ColumnDefinitionBuilder } from "kysely";
import type { Database, SchemaDialect } from "../tables.ts";

const required = (column: ColumnDefinitionBuilder) => column.notNull();
const key = (column: ColumnDefinitionBuilder) => column.notNull().primaryKey();

/** Times are text in UTC with microseconds: exact, and sorted alike, in every database. */
export async function createLedgerAndEvents(db: Database, dialect: SchemaDialect): Promise<void> {
  const { schema } = db;
  const statements = [
    schema
      .createTable("runs")
      .addColumn("run_id", "text", key)
      .addColumn("trace_id", "text", required)
      .addColumn("process_name", "text", required)
      .addColumn("status", "text", required)
      .addColumn("started_at", "text", required)
      .addColumn("finished_at", "text")
      .addColumn("error_message", "text")
      .addColumn("draft_event", "text"),
    schema.createIndex("runs_by_status").on("runs").column("status"),

    schema
      .createTable("loads")
      .addColumn("run_id", "text", (column) => column.notNull().references("runs.run_id"))
      .addColumn("load_id", "text", key)
      .addColumn("trace_id", "text", required)
      .addColumn("status", "text", required)
      .addColumn("process_name", "text", required)
      .addColumn("source_schema", "text", required)
      .addColumn("source_table", "text", required)
      .addColumn("target_schema", "text", required)
      .addColumn("target_table", "text", required)
      .addColumn("strategy", "text", required)
      .addColumn("started_at", "text", required)
      .addColumn("staged_at", "text")
      .addColumn("committed_at", "text")
      .addColumn("failed_at", "text")
      .addColumn("extracted_rows", "bigint", required)
      .addColumn("loaded_rows", "bigint", required)
      .addColumn("inserted_rows", "bigint", required)
      .addColumn("updated_rows", "bigint", required)
      .addColumn("deleted_rows", "bigint", required)
      .addColumn("quarantined_rows", "bigint", required)
      .addColumn("coerced_rows", "bigint", required)
      .addColumn("nulled_rows", "bigint", required)
      .addColumn("schema_changes", "text", required)
      .addColumn("checks", "text", required)
      .addColumn("error_message", "text")
      .addColumn("checkpoint_from", "text")
      .addColumn("checkpoint_to", "text")
      .addColumn("actor", "text", required)
      .addColumn("version", "text", required)
      .addColumn("manifest_hash", "text", required)
      .addColumn("sink_id", "text", required)
      .addColumn("mirrored_at", "text")
      .addColumn("draft_event", "text"),
    schema.createIndex("loads_by_run").on("loads").column("run_id"),
    schema.createIndex("loads_by_start").on("loads").column("started_at"),
    schema.createIndex("loads_by_status").on("loads").columns(["status", "sink_id", "mirrored_at"]),

    dialect
      .addSerialKey(schema.createTable("events"), "event_id")
      .addColumn("stored_at", "text", required)
      .addColumn("event_time", "text", required)
      .addColumn("event_type", "text")
      .addColumn("run_uuid", "text")
      .addColumn("job_namespace", "text")
      .addColumn("job_name", "text")
      .addColumn("body", "text", required),
    schema.createIndex("events_by_run").on("events").column("run_uuid"),
    schema.createIndex("events_by_job").on("events").columns(["job_namespace", "job_name"]),

    schema
      .createTable("outbox")
      .addColumn("event_id", "bigint", (column) => key(column).references("events.event_id"))
      .addColumn("status", "text", required)
      .addColumn("reason", "text"),
    schema.createIndex("outbox_by_status").on("outbox").columns(["status", "event_id"]),
  ];
  for (const statement of statements) await statement.execute();
}
