import type { CreateTableBuilder, Generated, Kysely } from "kysely";
import type { Load, RunStatus } from "../model/load.ts";
import type { Timestamp } from "../model/time.ts";

/** The store's tables as the latest migration leaves them. */
export interface Tables {
  migrations: { version: number; applied_at: Timestamp; applied_by: string };
  runs: RunRow;
  loads: LoadRow;
  events: EventRow;
  outbox: OutboxRow;
}

export type Database = Kysely<Tables>;

/** The little that migrations cannot say alike in every database. */
export interface SchemaDialect {
  /** Adds a primary key that counts up and never reuses a number. */
  addSerialKey(table: CreateTableBuilder<string>, column: string): CreateTableBuilder<string>;
}

interface HasDraft {
  /**
   * Until it ends: what its last event will say, so that another process can send that event.
   * It is OpenLineage JSON, and so does not depend on the release that wrote it.
   */
  draft_event: string | null;
}

export interface RunRow extends HasDraft {
  run_id: string;
  trace_id: string;
  process_name: string;
  status: "started" | RunStatus;
  started_at: Timestamp;
  finished_at: Timestamp | null;
  error_message: string | null;
}

interface LoadRow extends Load, HasDraft {
  sink_id: string;
  /** When a failed or cancelled load was copied into the sink's own ledger. */
  mirrored_at: Timestamp | null;
}

/** Only ever appended to. Job and dataset events have no run, and dataset events no job. */
interface EventRow {
  event_id: Generated<number>;
  stored_at: Timestamp;
  event_time: string;
  event_type: string | null;
  /** The OpenLineage `runId`, of a run or of a load. */
  run_uuid: string | null;
  job_namespace: string | null;
  job_name: string | null;
  body: string;
}

/** An event that the backend has not accepted. */
interface OutboxRow {
  event_id: number;
  status: "waiting" | "rejected";
  reason: string | null;
}
