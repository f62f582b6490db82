import { type Rows, selectRows } from "../../engine/rows.ts";
import { evolvedColumns } from "../../shape/evolution.ts";
import type { Connection } from "../../sources/postgres/connection.ts";
import { identifier } from "../../sources/postgres/sql-text.ts";
import type { TableChange } from "../sink.ts";
import { evolve } from "./evolve.ts";
import { qualified } from "./tables.ts";
import { copyIn, type Link } from "./transfer.ts";

/** Temporary, and so no other session's. */
const STAGING = "pg_temp.rowprint_staging";

const listOf = (names: string[]) => names.map((name) => identifier(name)).join(", ");

function copyRows(link: Link, table: string, rows: Rows): Promise<void> {
  return copyIn(
    link,
    table,
    rows.columns,
    rows.files.map((file) => selectRows({ ...rows, files: [file] })),
  );
}

/** Runs a statement over the rows, as the table `s`. */
async function withStaged(link: Link, table: string, rows: Rows, statement: string): Promise<void> {
  const { connection } = link;
  await connection.run(
    `create table ${STAGING} as select ${listOf(rows.columns.map(({ name }) => name))} from ${table} with no data`,
  );
  await copyRows(link, STAGING, rows);
  await connection.run(`analyze ${STAGING}; ${statement}; drop table ${STAGING}`);
}

/** Without an index, each later load would read the whole table. */
async function ensureIndex(
  connection: Connection,
  { target, evolution, lookedUpBy = [] }: TableChange,
): Promise<void> {
  const columns = evolvedColumns(target.columns, evolution);
  const key = lookedUpBy.filter((name) =>
    columns.some((column) => column.name === name && column.type !== "json"),
  );
  if (key.length === 0) return;
  const table = qualified(target.table);
  const indexes = await connection.rows(
    `select from pg_index join pg_attribute on attrelid = indrelid and attnum = indkey[0]
     where indrelid = $1::regclass and indpred is null and attname = any($2)`,
    [table, key],
  );
  if (indexes.length === 0)
    await connection.run(
      `create index on ${table} (${listOf(key)}); analyze ${table} (${listOf(key)})`,
    );
}

export async function writeChange(link: Link, change: TableChange, isOurs: boolean): Promise<void> {
  const { key, mark, update, insert, delete: removed } = change.changes;
  const table = qualified(change.target.table);
  const isSameRow = key
    .map((name) => `t.${identifier(name)} = s.${identifier(name)}`)
    .join(" and ");
  await evolve(link.connection, change, isOurs);
  if (removed.count > 0)
    await withStaged(
      link,
      table,
      removed,
      `delete from ${table} t using ${STAGING} s where ${isSameRow}`,
    );
  for (const rows of [mark, update]) {
    const settings = rows.columns
      .filter(({ name }) => !key.includes(name))
      .map(({ name }) => `${identifier(name)} = s.${identifier(name)}`);
    if (rows.count > 0 && settings.length > 0)
      await withStaged(
        link,
        table,
        rows,
        `update ${table} t set ${settings.join(", ")} from ${STAGING} s where ${isSameRow}`,
      );
  }
  // No one sees them before the commit, so they need no staging table.
  if (insert.count > 0) await copyRows(link, table, insert);
  if (isOurs) await ensureIndex(link.connection, change);
}
