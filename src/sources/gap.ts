import { RowprintError } from "../model/errors.ts";

/** For changes that a log no longer gives. Only a new snapshot mends it; `mend` keeps it from happening again. */
export function gapError(table: string, from: string, reason: string, mend = ""): RowprintError {
  return new RowprintError(
    "state",
    `There is a gap in the changes of ${table} from ${from} on: ${reason}`,
    { hint: `${mend} Run with --full-refresh to take a new snapshot.`.trim() },
  );
}
