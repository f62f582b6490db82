import { type Rows, selectRows, writeRows } from "../engine/rows.ts";
import { nameList, quoteName, sameKey } from "../engine/sql.ts";
import { RECORDS_A_BATCH } from "../shape/recipe.ts";
import type { StrategyInput } from "./strategy.ts";

/** The staged rows, with what their files' headers lack taken from the last row with the same key. */
export async function withLackingColumns({
  db,
  staged,
  stored,
  key,
  lacking,
  newPath,
}: StrategyInput): Promise<Rows> {
  if (lacking.length === 0) return staged;
  const values = lacking.map(([name, batches]) => {
    const column = quoteName(name);
    const given = `case when s."#record" // ${RECORDS_A_BATCH} not in (${batches.join(", ")}) then {v: s.${column}} end`;
    return `coalesce(last_value(${given} ignore nulls) over earlier, {v: t.${column}}).v as ${column}`;
  });
  const known = `from ${stored ?? `(from ${selectRows(staged)} limit 0)`} semi join ${selectRows(staged)} using (${nameList(key)})
    qualify row_number() over (partition by ${nameList(key)}) = 1`;
  const query = `select s.* replace (${values.join(", ")}) from ${selectRows(staged)} s left join (${known}) t on ${sameKey(key, "s", "t")}
    window earlier as (partition by ${key.map((name) => `s.${quoteName(name)}`).join(", ")} order by s."#record") order by s."#record"`;
  return writeRows(db, query, staged.columns, newPath());
}
