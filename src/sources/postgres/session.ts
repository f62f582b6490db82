import type { Connection } from "./connection.ts";
import { identifier, literal } from "./sql-text.ts";
import type { PgColumn } from "./types.ts";

/**
 * Row ids hash the text of values, so it must not depend on the server's configuration. `ISO`
 * alone keeps the session's day and month order for the user's literals.
 */
export const FIXED_SETTINGS = {
  client_encoding: "UTF8",
  DateStyle: "ISO",
  IntervalStyle: "postgres",
  extra_float_digits: "3",
  bytea_output: "hex",
  statement_timeout: "0",
  idle_in_transaction_session_timeout: "0",
};

/** These shape values' text too, but also what a filter, query or view means. */
const LOCALE_SETTINGS = [
  { name: "TimeZone", fixed: "UTC", shapes: "timestamptz" },
  { name: "lc_monetary", fixed: "C", shapes: "money" },
] as const;

export type LocaleSetting = (typeof LOCALE_SETTINGS)[number] & { own: string };

/** A session as the server set it up. */
export interface Session {
  version: number;
  /** Digits after the point in `money`. */
  moneyScale: number;
  isUtf8: boolean;
  dateStyle: string;
  /** The settings under which this session would print values otherwise than we need. */
  locale: LocaleSetting[];
}

/** Call it before `beginReading`, which hides the session's own settings. */
export async function inspectSession(connection: Connection): Promise<Session> {
  const { zone, monetary, printsDollars, ...facts } = await connection.row<
    Omit<Session, "locale"> & { zone: string; monetary: string; printsDollars: boolean }
  >(`
    select current_setting('server_version_num')::int as version,
      scale(1::money::numeric) as "moneyScale",
      current_setting('server_encoding') in ('UTF8', 'SQL_ASCII') as "isUtf8",
      current_setting('DateStyle') as "dateStyle",
      current_setting('TimeZone') as zone,
      current_setting('lc_monetary') as monetary,
      concat(1234567.89::money, (-0.5)::money) = '$1,234,567.89-$0.50' as "printsDollars"`);
  const [timeZone, money] = LOCALE_SETTINGS;
  const locale: LocaleSetting[] = [];
  if (!/^(Etc\/)?(UTC|GMT)$/i.test(zone)) locale.push({ ...timeZone, own: zone });
  if (!printsDollars) locale.push({ ...money, own: monetary });
  return { ...facts, locale };
}

/** Settings are local to the transaction, so that a pooler's next client does not inherit them. */
export async function beginReading(connection: Connection, session: Session): Promise<void> {
  const settings = Object.entries(FIXED_SETTINGS);
  if (session.version >= 170_000) settings.push(["transaction_timeout", "0"]);
  const statements = settings.map(([name, value]) => `set local ${name} = ${literal(value)}`);
  await connection.run(
    ["begin isolation level repeatable read read only", ...statements].join(";"),
  );
}

/** For a read in which no SQL of the user's could notice. */
export function fixLocaleSql(): string {
  return LOCALE_SETTINGS.map(({ name, fixed }) => `set local ${name} = '${fixed}'`).join(";");
}

/**
 * Selects a column so that its text is as under the fixed settings, in a session that `kept` its
 * own. It switches them for the one value: an array's elements are evaluated in order.
 */
export function printedColumn({ name, type }: PgColumn, kept: LocaleSetting[]): string {
  const column = identifier(name);
  const settings = kept.filter(({ shapes }) => type.madeOf.includes(shapes));
  if (settings.length === 0) return column;
  const switchTo = (value: "fixed" | "own") =>
    `concat(${settings.map((each) => `set_config('${each.name}', ${literal(each[value])}, true)`).join(", ")})`;
  const switched = `(array[${switchTo("fixed")}, ${column}::text, ${switchTo("own")}])[2]`;
  if (type.builtIn !== "timestamptz") return switched;
  const isOrdinary = `${column} >= '0001-01-01 00:00+00' and isfinite(${column})`;
  return `case when ${isOrdinary} then (${column} at time zone 'UTC')::text || '+00' else ${switched} end`;
}

/** Runs statements that may fail or change settings, and leaves the transaction as it was. */
export async function tentatively<T>(connection: Connection, work: () => Promise<T>): Promise<T> {
  await connection.run("savepoint tentative");
  try {
    return await work();
  } finally {
    await connection.run("rollback to tentative; release tentative");
  }
}
