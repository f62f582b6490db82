import type { ColumnDefinitionBuilder } from "kysely";
import type { Database, SchemaDialect } from "../tables.ts";

const required = (column: ColumnDefinitionBuilder) => column.notNull();
const key = (column: ColumnDefinitionBuilder) => column.notNull().primaryKey();

/** The graph starts at version 0, so that its first reader builds it from the events. */
export async function createGraph(db: Database, dialect: SchemaDialect): Promise<void> {
  const { schema } = db;
  const statements = [
    schema.alterTable("events").addColumn("digest", "text"),
    schema.createIndex("events_by_digest").unique().on("events").column("digest"),

    schema.createTable("graph_state").addColumn("version", "integer", required),
    db.insertInto("graph_state").values({ version: 0 }),

    schema
      .createTable("graph_queue")
      .addColumn("event_id", "bigint", key)
      .addColumn("event_time", "text", required),
    schema.createIndex("graph_queue_by_time").on("graph_queue").column("event_time"),

    schema
      .createTable("graph_nodes")
      .addColumn("node_id", "text", key)
      .addColumn("kind", "text", required)
      .addColumn("namespace", "text", required)
      .addColumn("name", "text", required)
      .addColumn("tail", "text", required)
      .addColumn("is_placed", "integer", required),
    schema.createIndex("graph_nodes_by_tail").on("graph_nodes").column("tail"),
    schema.createIndex("graph_nodes_by_place").on("graph_nodes").column("is_placed"),

    schema
      .createTable("graph_runs")
      .addColumn("job_id", "text", required)
      .addColumn("run_key", "text", required)
      .addColumn("state", "text", required)
      .addColumn("started_at", "text", required)
      .addColumn("ended_at", "text")
      .addColumn("stated_at", "text", required)
      .addColumn("error", "text")
      .addPrimaryKeyConstraint("graph_runs_key", ["run_key", "job_id"]),
    schema.createIndex("graph_runs_by_job").on("graph_runs").columns(["job_id", "stated_at"]),

    schema
      .createTable("graph_versions")
      .addColumn("dataset_id", "text", required)
      .addColumn("job_id", "text", required)
      .addColumn("run_key", "text", required)
      .addColumn("time", "text", required)
      .addColumn("version", "text", required)
      .addColumn("row_count", "double precision")
      .addColumn("change", "text"),
    schema
      .createIndex("graph_versions_by_dataset")
      .on("graph_versions")
      .columns(["dataset_id", "time"]),
    schema.createIndex("graph_versions_by_run").on("graph_versions").column("run_key"),

    dialect
      .addSerialKey(schema.createTable("graph_claims"), "claim_id")
      .addColumn("job_id", "text", required)
      .addColumn("kind", "text", required)
      .addColumn("from_id", "text", required)
      .addColumn("to_id", "text", required)
      .addColumn("valid_from", "text", required)
      .addColumn("valid_to", "text")
      .addColumn("body", "text", required),
    schema.createIndex("graph_claims_by_job").on("graph_claims").columns(["job_id", "kind"]),
    // A walk from dataset to dataset reads nothing but these two.
    schema
      .createIndex("graph_claims_downstream")
      .on("graph_claims")
      .columns(["kind", "from_id", "valid_to", "valid_from", "to_id", "job_id"]),
    schema
      .createIndex("graph_claims_upstream")
      .on("graph_claims")
      .columns(["kind", "to_id", "valid_to", "valid_from", "from_id", "job_id"]),
  ];
  for (const statement of statements) await statement.execute();
}
