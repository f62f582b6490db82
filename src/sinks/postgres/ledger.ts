import type { TableName } from "../../model/dataset.ts";
import { type Load, LOAD_FIELDS } from "../../model/load.ts";
import type { Connection } from "../../sources/postgres/connection.ts";
import { LoadRecord } from "../load-record.ts";
import { LEDGER_SCHEMA } from "../sink.ts";
import { ensureTable, qualified } from "./tables.ts";

const FIELDS = Object.entries(LOAD_FIELDS);

export async function appendToLedger(
  connection: Connection,
  name: string,
  loads: Load[],
): Promise<void> {
  const ledger: TableName = { schema: LEDGER_SCHEMA, name };
  await ensureTable(
    connection,
    ledger,
    `${FIELDS.map(([field, type]) => `${field} ${type}`).join(", ")}, primary key (load_id)`,
  );
  const json = JSON.stringify(loads, (_, value: unknown) =>
    typeof value === "string" ? value.replaceAll("\0", "␀") : value,
  );
  await connection.rows(
    `insert into ${qualified(ledger)} select * from json_populate_recordset(null::${qualified(ledger)}, $1) on conflict do nothing`,
    [json],
  );
}

/** In the ledger of any naming. */
export async function findInLedgers(
  connection: Connection,
  loadId: string,
): Promise<Load | undefined> {
  const ledgers = await connection.rows<TableName>(
    String.raw`select schemaname as schema, tablename as name from pg_tables where schemaname = $1 and tablename ~ '^__\w+__loads$'`,
    [LEDGER_SCHEMA],
  );
  const members = FIELDS.map(
    ([field, type]) =>
      `'${field}', ${type === "timestamptz" ? `to_char(${field}, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')` : field}`,
  );
  for (const ledger of ledgers) {
    const [found] = await connection.rows<{ load: unknown }>(
      `select json_build_object(${members.join(", ")}) as load from ${qualified(ledger)} where load_id = $1 and status = 'committed'`,
      [loadId],
    );
    if (found) return LoadRecord.parse(found.load);
  }
  return undefined;
}
