import type { TableName } from "./dataset.ts";
import type { TableState } from "./table-state.ts";
import type { ColumnType } from "./types.ts";

export interface TargetColumn {
  name: string;
  /** Absent where rowprint has no equal of the sink's type, and so cannot write the column. */
  type: ColumnType | undefined;
  nativeType: string;
  /** The sink refuses NULL here. */
  isRequired?: boolean;
  /** The only texts that it takes, if it is an enum. */
  labels?: string[];
  /** Its id in the table's Parquet files, and then its element's if it is a list. */
  fieldIds?: number[];
}

/** A sink's table at one moment. */
export interface StoredTable {
  table: TableName;
  /** Empty if the table does not exist. */
  columns: TargetColumn[];
  hasRows: boolean;
}

/** A table and its child tables, which commit together. */
export interface Target extends StoredTable {
  state: TableState;
  /** One for each of `state.children`. */
  children: StoredTable[];
}

export function noTable(table: TableName): StoredTable {
  return { table, columns: [], hasRows: false };
}

/** Sinks differ on case, so rowprint never lets two columns differ by case alone. */
export function findColumn<T extends { name: string }>(
  columns: readonly T[],
  name: string,
): T | undefined {
  const wanted = name.toLowerCase();
  return columns.find((column) => column.name.toLowerCase() === wanted);
}

/** Whether the table exists and is someone else's. */
export function isForeign({ columns, state }: Target): boolean {
  return columns.length > 0 && !state.owned;
}
