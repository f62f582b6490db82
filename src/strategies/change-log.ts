import { selectRows } from "../engine/rows.ts";
import { nameList, type Sql } from "../engine/sql.ts";
import { isLive } from "./removal.ts";
import { type Narrowing, roleColumn, type StrategyInput, withStagedKeys } from "./strategy.ts";

/** The `#record` of the last truncate that takes effect. */
export async function lastTruncate({
  db,
  staged,
  deletePolicy,
}: StrategyInput): Promise<string | null> {
  if (staged.count === 0 || deletePolicy === "ignore") return null;
  return db.text(`select max("#record") from ${selectRows(staged)} where "#op" = 'truncate'`);
}

/** A truncate that marks or closes rows must see them all. */
export async function readsOfLog(input: StrategyInput): Promise<Narrowing> {
  return (await lastTruncate(input)) === null ? withStagedKeys(input) : {};
}

/** A query of the key, `#record` and `#is_delete` of each change. A truncate is a delete of every key so far. */
export function keyedChanges(input: StrategyInput, stored: Sql | undefined): Sql {
  const { staged, key, deletePolicy, withheld } = input;
  const keys = nameList(key);
  const changes = `(from ${selectRows(staged)} where ${withheld ? `"#record" not in (${withheld})` : "true"})`;
  const own = `select ${keys}, "#record", "#op" = 'delete' as "#is_delete" from ${changes} where "#op" <> 'truncate'`;
  if (deletePolicy === "ignore") return `from (${own}) where not "#is_delete"`;
  const isPresent = `${isLive(input)} and ${roleColumn(input, "is_current") ?? "true"}`;
  const known = `select ${keys}, min("#record") as "#since" from (select ${keys}, "#record" from (${own})
    ${stored ? `union all select ${keys}, -1 from ${stored} where ${isPresent}` : ""}) group by all`;
  return `${own} union all select ${keys}, "#record", true
    from (select "#record" from ${changes} where "#op" = 'truncate') join (${known}) on "#since" < "#record"`;
}
