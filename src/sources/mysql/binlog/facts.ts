import type { Connection } from "../connection.ts";
import { isServerError } from "../errors.ts";
import { comparePlaces, type Place } from "./position.ts";
import { SETTINGS } from "./settings.ts";

const SYNTAX_ERROR = 1064;

/** The server's variables, by name. It lacks those that are newer than the server. */
export type Variables = Partial<Record<string, string>>;

const VARIABLES = [
  ...Object.keys(SETTINGS),
  "log_bin",
  "log_replica_updates",
  "log_slave_updates",
  "gtid_mode",
  "server_uuid",
  "lower_case_table_names",
  "innodb_native_foreign_keys",
];

export async function variablesOf(connection: Connection): Promise<Variables> {
  const rows = await connection.rows(
    `show global variables where variable_name in ('${VARIABLES.join("', '")}')`,
  );
  return Object.fromEntries(rows.map(([name = "", value]) => [name, value]));
}

/** For statements that MySQL renamed in the course of version 8. */
async function rowOfEither(
  connection: Connection,
  newer: string,
  older: string,
): Promise<string[]> {
  try {
    return await connection.row(newer);
  } catch (error) {
    if (!isServerError(error, [SYNTAX_ERROR])) throw error;
    return connection.row(older);
  }
}

export interface LogEnd extends Place {
  /** All of these are in the log before that place, or were purged. */
  gtids: string;
  /** The databases of `binlog-do-db` and `binlog-ignore-db`. */
  only: string[];
  ignored: string[];
}

export async function endOf(connection: Connection): Promise<LogEnd> {
  const [file = "", offset, only = "", ignored = "", gtids = ""] = await rowOfEither(
    connection,
    "show binary log status",
    "show master status",
  );
  const listed = (names: string) => names.split(",").filter(Boolean);
  return { file, offset: Number(offset), gtids, only: listed(only), ignored: listed(ignored) };
}

export async function isReplica(connection: Connection): Promise<boolean> {
  return (await rowOfEither(connection, "show replica status", "show slave status")).length > 0;
}

/** The end of each file that the server still has, oldest first. */
export async function filesOf(connection: Connection): Promise<Place[]> {
  const rows = await connection.rows("show binary logs");
  return rows.map(([file = "", size]) => ({ file, offset: Number(size) }));
}

export function bytesAfter(place: Place, files: Place[]): number {
  return files
    .filter((end) => comparePlaces(end, place) > 0)
    .reduce((sum, { file, offset }) => sum + offset - (file === place.file ? place.offset : 0), 0);
}
