import { RowprintError } from "../../model/errors.ts";
import { groupBy } from "../../model/lists.ts";
import type { Timestamp } from "../../model/time.ts";
import { type Database, withoutNul } from "../tables.ts";
import { chunked } from "./chunked.ts";
import {
  type ClaimRow,
  type GraphRunRow,
  type NodeRow,
  runKeyOf,
  type VersionRow,
} from "./rows.ts";

const BATCH_EVENTS = 200;
const DERIVED = ["graph_nodes", "graph_runs", "graph_versions", "graph_claims"] as const;

export interface LoggedEvent {
  event_id: number;
  body: string;
}

export interface GraphChanges {
  nodes: NodeRow[];
  /** Each replaces the run of its job and key, and that run's versions. */
  runs: GraphRunRow[];
  versions: VersionRow[];
  removed: number[];
  ended: Pick<ClaimRow, "claim_id" | "valid_to">[];
  added: Omit<ClaimRow, "claim_id">[];
}

/** What it takes to work out the changes that a batch of events makes. */
export class GraphDraft {
  readonly #db: Database;

  constructor(transaction: Database) {
    this.#db = transaction;
  }

  async eventsOf(runKeys: Iterable<string>): Promise<LoggedEvent[]> {
    const keys = groupBy(new Set(runKeys), (key) => /^#\d+$/.test(key));
    const events = this.#db.selectFrom("events").select(["event_id", "body"]);
    const ids = keys.get(true)?.map((key) => Number(key.slice(1))) ?? [];
    return [
      ...(await chunked(ids, (chunk) => events.where("event_id", "in", chunk))),
      ...(await chunked(keys.get(false) ?? [], (chunk) => events.where("run_uuid", "in", chunk))),
    ];
  }

  runsByKey(runKeys: Iterable<string>): Promise<GraphRunRow[]> {
    const runs = this.#db.selectFrom("graph_runs").selectAll();
    return chunked(runKeys, (chunk) => runs.where("run_key", "in", chunk));
  }

  runsSince(jobIds: Iterable<string>, time: Timestamp): Promise<GraphRunRow[]> {
    const runs = this.#db.selectFrom("graph_runs").selectAll().where("stated_at", ">=", time);
    return chunked(jobIds, (chunk) => runs.where("job_id", "in", chunk));
  }

  /** Those that had not ended before this time. */
  claimsSince(jobIds: Iterable<string>, time: Timestamp): Promise<ClaimRow[]> {
    const claims = this.#db
      .selectFrom("graph_claims")
      .selectAll()
      .where((where) => where.or([where("valid_to", "is", null), where("valid_to", ">=", time)]));
    return chunked(jobIds, (chunk) => claims.where("job_id", "in", chunk));
  }
}

async function apply(db: Database, changes: GraphChanges): Promise<void> {
  const nodes = changes.nodes.map(({ namespace, name, tail, ...node }) => ({
    ...node,
    namespace: withoutNul(namespace),
    name: withoutNul(name),
    tail: withoutNul(tail),
  }));
  await chunked(nodes, (chunk) =>
    db
      .insertInto("graph_nodes")
      .values(chunk)
      .onConflict((conflict) => conflict.doNothing()),
  );
  const runKeys = changes.runs.map(({ run_key }) => run_key);
  for (const table of ["graph_runs", "graph_versions"] as const)
    await chunked(runKeys, (chunk) => db.deleteFrom(table).where("run_key", "in", chunk));
  const runs = changes.runs.map((run) => ({ ...run, error: withoutNul(run.error) }));
  await chunked(runs, (chunk) => db.insertInto("graph_runs").values(chunk));
  const versions = changes.versions.map((each) => ({
    ...each,
    version: withoutNul(each.version),
    change: withoutNul(each.change),
  }));
  await chunked(versions, (chunk) => db.insertInto("graph_versions").values(chunk));

  await chunked(changes.removed, (chunk) =>
    db.deleteFrom("graph_claims").where("claim_id", "in", chunk),
  );
  for (const [valid_to, claims] of groupBy(changes.ended, (claim) => claim.valid_to)) {
    const ids = claims.map(({ claim_id }) => claim_id);
    await chunked(ids, (chunk) =>
      db.updateTable("graph_claims").set({ valid_to }).where("claim_id", "in", chunk),
    );
  }
  await chunked(changes.added, (chunk) => db.insertInto("graph_claims").values(chunk));
}

/** Keeps the graph's tables in step with the event log. */
export class GraphWriter {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** One writer at a time: the update takes the lock. */
  #exclusively<T>(work: (transaction: Database, version: number) => Promise<T>): Promise<T> {
    return this.#db.transaction().execute(async (transaction) => {
      const { version } = await transaction
        .updateTable("graph_state")
        .set((row) => ({ version: row.ref("version") }))
        .returning("version")
        .executeTakeFirstOrThrow();
      return work(transaction, version);
    });
  }

  /** Empties the graph and queues every event, if the graph has an older version or `always`. */
  async reset(version: number, always: boolean): Promise<void> {
    const state = await this.#db.selectFrom("graph_state").selectAll().executeTakeFirstOrThrow();
    if (state.version === version && !always) return;
    await this.#exclusively(async (db, found) => {
      if (found > version)
        throw new RowprintError("state", "The lineage graph was built by a newer rowprint", {
          hint: "Upgrade rowprint.",
        });
      if (found === version && !always) return;
      for (const table of [...DERIVED, "graph_queue"] as const)
        await db.deleteFrom(table).execute();
      await db
        .insertInto("graph_queue")
        .columns(["event_id", "event_time"])
        // Without a WHERE, SQLite would take what follows for a join's condition.
        .expression(
          db.selectFrom("events").select(["event_id", "event_time"]).where("event_id", ">", 0),
        )
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      await db.updateTable("graph_state").set({ version }).execute();
    });
  }

  /** Hands over the queued events, oldest first. Each batch and its changes are one transaction. */
  async catchUp(
    project: (runKeys: string[], draft: GraphDraft) => Promise<GraphChanges>,
    signal?: AbortSignal,
  ): Promise<void> {
    while (await this.#db.selectFrom("graph_queue").selectAll().limit(1).executeTakeFirst()) {
      signal?.throwIfAborted();
      await this.#exclusively(async (db) => {
        const queued = await db
          .selectFrom("graph_queue")
          .innerJoin("events", "events.event_id", "graph_queue.event_id")
          .select(["events.event_id", "run_uuid"])
          .orderBy("graph_queue.event_time")
          .limit(BATCH_EVENTS)
          .execute();
        const runKeys = queued.map(runKeyOf);
        await apply(db, await project(runKeys, new GraphDraft(db)));
        const ids = queued.map(({ event_id }) => event_id);
        await chunked(ids, (chunk) => db.deleteFrom("graph_queue").where("event_id", "in", chunk));
      });
    }
  }
}
