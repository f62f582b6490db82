import { quoteName, type Sql } from "../engine/sql.ts";
import { findColumn, type StoredTable, type TargetColumn } from "../model/target.ts";
import type { Column, ColumnType } from "../model/types.ts";
import { widen } from "./convert.ts";

/** What a commit changes in a table's columns. A new table is all `add`. */
export interface Evolution {
  add: Column[];
  /** Keeps every value that outlives the commit. */
  retype: { name: string; from: ColumnType; to: ColumnType }[];
  drop: string[];
}

export const NO_EVOLUTION: Evolution = { add: [], retype: [], drop: [] };

/** A column that the source no longer has stays, unless the user asked to rebuild the table. */
export function planEvolution(target: StoredTable, staged: Column[], rebuilds: boolean): Evolution {
  const dropsColumns = rebuilds && staged.length > 0;
  const gone = dropsColumns ? target.columns.filter(({ name }) => !findColumn(staged, name)) : [];
  return {
    add: staged.filter(({ name }) => !findColumn(target.columns, name)),
    retype: staged.flatMap(({ name, type }) => {
      const from = findColumn(target.columns, name)?.type;
      return from && from !== type ? [{ name, from, to: type }] : [];
    }),
    drop: gone.map(({ name }) => name),
  };
}

export function changesColumns({ add, retype, drop }: Evolution): boolean {
  return add.length + retype.length + drop.length > 0;
}

export function evolvedColumns(
  columns: TargetColumn[],
  { add, retype, drop }: Evolution,
): TargetColumn[] {
  const kept = columns
    .filter(({ name }) => !drop.includes(name))
    .map((column) => {
      const type = findColumn(retype, column.name)?.to;
      return type ? { name: column.name, type, nativeType: type } : column;
    });
  return [...kept, ...add.map(({ name, type }) => ({ name, type, nativeType: type }))];
}

/** A subquery that shows rows which have the `stored` columns as if they had the `wanted` ones. */
export function asColumns(
  rows: Sql,
  stored: readonly Pick<TargetColumn, "name" | "type">[],
  wanted: Column[],
): Sql {
  const list = wanted.map(({ name, type }) => {
    const from = findColumn(stored, name)?.type;
    return `${from ? widen(quoteName(name), from, type) : `cast(null as ${type})`} as ${quoteName(name)}`;
  });
  return `(select ${list.join(", ")} from ${rows})`;
}
