import type { Database } from "../tables.ts";

export async function createDataHub(db: Database): Promise<void> {
  const { schema } = db;
  const statements = [
    schema
      .createTable("datahub_outbox")
      .addColumn("event_id", "bigint", (column) => column.notNull().primaryKey()),
    db
      .insertInto("datahub_outbox")
      .columns(["event_id"])
      .expression(db.selectFrom("events").select("event_id")),
    schema
      .createTable("datahub_sent")
      .addColumn("audience", "text", (column) => column.notNull())
      .addColumn("urn_digest", "text", (column) => column.notNull())
      .addColumn("body", "text", (column) => column.notNull())
      .addPrimaryKeyConstraint("datahub_sent_key", ["audience", "urn_digest"]),
  ];
  for (const statement of statements) await statement.execute();
}
