import { concatRows, type Rows, selectRows, writeRows } from "../engine/rows.ts";
import { nameList, quoteName, type Sql } from "../engine/sql.ts";
import type { Role } from "../model/technical.ts";
import { typedKey } from "../shape/rejections.ts";
import { instant, loadStamps, restamped, type Stamps } from "../shape/stamps.ts";
import { type Outcome, roleColumn, type StrategyInput } from "./strategy.ts";

/** Whether a stored row bears no mark of deletion. */
export function isLive(input: StrategyInput, side = ""): Sql {
  const marker = roleColumn(input, "deleted_marker");
  return marker ? `not coalesce(${side}${marker}::boolean, false)` : "true";
}

/** Those of these stored rows that a complete read did not find. */
export function goneFrom(input: StrategyInput, rows: Sql): Sql {
  const { staged, key, completeRead } = input;
  const own = key.filter((name) => input.fields.has(name));
  const isSpared = `${typedKey({ key: own.map((name) => ({ name })) })} in (${completeRead?.spared})`;
  if (!completeRead) return `(from ${rows} limit 0)`;
  return `(from ${rows} anti join ${selectRows(staged)} using (${nameList(key)}) where not ${isSpared})`;
}

/** What a row gets as this load marks it deleted, or takes the mark off. */
export function markStamps({ stamp }: StrategyInput, isDeleted: boolean): Stamps {
  const { first_loaded_at: _, ...stamps } = loadStamps({
    ...stamp,
    operation: isDeleted ? "delete" : "update",
  });
  return {
    ...stamps,
    deleted_marker: String(isDeleted),
    deleted_at: isDeleted ? instant(stamp.loadedAt) : "null",
  };
}

/** A `ChangeSet.mark` that gives stored rows these stamps. It keeps their ids, for their children's sake. */
export function marksFor(
  input: StrategyInput,
  key: string[],
  rows: Sql,
  stamps: Stamps,
): Promise<Rows> {
  const { db, staged, technical, newPath } = input;
  const isSet = (role: Role) => role === "root_row_id" || role in stamps;
  const names = [...key, ...technical.filter(({ role }) => isSet(role)).map(({ name }) => name)];
  const columns = staged.columns.filter(({ name }) => names.includes(name));
  const query = `select distinct ${columns.map(({ name }) => quoteName(name)).join(", ")}
    from (select ${restamped(technical, stamps)} from ${rows})`;
  return writeRows(db, query, columns, newPath());
}

/** Adds to an outcome what the delete policy does with these stored rows. */
export async function withRemoved(
  input: StrategyInput,
  outcome: Outcome,
  gone: Sql,
  stamps: Stamps = {},
): Promise<Outcome> {
  const { db, staged, key, deletePolicy, newPath } = input;
  if (deletePolicy === "ignore") return outcome;
  const count = await db.count(
    `create or replace temp table gone as from ${gone} where ${isLive(input)}`,
  );
  if (count === 0) return outcome;
  const changes = { ...outcome.changes, key };
  if (deletePolicy === "soft") {
    const marks = await marksFor(input, key, "gone", { ...markStamps(input, true), ...stamps });
    changes.mark = concatRows(marks.columns, [changes.mark, marks]);
  } else {
    const columns = staged.columns.filter(({ name }) => key.includes(name));
    const keys = await writeRows(
      db,
      `select distinct ${nameList(key)} from gone`,
      columns,
      newPath(),
    );
    changes.delete = concatRows(columns, [changes.delete, keys]);
  }
  return { ...outcome, changes, deleted: outcome.deleted + count };
}
