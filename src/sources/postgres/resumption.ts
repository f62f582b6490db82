import { z } from "zod";
import { hasCode } from "../../model/errors.ts";
import { sha256 } from "../../model/ids.ts";
import type { Json } from "../../model/json.ts";
import type { Connection } from "./connection.ts";
import { isPureFilter } from "./pure-filter.ts";
import { type Session, tentatively } from "./session.ts";
import type { Table } from "./storage.ts";

/** Rows hold only the low 32 bits of a transaction's id. */
const XID_RANGE = 1n << 32n;

const Xid = z.string().regex(/^\d+$/);
const Moment = z.strictObject({
  /** Covers all but the rows that decides what a chunk gives: the cluster, the table, the SQL. */
  subject: z.string(),
  /** Every transaction before this one had ended. */
  xmin: Xid,
  /** No transaction from this one on had ended. */
  xmax: Xid,
});

/** A snapshot, as saved with a chunk. */
export type Moment = z.infer<typeof Moment>;

/** A restored copy of a cluster has the same identifier, but another timeline. */
const HISTORY_SQL = `
  select concat_ws('/',
      (pg_control_system()).system_identifier,
      case when pg_is_in_recovery() then (pg_control_checkpoint()).timeline_id::text
        else left(pg_walfile_name(pg_current_wal_lsn()), 8) end,
      (select oid from pg_database where datname = current_database())) as history,
    txid_snapshot_xmin(txid_current_snapshot())::text as xmin,
    txid_snapshot_xmax(txid_current_snapshot())::text as xmax`;

/** Undefined where a hosted server withholds these functions; that is no reason to fail a load. */
export async function readHistory(connection: Connection) {
  type Row = Record<"history" | "xmin" | "xmax", string>;
  try {
    return await tentatively(connection, () => connection.row<Row>(HISTORY_SQL));
  } catch (error) {
    if (hasCode(error, "source")) return undefined;
    throw error;
  }
}

/** Undefined where rows could change, come or go without being written. */
export async function currentMoment(
  connection: Connection,
  read: { table: Table; session: Session; filter?: string; query: string },
): Promise<Moment | undefined> {
  const { table, session, filter, query } = read;
  // A regclass and its kin print the present name of what they point at.
  const printsNames = table.columns.some(({ type }) =>
    type.madeOf.some((name) => /^(reg|aclitem)/.test(name)),
  );
  const names = table.columns.map(({ name }) => name);
  if (printsNames || (filter && !(await isPureFilter(connection, filter, names)))) return undefined;

  const now = await readHistory(connection);
  if (!now) return undefined;
  const { history, xmin, xmax } = now;
  const members = table.members.map(({ oid }) => oid);
  const subject = sha256(JSON.stringify([history, members, table.columns, session, query]));
  return { subject, xmin, xmax };
}

/**
 * A condition that holds for every row written since the earlier snapshot, or undefined if that
 * cannot be told. A frozen row from before a wraparound may match too, which costs only a re-read.
 */
export function writtenSince(earlierSnapshot: Json, now: Moment): string | undefined {
  const earlier = Moment.safeParse(earlierSnapshot).data;
  return earlier?.subject === now.subject ? writtenBetween(earlier, now) : undefined;
}

/** The same, for two snapshots of one cluster. */
export function writtenBetween(
  earlier: Omit<Moment, "subject">,
  now: Omit<Moment, "subject">,
): string | undefined {
  const elapsed = BigInt(now.xmax) - BigInt(earlier.xmin);
  if (BigInt(now.xmax) < BigInt(earlier.xmax) || elapsed >= XID_RANGE / 2n) return undefined;
  const start = BigInt(earlier.xmin) % XID_RANGE;
  return `(xmin::text::bigint + ${XID_RANGE - start}) % ${XID_RANGE} < ${elapsed}`;
}
