import { type Rows, selectRows } from "../engine/rows.ts";
import type { Session } from "../engine/session.ts";
import type { Sql } from "../engine/sql.ts";
import type { Contract, SinkSpec } from "../manifest/pipeline.ts";
import { countOf, formatCount } from "../model/counts.ts";
import { RowprintError } from "../model/errors.ts";
import { describeFault } from "../shape/faults.ts";

/** Without `max_rejected`, a load fails only past both. */
const USUAL_LIMIT = { rows: 10, share: 0.05 };

/** The first rejected record, and how to mend it. */
async function firstFault(
  db: Session,
  rejections: Sql,
): Promise<{ message: string; hint: string } | undefined> {
  const [row] = await db.texts(
    `select file, line, record_number, key, "column", reason, hint from ${rejections} where kind = 'rejected' limit 1`,
  );
  if (!row) return undefined;
  const [file, line, record, key, column = null, reason, hint] = row;
  return {
    message: describeFault({ file, line, record, key }, { column, reason: reason ?? "" }),
    hint: hint ?? "",
  };
}

export async function refuseIfStrict(
  db: Session,
  { contract }: SinkSpec,
  rejections: Rows,
): Promise<void> {
  if (contract.enforcement !== "strict" || rejections.count === 0) return;
  const fault = await firstFault(db, selectRows(rejections));
  if (fault)
    throw new RowprintError("bad_data", `A row cannot be loaded ${fault.message}`, {
      hint: fault.hint,
    });
}

function isTooMany(rejected: number, read: number, { maxRejected }: Contract): boolean {
  if (!maxRejected) return rejected > USUAL_LIMIT.rows && rejected / read > USUAL_LIMIT.share;
  return "rows" in maxRejected
    ? rejected > maxRejected.rows
    : rejected / read > maxRejected.share + Number.EPSILON;
}

interface Tally {
  rejections: Sql;
  rejected: number;
  /** Rejected or not. */
  read: number;
  /** The load removes the rows that the target has. */
  replaces: boolean;
}

export async function refuseTooManyRejected(
  db: Session,
  contract: Contract,
  { rejections, rejected, read, replaces }: Tally,
): Promise<void> {
  const wouldEmpty = replaces && rejected === read;
  if (rejected === 0 || !(wouldEmpty || isTooMany(rejected, read, contract))) return;
  const first = await firstFault(db, rejections);
  const summary = wouldEmpty
    ? `Every row was rejected (${countOf(read, "row")}), so the refresh would leave the table empty`
    : `${formatCount(rejected)} of ${countOf(read, "row")} were rejected, which is more than max_rejected allows`;
  const wayOut = wouldEmpty
    ? ""
    : " To load the rest and quarantine these, raise sink.options.contract.max_rejected.";
  throw new RowprintError("bad_data", `${summary}. The first ${first?.message}`, {
    hint: `${first?.hint}${wayOut}`,
  });
}
