import { noRows, type Rows, selectRows } from "../engine/rows.ts";
import type { Session } from "../engine/session.ts";
import { quoteName, type Sql } from "../engine/sql.ts";
import type { TechnicalColumn } from "../model/technical.ts";
import type { Cursor } from "../shape/cursor.ts";
import { RECORD } from "../shape/recipe.ts";
import type { Operation } from "../shape/stamps.ts";

/** What a commit does to a table's rows, in this order. */
export interface ChangeSet {
  /** Removes every row. */
  replace: boolean;
  /** The columns by which `delete` and `update` find their rows. */
  key: string[];
  /** Keys only. */
  delete: Rows;
  /** At most one row a key. Its columns are set, and the row's other columns stay. */
  update: Rows;
  insert: Rows;
}

export interface StrategyInput {
  db: Session;
  /** This load's rows, in source order. If they have `#record`, so must the changes. */
  staged: Rows;
  /** The target's rows, with the staged columns; absent if none will outlive the commit. */
  stored: Sql | undefined;
  key: string[];
  cursor: Cursor | undefined;
  technical: TechnicalColumn[];
  /** Present where the read went over rows that an earlier load may have taken. */
  overlap:
    | {
        /** The lowest cursor that was read; absent if all rows were. */
        from: string | undefined;
        /** The columns in which a row that was read again equals its stored self. */
        identity: string[];
      }
    | undefined;
  /** A query of the `#record`s whose child rows differ from those of the stored row with their id. */
  withOtherChildren?: Sql;
  /** A query of the `#record`s that must not be written over a stored row. */
  withheld?: Sql;
  /** The columns that some files lack, each with the numbers of those batches. */
  lacking: [column: string, batches: number[]][];
  /** Whether a staged row is newer than the stored one, whatever its cursor says. */
  showsPresentState: boolean;
  /** A path for a new file, which lasts until the commit. */
  newPath: () => string;
}

export interface Outcome {
  changes: ChangeSet;
  inserted: number;
  updated: number;
  /** Not counting the rows that `replace` removes. */
  deleted: number;
  /** Staged rows that an earlier load already took. */
  readAgain: number;
  /** Staged rows that lost to a newer row with the same key. */
  superseded: number;
}

/** Turns staged rows into a change set. It knows no sink. */
export interface Strategy {
  replaces: boolean;
  needsKey: boolean;
  /** How rows are stamped as they are staged. */
  operation: Operation;
  apply(input: StrategyInput): Promise<Outcome>;
}

export function insertOnly(rows: Rows): Outcome {
  return {
    changes: { replace: false, key: [], delete: noRows([]), update: noRows([]), insert: rows },
    inserted: rows.count,
    updated: 0,
    deleted: 0,
    readAgain: 0,
    superseded: 0,
  };
}

/** The rows with `#order`, their place in the source. */
export function numbered(rows: Rows): Sql {
  return `(select *, row_number() over () as "#order" from ${selectRows(rows)})`;
}

/** A join condition under which NULL equals NULL. */
export function sameValues(columns: readonly string[], left: Sql, right: Sql): Sql {
  return columns
    .map((name) => `${left}.${quoteName(name)} is not distinct from ${right}.${quoteName(name)}`)
    .join(" and ");
}

export function businessColumns({ staged, technical }: StrategyInput): string[] {
  return staged.columns
    .map(({ name }) => name)
    .filter((name) => name !== RECORD.name && !technical.some((column) => column.name === name));
}
