import { sha256 } from "../model/ids.ts";
import { chunked } from "./graph/chunked.ts";
import { runKeyOf } from "./graph/rows.ts";
import type { Database } from "./tables.ts";

export interface UnpublishedEvent {
  eventId: number;
  /** Of its run in the graph. */
  runKey: string;
}

/** The events that DataHub has not heard of. */
export class DataHubOutbox {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** The oldest. */
  async waiting(limit = 2 ** 31 - 1): Promise<UnpublishedEvent[]> {
    const rows = await this.#db
      .selectFrom("datahub_outbox")
      .innerJoin("events", "events.event_id", "datahub_outbox.event_id")
      .select(["events.event_id", "run_uuid"])
      .orderBy("datahub_outbox.event_id")
      .limit(limit)
      .execute();
    return rows.map((row) => ({ eventId: row.event_id, runKey: runKeyOf(row) }));
  }

  async countWaiting(): Promise<number> {
    const { count } = await this.#db
      .selectFrom("datahub_outbox")
      .select(({ fn }) => fn.countAll().as("count"))
      .executeTakeFirstOrThrow();
    return Number(count);
  }

  async markSent(events: UnpublishedEvent[]): Promise<void> {
    await chunked(
      events.map(({ eventId }) => eventId),
      (chunk) => this.#db.deleteFrom("datahub_outbox").where("event_id", "in", chunk),
    );
  }
}

/** A note for each entity that one audience, such as a server, was told of. */
export class SentEntities<Note extends { urn: string }> {
  readonly #db: Database;
  readonly #audience: string;

  constructor(db: Database, audience: string) {
    this.#db = db;
    this.#audience = sha256(audience);
  }

  /** Of these, or of all. */
  async read(urns?: string[]): Promise<Map<string, Note>> {
    const own = this.#db
      .selectFrom("datahub_sent")
      .select("body")
      .where("audience", "=", this.#audience);
    const rows = await (urns
      ? chunked(urns.map(sha256), (chunk) => own.where("urn_digest", "in", chunk))
      : own.execute());
    const notes = rows.map(({ body }) => JSON.parse(body) as Note);
    return new Map(notes.map((note) => [note.urn, note]));
  }

  /** All or none. */
  async update(notes: Note[], forgotten: string[] = []): Promise<void> {
    const audience = this.#audience;
    const rows = notes.map((note) => ({
      audience,
      urn_digest: sha256(note.urn),
      body: JSON.stringify(note),
    }));
    await this.#db.transaction().execute(async (db) => {
      const own = db.deleteFrom("datahub_sent").where("audience", "=", audience);
      await chunked(forgotten.map(sha256), (chunk) => own.where("urn_digest", "in", chunk));
      await chunked(rows, (chunk) =>
        db
          .insertInto("datahub_sent")
          .values(chunk)
          .onConflict((conflict) =>
            conflict
              .columns(["audience", "urn_digest"])
              .doUpdateSet((row) => ({ body: row.ref("excluded.body") })),
          ),
      );
    });
  }
}
