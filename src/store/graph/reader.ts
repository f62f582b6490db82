import { sql } from "kysely";
import { compareText } from "../../model/lists.ts";
import type { Timestamp } from "../../model/time.ts";
import type { Database } from "../tables.ts";
import { chunked } from "./chunked.ts";
import type { ClaimRow, GraphRunRow, NodeRow, VersionRow } from "./rows.ts";

export type Claim = Pick<ClaimRow, "job_id" | "from_id" | "to_id" | "valid_from" | "body">;
export type End = "from_id" | "to_id";

const ENDS = ["job_id", "from_id", "to_id"] as const;

type Ends = Pick<ClaimRow, (typeof ENDS)[number]>;

/** So that no answer depends on the database, or on the order in which events came. */
async function inOrder<Row extends Ends>(rows: Promise<Row[]>): Promise<Row[]> {
  return (await rows).toSorted(
    (a, b) =>
      compareText(a.to_id, b.to_id) ||
      compareText(a.from_id, b.from_id) ||
      compareText(a.job_id, b.job_id),
  );
}

/** The graph's tables as they were at one time, or as they are now. */
export class GraphReader {
  readonly #db: Database;
  readonly #at: Timestamp | undefined;

  constructor(db: Database, at: Timestamp | undefined) {
    this.#db = db;
    this.#at = at;
  }

  #holding(kind: ClaimRow["kind"]) {
    const at = this.#at;
    const claims = this.#db.selectFrom("graph_claims").where("graph_claims.kind", "=", kind);
    if (at === undefined) return claims.where("valid_to", "is", null);
    return claims
      .where("valid_from", "<=", at)
      .where((where) => where.or([where("valid_to", "is", null), where("valid_to", ">", at)]));
  }

  /** All of this kind, or those with one of these ids in a column. */
  claims(
    kind: ClaimRow["kind"],
    only?: [column: End | "job_id", ids: Iterable<string>],
  ): Promise<Claim[]> {
    const claims = this.#holding(kind).select([...ENDS, "valid_from", "body"]);
    return inOrder(
      only ? chunked(only[1], (chunk) => claims.where(only[0], "in", chunk)) : claims.execute(),
    );
  }

  origins(ids: Iterable<string>): Promise<Omit<Claim, "valid_from">[]> {
    // Written so that no planner starts from the many links that have this `from_id`.
    const links = this.#holding("link")
      .select([...ENDS, "body"])
      .where(sql`length(from_id)`, "=", 0);
    return inOrder(chunked(ids, (chunk) => links.where("to_id", "in", chunk)));
  }

  /** Links without their columns, which are most of their size. */
  bareLinks(end: End, ids: Iterable<string>): Promise<Ends[]> {
    const links = this.#holding("link").select(ENDS);
    return inOrder(chunked(ids, (chunk) => links.where(end, "in", chunk)));
  }

  nodes(ids: Iterable<string>): Promise<NodeRow[]> {
    const nodes = this.#db.selectFrom("graph_nodes").selectAll();
    return chunked(ids, (chunk) => nodes.where("node_id", "in", chunk));
  }

  async jobIds(namespace: string): Promise<string[]> {
    const jobs = this.#db.selectFrom("graph_nodes").select("node_id").where("kind", "=", "job");
    return (await jobs.where("namespace", "=", namespace).execute()).map(({ node_id }) => node_id);
  }

  /** The datasets that some job names, aliases included. */
  datasets(only: { tails?: Iterable<string>; unplaced?: true } = {}): Promise<NodeRow[]> {
    const naming = (kind: ClaimRow["kind"], end: End) =>
      this.#holding(kind)
        .select("claim_id")
        .where(end, "=", sql.ref<string>("graph_nodes.node_id"));
    const nodes = this.#db
      .selectFrom("graph_nodes")
      .selectAll()
      .where(({ or, exists }) =>
        or([exists(naming("dataset", "to_id")), exists(naming("alias", "from_id"))]),
      );
    if (only.tails) return chunked(only.tails, (chunk) => nodes.where("tail", "in", chunk));
    return (only.unplaced ? nodes.where("is_placed", "=", 0) : nodes).execute();
  }

  /** The latest ones, newest first. */
  runs(jobId: string, limit: number): Promise<GraphRunRow[]> {
    return this.#db
      .selectFrom("graph_runs")
      .selectAll()
      .where("job_id", "=", jobId)
      .where("state", "!=", "declared")
      .$if(this.#at !== undefined, (query) => query.where("stated_at", "<=", this.#at ?? ""))
      .orderBy("stated_at", "desc")
      .orderBy("run_key", "desc")
      .limit(limit)
      .execute();
  }

  /** The latest ones, newest first. */
  versions(datasetIds: string[], limit: number): Promise<VersionRow[]> {
    return this.#db
      .selectFrom("graph_versions")
      .selectAll()
      .where("dataset_id", "in", datasetIds)
      .$if(this.#at !== undefined, (query) => query.where("time", "<=", this.#at ?? ""))
      .orderBy("time", "desc")
      .orderBy("run_key", "desc")
      .limit(limit)
      .execute();
  }
}
