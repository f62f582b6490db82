import { selectRows, writeRows } from "../engine/rows.ts";
import { nameList, type Sql } from "../engine/sql.ts";
import { CHANGE_ROLES } from "../model/technical.ts";
import { instant, operationStamps, restamped, type Stamps } from "../shape/stamps.ts";
import { keyedChanges, lastTruncate, readsOfLog } from "./change-log.ts";
import { withWholeRows } from "./partial-rows.ts";
import { withRemoved } from "./removal.ts";
import {
  insertOnly,
  type Outcome,
  roleColumn,
  type Strategy,
  type StrategyInput,
} from "./strategy.ts";
import { upsert } from "./upsert.ts";

/** Fills the temporary table `fates`: each key's last row, and the delete after it, with that one's time and place. */
async function findFates(input: StrategyInput, stored: Sql | undefined): Promise<void> {
  const { db, staged, key } = input;
  const last = `select ${nameList(key)}, max("#record") filter (not "#is_delete") as "#last_row",
      case when arg_max("#is_delete", "#record") then max("#record") end as "#delete"
    from (${keyedChanges(input, stored)}) group by all`;
  const places = CHANGE_ROLES.map(
    (role) => `${roleColumn(input, role) ?? "null"} as "#deleted_${role}"`,
  );
  const deletes = `select "#record" as "#delete", "#changed_at" as "#deleted_at", ${places.join(", ")}
    from ${selectRows(staged)}`;
  await db.run(
    `create or replace temp table fates as from (${last}) left join (${deletes}) using ("#delete")`,
  );
}

/** As in a first snapshot, whose rows can be stored as they are. */
async function onlyAddsRows({ db, staged, stored, key }: StrategyInput): Promise<boolean> {
  if (stored) return false;
  const distinct = await db.count(
    `select count(*) from (select distinct ${nameList(key)} from ${selectRows(staged)} where "#op" in ('read', 'insert') and "#given" is null)`,
  );
  return distinct === staged.count;
}

async function apply(changes: StrategyInput): Promise<Outcome> {
  if (changes.staged.count === 0 || (await onlyAddsRows(changes)))
    return insertOnly(changes.staged);
  const input = await withWholeRows(changes);
  const { db, staged, key, technical, deletePolicy, stamp, newPath } = input;
  const replace = deletePolicy === "hard" && (await lastTruncate(input)) !== null;
  const stored = replace ? undefined : input.stored;
  await findFates(input, stored);

  const deletion: Stamps = {
    ...operationStamps("delete"),
    deleted_marker: "true",
    deleted_at: `coalesce("#deleted_at", ${instant(stamp.loadedAt)})`,
    changed_at: `"#deleted_at"`,
    ...Object.fromEntries(CHANGE_ROLES.map((role) => [role, `"#deleted_${role}"`])),
  };
  // Under soft deletes, a row that changed and then went is kept as it last was.
  const keepsDeleted = deletePolicy === "soft";
  const columns = nameList(staged.columns.map(({ name }) => name));
  const lastRows = `${selectRows(staged)} join (select * exclude (${nameList(key)}) from fates) on "#record" = "#last_row"`;
  const written = `select ${columns} from ${lastRows} where "#delete" is null
    union all select ${columns} from (select ${restamped(technical, deletion)} from ${lastRows}
      where "#delete" is not null and ${keepsDeleted})`;
  const upserted = stored
    ? await upsert(input, `(select *, "#record" as "#order" from (${written}))`, stored, "false")
    : insertOnly(
        await writeRows(db, `from (${written}) order by "#record"`, staged.columns, newPath()),
      );
  const outcome = {
    ...upserted,
    changes: { ...upserted.changes, replace },
    descendants: input.descendants,
  };
  if (!stored) return outcome;
  const gone = `(from ${stored} join fates using (${nameList(key)})
    where "#delete" is not null and ("#last_row" is null or not ${keepsDeleted}))`;
  return withRemoved(input, outcome, gone, deletion);
}

export const cdcApply: Strategy = {
  replaces: false,
  needsKey: true,
  operation: "insert",
  reads: readsOfLog,
  apply,
};
