import {
  MongoNetworkError,
  MongoOperationTimeoutError,
  MongoServerError,
  MongoSystemError,
} from "mongodb";
import { hasCode, messageOf, RowprintError } from "../../model/errors.ts";

export const UNAUTHORIZED = 13;
export const HISTORY_LOST = [280, 286];
/** SnapshotTooOld and SnapshotUnavailable. */
export const SNAPSHOT_GONE = [239, 246];

/** The server's codes after which trying again may work. */
const PASSING = [
  [6, 7, 89, 9001], // the network between servers
  [91, 189, 10_107, 11_600, 11_602, 13_435, 13_436], // a shutdown or an election
  [43, 136, 175, 237, 11_601], // the cursor or the operation was ended
  [50, 133, 134, 234, 262], // no member could answer in time
].flat();

const HINTS = new Map([
  [2, "Check the filter by running it in mongosh."],
  [UNAUTHORIZED, "Put a user in the URL, and grant it the role read on the database."],
  [
    18,
    "Check the user and the password in the URL, and that authSource names the user's database.",
  ],
]);

const NETWORK_HINT =
  "Check the host and port, and that the server is running and reachable. Add directConnection=true to the URL if the replica set names its members by hosts that cannot be reached from here.";
const TLS_HINT = "Check tls and tlsCAFile in the URL against the server's TLS set-up.";
const TLS_FAULT = /certificate|\bSSL\b/;
const DNS_FAULTS = ["ENOTFOUND", "ENODATA", "ESERVFAIL", "ETIMEOUT", "ECONNREFUSED", "EAI_AGAIN"];

/** Whether the server answered with one of these codes, also after `classify` has wrapped it. */
export function isServerError(error: unknown, ...codes: number[]): boolean {
  if (error instanceof RowprintError) return isServerError(error.cause, ...codes);
  return error instanceof MongoServerError && codes.includes(Number(error.code));
}

/** Turns the driver's error into ours. `failed` says what could not be done, and where. */
export function classify(cause: unknown, failed: string): RowprintError {
  if (cause instanceof RowprintError) return cause;
  // The server quotes the command that it refuses, with the values in it.
  const message = `${failed}: ${messageOf(cause).replace(/ to execute command .*/s, "")}`;
  if (isServerError(cause, ...PASSING)) {
    const hint = "Try again once the server is ready.";
    return new RowprintError("connection", message, { hint, cause });
  }
  if (cause instanceof MongoServerError) {
    const hint =
      HINTS.get(Number(cause.code)) ?? `Look up error ${cause.code} in the server's log.`;
    return new RowprintError("source", message, { hint, cause });
  }
  if (TLS_FAULT.test(messageOf(cause)))
    return new RowprintError("source", message, { hint: TLS_HINT, cause });
  const isNetwork =
    cause instanceof MongoNetworkError ||
    cause instanceof MongoSystemError ||
    cause instanceof MongoOperationTimeoutError ||
    hasCode(cause, ...DNS_FAULTS);
  return isNetwork
    ? new RowprintError("connection", message, { hint: NETWORK_HINT, cause })
    : new RowprintError("source", message, { hint: "Check the URL and its options.", cause });
}
