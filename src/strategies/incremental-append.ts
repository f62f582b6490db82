import { writeRows } from "../engine/rows.ts";
import { nameList } from "../engine/sql.ts";
import { isFromBound } from "../shape/cursor.ts";
import {
  businessColumns,
  insertOnly,
  numbered,
  type Outcome,
  sameValues,
  type Strategy,
  type StrategyInput,
  withStagedKeys,
} from "./strategy.ts";

/**
 * A read starts at the saved cursor, not after it, so that ties and late commits are not lost. What
 * the target already has from there on is subtracted, copy for copy.
 */
async function apply(input: StrategyInput): Promise<Outcome> {
  const { db, staged, stored, cursor, overlap, technical } = input;
  if (!stored || !overlap) return insertOnly(staged);

  const identity = nameList(overlap.identity);
  const rowId = technical.filter(({ role }) => role === "row_id").map(({ name }) => name);
  const whole = `hash(${nameList([...businessColumns(staged.columns, input).map(({ name }) => name), ...rowId])})`;
  await db.run(
    `create or replace temp table seen as select ${identity}, ${whole} as "#whole" from ${stored}
     where ${!cursor || overlap.from === undefined ? "true" : isFromBound(cursor, overlap.from)}`,
  );
  // Among rows of one identity, those that the target has exactly are the old ones.
  const readAgain = await db.count(
    `create or replace temp table read_again as
     select "#order"
     from (select *, ${whole} in (select "#whole" from seen) as "#is_exact" from ${numbered(staged)}) s
     join (select ${identity}, count(*) as "#copies" from seen group by all) t
       on ${sameValues(overlap.identity, "s", "t")}
     qualify row_number() over (
       partition by ${overlap.identity.map((name) => `s.${nameList([name])}`).join(", ")}
       order by "#is_exact" desc, "#order") <= "#copies"`,
  );
  if (readAgain === 0) return insertOnly(staged);
  const fresh = `from ${numbered(staged)} anti join read_again using ("#order") order by "#order"`;
  return { ...insertOnly(await writeRows(db, fresh, staged.columns, input.newPath())), readAgain };
}

export const incrementalAppend: Strategy = {
  replaces: false,
  needsKey: false,
  operation: "insert",
  reads(input) {
    const { overlap, cursor, key } = input;
    if (!overlap) return undefined;
    if (cursor && overlap.from !== undefined)
      return { from: { column: cursor.column, value: overlap.from } };
    return key.length > 0 && !input.isLog ? withStagedKeys(input) : {};
  },
  apply,
};
