import { type Rows, selectRows, writeRows } from "../engine/rows.ts";
import type { Session } from "../engine/session.ts";
import { RECORD, type Recipe } from "./recipe.ts";
import { firstRowId, numberedRelation, type OpenBatch } from "./root-table.ts";

// Children's ids come from their parent's, so a nested table's identical rows are counted before staging.

export function listFirstIds(
  db: Session,
  batch: OpenBatch,
  recipe: Recipe,
  path: string,
): Promise<Rows> {
  const relation = numberedRelation(batch);
  const query = `select "#record", ${firstRowId(relation, recipe)} as id from ${relation.from}`;
  return writeRows(db, query, [RECORD, { name: "id", type: "text" }], path);
}

/** `Recipe.repeats`, from every batch's `listFirstIds`. */
export function countRepeats(db: Session, firstIds: Rows, path: string): Promise<Rows> {
  const query = `select "#record", row_number() over (partition by id order by "#record") - 1 as "#before"
    from ${selectRows(firstIds)} qualify "#before" > 0`;
  return writeRows(db, query, [RECORD, { name: "#before", type: "bigint" }], path);
}
