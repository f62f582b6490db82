import { inspect } from "node:util";
import { type ErrorCode, messageOf, RowprintError } from "../model/errors.ts";
import type { Session } from "./session.ts";

export const EXIT = { done: 0, failed: 1, usage: 2, checkFailed: 3 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** Their JSON keeps the shape of a run, so that scripts can always read `status` and `loads`. */
const LOADING_COMMANDS = ["run", "copy"];

const UNEXPECTED_HINT = "Run again with ROWPRINT_DEBUG=1 to see where this happened.";

interface Failure {
  code: ErrorCode;
  message: string;
  hint: string | null;
}

export function describeFailure(error: unknown, session: Session): Failure {
  // A driver that is interrupted fails in words of its own.
  const cause: unknown = session.signal.aborted ? session.signal.reason : error;
  const known = cause instanceof RowprintError ? cause : undefined;
  const code = known?.code ?? "internal";
  const hint = known?.hint ?? (code === "internal" ? UNEXPECTED_HINT : undefined);
  return {
    code,
    message: session.redact(messageOf(cause)),
    hint: hint === undefined ? null : session.redact(hint),
  };
}

/** Tells people on stderr and, under `--json`, programs on stdout. */
export async function reportFailure(error: unknown, session: Session): Promise<ExitCode> {
  const failure = describeFailure(error, session);
  session.error(failure.message, failure.hint);
  if (process.env.ROWPRINT_DEBUG) session.note(inspect(error, { depth: 4 }));
  if (session.json && !session.out.used) {
    const status = failure.code === "cancelled" ? "cancelled" : "failed";
    const run = LOADING_COMMANDS.includes(session.command ?? "") ? { status, loads: [] } : {};
    await session.printJson({ ...run, error: failure });
  }
  return failure.code === "usage" || failure.code === "manifest" ? EXIT.usage : EXIT.failed;
}
