import { formatTable, type TableName } from "../../model/dataset.ts";
import type { RowprintError } from "../../model/errors.ts";
import type { LogPosition } from "../change-log.ts";
import { gapError } from "../gap.ts";
import { timeOf } from "./change-stream.ts";

/** Every change up to and at `at` has been taken. `native` is a resume token for that time. */
export interface Position extends LogPosition {
  /** Of the collection that was read; empty if the user may not see it. */
  uuid: string;
  /** Only a stream with this `filterOf` can start at the token; any other starts at its time. */
  filter: string;
}

/** For a table whose changes since `at` cannot all be had. */
export function gap(table: TableName, at: string, why: string, mend?: string): RowprintError {
  const since = new Date(timeOf(at).t * 1000).toISOString().replace(".000", "");
  return gapError(formatTable(table), since, why, mend);
}

export function historyLost(table: TableName, at: string): RowprintError {
  return gap(
    table,
    at,
    "that position is gone from the oplog",
    "To keep more, run db.adminCommand({replSetResizeOplog: 1, minRetentionHours: 72}).",
  );
}
