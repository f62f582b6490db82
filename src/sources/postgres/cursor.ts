import { RowprintError } from "../../model/errors.ts";
import type { SourceColumn } from "../source.ts";
import type { Connection } from "./connection.ts";
import { sqlState } from "./errors.ts";
import { type LocaleSetting, printedColumn, type Session, tentatively } from "./session.ts";
import { identifier, literal } from "./sql-text.ts";
import type { PgColumn } from "./types.ts";

export interface Bound {
  column: PgColumn;
  /** How the column is loaded. */
  loaded: SourceColumn;
  /** As DuckDB prints it, or as the user typed it. */
  from: string;
  session: Session;
  keptLocale: LocaleSetting[];
  /** Names the table in messages. */
  place: string;
}

/**
 * The types to read a bound as, by the column's type; the first that holds it counts. A `real`
 * widened to a double would miss its ties, and lookback may give a date a time of day.
 */
const BOUND_TYPES = new Map<string | undefined, string[]>([
  ...["int2", "int4", "int8", "numeric", "money", "oid", "xid", "xid8", "cid"].map(
    (name): [string, string[]] => [name, ["numeric"]],
  ),
  ...["float8", "timestamp", "timestamptz", "time", "timetz", "interval", "uuid", "bool"].map(
    (name): [string, string[]] => [name, [name]],
  ),
  ["float4", ["float4", "float8"]],
  ["date", ["timestamp", "date"]],
]);

/** PostgreSQL would also take `today`, or guess at `01/02/2030`. */
const ISO_DATE = /^(\d{4,}-\d\d?-\d\d?(?!\d)|-?infinity$)/i;
const EARLIEST_YEAR_BC = 4713;
const DATA_EXCEPTION = "22";

/** The condition for rows whose column is at least the bound, in a form an index serves. */
export async function atLeast(connection: Connection, bound: Bound): Promise<string> {
  const types = BOUND_TYPES.get(bound.column.type.builtIn);
  return types ? typedAtLeast(connection, bound, types) : textAtLeast(bound);
}

function textAtLeast({ column, loaded, from, session, keptLocale, place }: Bound): string {
  if (loaded.type !== "text") {
    throw new RowprintError(
      "source",
      `The ${column.nativeType} column "${column.name}" of ${place} cannot be a cursor`,
      { hint: "Set incremental_column to a column of numbers, times or text." },
    );
  }
  // A cast to text is not always the printed value: it trims char(n), and adds /32 to an inet.
  const text = ["text", "varchar"].includes(column.type.builtIn ?? "")
    ? identifier(column.name)
    : `format('%s', ${printedColumn(column, keptLocale)})`;
  if (session.isUtf8) return `${text} collate "C" >= ${literal(from)}`;
  return `convert_to(${text}, 'UTF8') >= decode('${Buffer.from(from).toString("hex")}', 'hex')`;
}

async function typedAtLeast(connection: Connection, bound: Bound, types: string[]) {
  const isInstant = types.some((type) => type.startsWith("timestamp"));
  const from = bound.from.trim();
  const yearBc = /^(\d+)\S* \(BC\)/.exec(from)?.[1];
  if (isInstant && Number(yearBc) > EARLIEST_YEAR_BC) return "true";
  const spelling = yearBc ? `${from.replace(" (BC)", "")} BC` : from;

  for (const type of isInstant && !ISO_DATE.test(from) ? [] : types) {
    const value = await readAs(connection, spelling, type);
    if (value !== undefined) return compare(bound, value, type);
  }
  const { column, place } = bound;
  throw new RowprintError(
    "source",
    `"${bound.from}" is not a value for the ${column.nativeType} cursor "${column.name}" of ${place}`,
    {
      hint: isInstant
        ? "Write initial_value as 2030-01-31 or 2030-01-31 12:00:00."
        : "Set initial_value to a value of the column's type.",
    },
  );
}

/** The value in the server's spelling, or undefined if it is none. A time with no offset is UTC. */
function readAs(connection: Connection, text: string, type: string): Promise<string | undefined> {
  return tentatively(connection, async () => {
    await connection.run("set local TimeZone = 'UTC'");
    try {
      return (await connection.row<{ text: string }>(`select $1::${type}::text as text`, [text]))
        .text;
    } catch (error) {
      if (sqlState(error)?.startsWith(DATA_EXCEPTION)) return undefined;
      throw error;
    }
  });
}

function compare({ column, session }: Bound, value: string, type: string): string {
  const name = identifier(column.name);
  const typed = `${literal(value)}::${type}`;
  switch (column.type.builtIn) {
    case "int2":
    case "int4":
    case "int8":
      // Compared with a numeric, the column would be cast and its index unused.
      return `${name} >= ${ceiling(value) ?? typed}`;
    case "oid":
    case "xid":
    case "xid8":
    case "cid":
      return `${name}::text::numeric >= ${typed}`;
    case "money":
      // In minor units, since the session's lc_monetary may have been replaced.
      return `${name}::numeric * 10::numeric ^ scale(1::money::numeric) >= ${typed} * 1e${session.moneyScale}`;
    default:
      return `${name} >= ${typed}`;
  }
}

/** Undefined for NaN and the infinities. */
function ceiling(number: string): bigint | undefined {
  const [, whole, fraction = ""] = /^(-?\d+)(?:\.(\d+))?$/.exec(number) ?? [];
  if (!whole) return undefined;
  return BigInt(whole) + (/[1-9]/.test(fraction) && !whole.startsWith("-") ? 1n : 0n);
}
