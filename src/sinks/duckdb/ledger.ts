import type { Session } from "../../engine/session.ts";
import { quoteName, type Sql } from "../../engine/sql.ts";
import { type Load, LOAD_FIELDS } from "../../model/load.ts";
import { LoadRecord } from "../load-record.ts";

const FIELDS = Object.entries(LOAD_FIELDS);

export async function appendToLedger(db: Session, ledger: Sql, loads: Load[]): Promise<void> {
  await db.run(
    `create table if not exists ${ledger} (${FIELDS.map(([name, type]) => `${quoteName(name)} ${type}`).join(", ")})`,
  );
  const values = FIELDS.map(([name, type]) => `cast($${name} as ${type}) as ${quoteName(name)}`);
  for (const load of loads) {
    await db.run(
      `insert into ${ledger} by name select ${values.join(", ")}
       where not exists (from ${ledger} where load_id = $load_id)`,
      {
        ...load,
        schema_changes: JSON.stringify(load.schema_changes),
        checks: JSON.stringify(load.checks),
      },
    );
  }
}

export async function findInLedger(
  db: Session,
  ledger: Sql,
  loadId: string,
): Promise<Load | undefined> {
  const members = FIELDS.map(([name, type]) => {
    const value =
      type === "timestamptz" ? `strftime(${name}, '%Y-%m-%dT%H:%M:%S.%fZ')` : quoteName(name);
    return `'${name}', ${value}`;
  });
  const json = await db.text(
    `select json_object(${members.join(", ")}) from ${ledger} where load_id = $loadId and status = 'committed'`,
    { loadId },
  );
  return json === null ? undefined : LoadRecord.parse(JSON.parse(json));
}
