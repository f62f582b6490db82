import { formatTable } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import { type Column, isFloating } from "../../model/types.ts";
import { describeQuery } from "../../sources/postgres/catalog.ts";
import type { Connection } from "../../sources/postgres/connection.ts";
import { identifier } from "../../sources/postgres/sql-text.ts";
import { mapColumn } from "../../sources/postgres/types.ts";
import type { TableChange } from "../sink.ts";
import { ensureSchema, MAPPING, qualified } from "./tables.ts";
import { lengthOf, typeName } from "./types.ts";

/** The source's own type, if this database has it and reads it back alike. */
async function typeFor(
  connection: Connection,
  { name, type }: Column,
  { nativeTypes }: TableChange,
): Promise<string> {
  const native = nativeTypes?.get(name);
  if (native === undefined) return typeName(type);
  const { isKnown } = await connection.row<{ isKnown: boolean }>(
    `select to_regtype($1) is not null as "isKnown"`,
    [native],
  );
  const [column] = isKnown
    ? await describeQuery(connection, `select null::${native} as c from (select) t where false`)
    : [];
  return column && mapColumn(column, MAPPING).type === type ? native : typeName(type);
}

/** Empties the table with DELETE, which readers neither see early nor wait for. */
async function empty(connection: Connection, { target }: TableChange): Promise<void> {
  const table = qualified(target.table);
  const [dependent] = await connection.rows<{ name: string }>(
    `select conrelid::regclass::text as name from pg_constraint
     where confrelid = $1::regclass and conrelid <> confrelid and confdeltype in ('c', 'n', 'd')`,
    [table],
  );
  if (dependent) {
    throw new RowprintError(
      "sink",
      `Replacing the rows of ${formatTable(target.table)} would change ${dependent.name}, whose foreign key cascades`,
      {
        hint: "Use snapshot_diff or incremental_merge, which leave unchanged rows alone.",
      },
    );
  }
  await connection.run(`delete from ${table}`);
}

/** Creates the table or changes it in place, so that its views, grants and indexes stay. */
export async function evolve(
  connection: Connection,
  change: TableChange,
  isOurs: boolean,
): Promise<void> {
  const { target, evolution, changes, nativeTypes } = change;
  const table = qualified(target.table);
  const added: string[] = [];
  for (const column of evolution.add)
    added.push(`${identifier(column.name)} ${await typeFor(connection, column, change)}`);
  if (target.columns.length === 0) {
    if (added.length === 0) return;
    await ensureSchema(connection, target.table.schema);
    return connection.run(`create table ${table} (${added.join(", ")})`);
  }
  if (changes.replace && target.hasRows) await empty(connection, change);
  const actions = [
    ...added.map((column) => `add ${column}`),
    ...evolution.drop.map((name) => `drop ${identifier(name)}`),
  ];
  for (const { name, from, to } of evolution.retype) {
    const type = await typeFor(connection, { name, type: to }, change);
    // Through text, a double keeps all of its digits, and a column of NULLs can become anything.
    const value =
      isFloating(from) && isFloating(to) ? identifier(name) : `${identifier(name)}::text`;
    actions.push(`alter ${identifier(name)} type ${type} using ${value}::${type}`);
  }
  for (const { name, nativeType } of isOurs ? target.columns : []) {
    const length = lengthOf(nativeTypes?.get(name)) ?? 0;
    if (
      nativeType.startsWith("character varying") &&
      !nativeType.endsWith("]") &&
      length > (lengthOf(nativeType) ?? Infinity)
    )
      actions.push(
        `alter ${identifier(name)} type ${length === Infinity ? "text" : `varchar(${length})`}`,
      );
  }
  if (actions.length > 0) await connection.run(`alter table ${table} ${actions.join(", ")}`);
}
