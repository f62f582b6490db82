import type { Json } from "../model/json.ts";
import { now } from "../model/time.ts";
import type { Database } from "./tables.ts";

/** An OpenLineage event, as far as the store looks into it. The whole object is kept. */
export interface StorableEvent {
  eventTime: string;
  eventType?: string;
  run?: { runId: string };
  job?: { namespace: string; name: string };
}

export interface WaitingEvent {
  event_id: number;
  /** The event as JSON text. */
  body: string;
}

/** Adds an event to the log and the outbox, inside the transaction that makes it true. */
export async function appendEvent(transaction: Database, event: StorableEvent): Promise<void> {
  const { event_id } = await transaction
    .insertInto("events")
    .values({
      stored_at: now(),
      event_time: event.eventTime,
      event_type: event.eventType ?? null,
      run_uuid: event.run?.runId ?? null,
      job_namespace: event.job?.namespace ?? null,
      job_name: event.job?.name ?? null,
      body: JSON.stringify(event),
    })
    .returning("event_id")
    .executeTakeFirstOrThrow();
  await transaction.insertInto("outbox").values({ event_id, status: "waiting" }).execute();
}

/** Every event in the order it was stored, and which of them the backend still lacks. */
export class EventLog {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** All or none. */
  async append(events: StorableEvent[]): Promise<void> {
    await this.#db.transaction().execute(async (transaction) => {
      for (const event of events) await appendEvent(transaction, event);
    });
  }

  async list(): Promise<Json[]> {
    const rows = await this.#db.selectFrom("events").select("body").orderBy("event_id").execute();
    return rows.map(({ body }) => JSON.parse(body) as Json);
  }

  /** The job's latest COMPLETE, as JSON text. */
  async lastComplete(job: { namespace: string; name: string }): Promise<string | undefined> {
    const row = await this.#db
      .selectFrom("events")
      .select("body")
      .where("job_namespace", "=", job.namespace)
      .where("job_name", "=", job.name)
      .where("event_type", "=", "COMPLETE")
      .orderBy("event_id", "desc")
      .limit(1)
      .executeTakeFirst();
    return row?.body;
  }

  /** The oldest events that are neither sent nor rejected. */
  waiting(limit: number): Promise<WaitingEvent[]> {
    return this.#db
      .selectFrom("outbox")
      .innerJoin("events", "events.event_id", "outbox.event_id")
      .select(["outbox.event_id", "body"])
      .where("status", "=", "waiting")
      .orderBy("outbox.event_id")
      .limit(limit)
      .execute();
  }

  async countWaiting(): Promise<number> {
    const { count } = await this.#db
      .selectFrom("outbox")
      .select(({ fn }) => fn.countAll().as("count"))
      .where("status", "=", "waiting")
      .executeTakeFirstOrThrow();
    return Number(count);
  }

  async markSent(eventId: number): Promise<void> {
    await this.#db.deleteFrom("outbox").where("event_id", "=", eventId).execute();
  }

  /** The event stays in the log, and is not sent again. */
  async markRejected(eventId: number, reason: string): Promise<void> {
    await this.#db
      .updateTable("outbox")
      .set({ status: "rejected", reason })
      .where("event_id", "=", eventId)
      .execute();
  }
}
