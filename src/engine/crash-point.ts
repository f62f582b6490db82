/** The places between a load's durable steps, in order. */
export type CrashPoint =
  | "started"
  | "batch_staged"
  | "chunk_staged"
  | "staged"
  | "before_commit"
  | "before_publish"
  | "after_commit"
  | "after_ledger"
  | "before_acknowledge";

let arrivals = 0;

/**
 * With `ROWPRINT_CRASH_AT=POINT[:N[:SIGNAL]]`, the process sends itself SIGKILL, or that signal, on
 * its Nth arrival at the point. This is how the delivery guarantees are tested.
 */
export function crashPoint(point: CrashPoint): void {
  const [wanted, nth = "1", signal = "SIGKILL"] = (process.env["ROWPRINT_CRASH_AT"] ?? "").split(
    ":",
  );
  if (wanted !== point) return;
  arrivals += 1;
  if (arrivals === Number(nth)) process.kill(process.pid, signal);
}
