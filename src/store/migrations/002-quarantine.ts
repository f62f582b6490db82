import type { ColumnDefinitionBuilder } from "kysely";
import type { Database, SchemaDialect } from "../tables.ts";

const required = (column: ColumnDefinitionBuilder) => column.notNull();

export async function createQuarantine(
  { schema }: Database,
  dialect: SchemaDialect,
): Promise<void> {
  const statements = [
    dialect
      .addSerialKey(schema.createTable("quarantine_origins"), "origin_id")
      .addColumn("load_id", "text", (column) => column.notNull().references("loads.load_id"))
      .addColumn("target_key", "text", required)
      .addColumn("source_key", "text", required)
      .addColumn("stream", "text", required)
      .addColumn("encoding", "text"),
    schema.createIndex("origins_by_load").on("quarantine_origins").column("load_id"),
    schema.createIndex("origins_by_target").on("quarantine_origins").column("target_key"),

    dialect
      .addSerialKey(schema.createTable("quarantine"), "entry_id")
      .addColumn("origin_id", "bigint", (column) =>
        column.notNull().references("quarantine_origins.origin_id").onDelete("cascade"),
      )
      .addColumn("kind", "text", required)
      .addColumn("column_name", "text")
      .addColumn("reason", "text", required)
      .addColumn("record", "text", required)
      .addColumn("file", "text")
      .addColumn("line", "bigint")
      .addColumn("record_number", "bigint")
      .addColumn("key", "text")
      .addColumn("is_latest", "integer", required)
      .addColumn("fingerprint", "text", required)
      .addColumn("retried_by", "text")
      .addColumn("closed_by", "text")
      .addColumn("closed_as", "text"),
    schema.createIndex("quarantine_by_origin").on("quarantine").column("origin_id"),
    schema.createIndex("quarantine_by_closer").on("quarantine").column("closed_by"),
  ];
  for (const statement of statements) await statement.execute();
}
