import { type Rows, selectRows, writeRows } from "../engine/rows.ts";
import { nameList, quoteName, textList } from "../engine/sql.ts";
import { isFromBound } from "../shape/cursor.ts";
import { withWholeRows } from "./partial-rows.ts";
import {
  businessColumns,
  insertOnly,
  numbered,
  type Outcome,
  roleColumn,
  sameValues,
  type Strategy,
  type StrategyInput,
  withStagedKeys,
} from "./strategy.ts";

/** Whether some changes leave out values that earlier entries of the kept log can give. */
async function needsEarlierValues(input: StrategyInput): Promise<boolean> {
  const { db, staged, key, isLog } = input;
  if (!isLog || key.length === 0 || staged.count === 0 || !roleColumn(input, "position"))
    return false;
  const fields = textList([...new Set(input.fields.values())]);
  return (
    (await db.count(
      `select count(*) from ${selectRows(staged)} where not list_has_all("#given", ${fields}::text[])`,
    )) > 0
  );
}

/** The changes as whole rows, but for tombstones. Children that a change leaves out stay with the entry that had them. */
async function withEarlierValues(input: StrategyInput): Promise<Rows> {
  const { db, staged, stored, key, fields, newPath } = input;
  const latest =
    stored &&
    `(from ${stored} qualify row_number() over (partition by ${nameList(key)} order by ${roleColumn(input, "position")} desc) = 1)`;
  const whole = await withWholeRows({ ...input, stored: latest, descendants: [] });
  const isBare = `"#op" in ('delete', 'truncate')`;
  const list = staged.columns.map(({ name }) => {
    const column = quoteName(name);
    return fields.has(name) && !key.includes(name)
      ? `case when not ${isBare} then ${column} end as ${column}`
      : column;
  });
  return writeRows(
    db,
    `select ${list.join(", ")} from ${selectRows(whole.staged)}`,
    staged.columns,
    newPath(),
  );
}

/**
 * A read starts at the saved cursor, not after it, so that ties and late commits are not lost. What
 * the target already has from there on is subtracted, copy for copy.
 */
async function apply(input: StrategyInput): Promise<Outcome> {
  const { db, stored, cursor, overlap, technical } = input;
  const staged = (await needsEarlierValues(input)) ? await withEarlierValues(input) : input.staged;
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
  async reads(input) {
    const { overlap, cursor, key } = input;
    if (!overlap) return (await needsEarlierValues(input)) ? withStagedKeys(input) : undefined;
    if (cursor && overlap.from !== undefined)
      return { from: { column: cursor.column, value: overlap.from } };
    return key.length > 0 && !input.isLog ? withStagedKeys(input) : {};
  },
  apply,
};
