import { writeRows } from "../engine/rows.ts";
import { quoteName } from "../engine/sql.ts";
import { isInRange } from "../shape/cursor.ts";
import { incrementalMerge } from "./incremental-merge.ts";
import { insertOnly, type Outcome, type Strategy, type StrategyInput } from "./strategy.ts";

/** With no key to know a row by, the chunk takes the place of all that the table has in its range. */
async function replaceRange({
  db,
  staged,
  stored,
  range,
  newPath,
}: StrategyInput): Promise<Outcome> {
  const outcome = insertOnly(staged);
  if (!stored || !range) return outcome;
  const { column } = range.cursor;
  const inRange = `${stored} where ${isInRange(range.cursor, range)}`;
  const values = `select distinct ${quoteName(column)} from ${inRange}`;
  const removed = await writeRows(
    db,
    values,
    staged.columns.filter(({ name }) => name === column),
    newPath(),
  );
  return {
    ...outcome,
    changes: { ...outcome.changes, key: [column], delete: removed },
    deleted: await db.count(`select count(*) from ${inRange}`),
  };
}

export const backfill: Strategy = {
  replaces: false,
  needsKey: false,
  operation: "insert",
  reads(input) {
    const { key, range, technical } = input;
    if (key.length > 0) return incrementalMerge.reads(input);
    const column = range?.cursor.column ?? "";
    return (
      range && {
        columns: [column, ...technical.map(({ name }) => name)],
        from: { column, value: range.from },
      }
    );
  },
  apply: (input) => (input.key.length > 0 ? incrementalMerge.apply(input) : replaceRange(input)),
};
