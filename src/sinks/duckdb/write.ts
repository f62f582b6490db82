import { selectRows } from "../../engine/rows.ts";
import type { Session } from "../../engine/session.ts";
import { quoteName, sameKey, type Sql } from "../../engine/sql.ts";
import { widen } from "../../shape/convert.ts";
import type { TableChange } from "../sink.ts";

async function evolve(
  db: Session,
  table: Sql,
  { target, evolution, changes }: TableChange,
): Promise<void> {
  const added = evolution.add.map(({ name, type }) => `${quoteName(name)} ${type}`);
  if (target.columns.length === 0) {
    if (added.length > 0) await db.run(`create table ${table} (${added.join(", ")})`);
    return;
  }
  for (const column of added) await db.run(`alter table ${table} add column ${column}`);
  for (const name of evolution.drop)
    await db.run(`alter table ${table} drop column ${quoteName(name)}`);
  for (const { name, from, to } of evolution.retype) {
    const column = quoteName(name);
    // Rows that are about to go, or that went earlier, need not fit.
    const value =
      changes.replace || !target.hasRows ? `try_cast(${column} as ${to})` : widen(column, from, to);
    await db.run(`alter table ${table} alter ${column} type ${to} using ${value}`);
  }
}

/** Changes the table in place, so that its views, indexes and comments stay. */
export async function writeChange(db: Session, table: Sql, change: TableChange): Promise<void> {
  // DuckDB refuses to alter a table whose rows the transaction has changed.
  await evolve(db, table, change);
  const { replace, key, update, insert, delete: removed } = change.changes;
  if (replace && change.target.hasRows) await db.run(`delete from ${table}`);
  if (removed.count > 0) {
    await db.run(
      `delete from ${table} as t using ${selectRows(removed)} s where ${sameKey(key, "s", "t")}`,
    );
  }
  const settings = update.columns
    .filter(({ name }) => !key.includes(name))
    .map(({ name }) => `${quoteName(name)} = s.${quoteName(name)}`);
  if (update.count > 0 && settings.length > 0) {
    await db.run(
      `update ${table} as t set ${settings.join(", ")} from ${selectRows(update)} s where ${sameKey(key, "s", "t")}`,
    );
  }
  if (insert.count > 0) await db.run(`insert into ${table} by name from ${selectRows(insert)}`);
}
