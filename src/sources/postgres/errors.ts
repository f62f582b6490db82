import { DatabaseError } from "pg";
import { messageOf, RowprintError } from "../../model/errors.ts";

export const INSUFFICIENT_PRIVILEGE = "42501";
export const LOCK_NOT_AVAILABLE = "55P03";
export const TOO_MANY_CONNECTIONS = "53300";

/** SQLSTATEs, or their classes, after which trying again may work. */
const PASSING = [
  "08", // connection exception
  "25P03", // idle in transaction for too long
  "25P02", // the transaction, and so its snapshot, ended with an earlier error
  "40", // deadlock, or a standby's conflict with recovery
  TOO_MANY_CONNECTIONS,
  LOCK_NOT_AVAILABLE,
  "57P", // shutdown, crash, start-up, terminated backend
  "55006", // a replication slot that a dying session still holds
  "72000", // snapshot too old
];

/** By SQLSTATE or its class; the first match counts. */
const HINTS: [state: string, hint: string][] = [
  ["28P01", "Check the user and the password in the URL."],
  ["28", "Check the user and sslmode in the URL, and the server's pg_hba.conf."],
  ["3D000", "Check the database's name in the URL."],
  [INSUFFICIENT_PRIVILEGE, "Grant the user CONNECT, USAGE on the schema and SELECT on the table."],
  [TOO_MANY_CONNECTIONS, "Lower max_threads, or raise the server's connection limit."],
  [LOCK_NOT_AVAILABLE, "Another session holds a lock on the table; try again when it has ended."],
  ["25006", "A source is read in a read-only transaction; take the write out of the SQL."],
  ["22021", "The database holds text that is not UTF-8; mend it, or exclude that column."],
  ["40001", "On a standby, turn on hot_standby_feedback or raise max_standby_streaming_delay."],
  ["42", "Check the query or filter by running it in psql."],
  ["22", "Check the query or filter by running it in psql."],
];

const WRITING_HINTS: typeof HINTS = [
  [
    INSUFFICIENT_PRIVILEGE,
    "Grant the user CREATE on the database, or on the schemas that it writes to, and all rights on their tables.",
  ],
  ["25006", "The server or the user is read-only. Name the primary in the URL."],
  ...["0A", "2B", "22", "23", "42"].map((state): [string, string] => [
    state,
    "Change the table's constraints, types or dependent views so that the rows fit, or load into another table.",
  ]),
];

const NETWORK_HINT = "Check the host and port, and that the server is running and reachable.";
const TLS_HINT = "Check sslmode and sslrootcert in the URL against the server's TLS set-up.";
const TLS_FAULT = /CERT|SSL|TLS_|SIGNATURE|ISSUER|INVALID_CA/;

/** The SQLSTATE of a server's error, also after `classify` has wrapped it. */
export function sqlState(error: unknown): string | undefined {
  if (error instanceof RowprintError) return sqlState(error.cause);
  return error instanceof DatabaseError ? error.code : undefined;
}

/** The driver gives this refusal no code. */
export function serverLacksTls(error: unknown): boolean {
  return messageOf(error) === "The server does not support SSL connections";
}

export function isTlsFault(error: unknown): boolean {
  const code = error instanceof Error && "code" in error ? String(error.code) : "";
  return serverLacksTls(error) || TLS_FAULT.test(code);
}

/**
 * Turns the driver's error into ours: `connection` if it may pass, else `refusal`.
 * `failed` says what could not be done, and where.
 */
export function classify(error: unknown, failed: string, refusal: "source" | "sink" | "state") {
  if (error instanceof RowprintError) return error;
  // Node reports a host with several addresses as one error with no message.
  const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  const message = `${failed}: ${reason}`;
  if (isTlsFault(error))
    return new RowprintError(refusal, message, { hint: TLS_HINT, cause: error });
  if (!(error instanceof DatabaseError)) {
    return new RowprintError("connection", message, { hint: NETWORK_HINT, cause: error });
  }
  const state = error.code ?? "";
  const passes = PASSING.some((prefix) => state.startsWith(prefix));
  const hint =
    error.hint ??
    [...(refusal === "source" ? [] : WRITING_HINTS), ...HINTS].find(([prefix]) =>
      state.startsWith(prefix),
    )?.[1] ??
    (passes
      ? "Try again once the server is ready."
      : `Look up SQLSTATE ${state} in the server's log.`);
  return new RowprintError(passes ? "connection" : refusal, message, { hint, cause: error });
}
