import { noRows, type Rows, selectRows, writeRows } from "../engine/rows.ts";
import { nameList, quoteName, sameKey, type Sql } from "../engine/sql.ts";
import type { Column } from "../model/types.ts";
import { cursorValue } from "../shape/cursor.ts";
import { operationStamps, restamped } from "../shape/stamps.ts";
import { insertOnly, numbered, type Outcome, type StrategyInput } from "./strategy.ts";

/** `collapse`: the target has several rows with the key, as appends leave them, and keeps one. */
type Action = "insert" | "update" | "collapse" | "unchanged" | "outdated";

/** One row a key: the highest cursor, else the last in source order. */
export async function latestRows({
  db,
  staged,
  key,
  cursor,
  newPath,
}: StrategyInput): Promise<Rows> {
  const keys = nameList(key);
  const repeated = await db.count(
    `create or replace temp table repeated as
     select ${keys} from ${selectRows(staged)} group by all having count(*) > 1`,
  );
  if (repeated === 0) return staged;
  const newestFirst = `${cursor ? `${cursorValue(cursor)} desc nulls last,` : ""} "#order" desc`;
  const losers = `select "#order" from ${numbered(staged)} semi join repeated using (${keys})
    qualify row_number() over (partition by ${keys} order by ${newestFirst}) > 1`;
  const winners = `from ${numbered(staged)} anti join (${losers}) using ("#order") order by "#order"`;
  return writeRows(db, winners, staged.columns, newPath());
}

/** Whether the staged row `s` must not replace the stored row `t`. */
export function isOutdated({ cursor, showsPresentState, withheld }: StrategyInput): Sql {
  const cursorIn = (side: Sql) =>
    cursor && cursorValue(cursor, `${side}.${quoteName(cursor.column)}`);
  const isOlder = cursor && !showsPresentState ? `${cursorIn("s")} < ${cursorIn("t")}` : "false";
  return `coalesce(${isOlder} or ${withheld ? `s."#record" in (${withheld})` : "false"}, false)`;
}

function actionOf(input: StrategyInput, isUnchanged: Sql): Sql {
  return `case when "#copies" is null then 'insert' when ${isOutdated(input)} then 'outdated'
    when ${isUnchanged} then 'unchanged' when "#copies" > 1 then 'collapse' else 'update' end`;
}

/** Fills the temporary table `actions`, and counts staged and stored rows by action. */
async function decideActions(input: StrategyInput, rows: Sql, stored: Sql, isUnchanged: Sql) {
  const { db, key, cursor } = input;
  const keys = nameList(key);
  const newestStored = `select *, count(*) over (partition by ${keys}) as "#copies"
    from ${stored} semi join ${rows} using (${keys})
    qualify row_number() over (partition by ${keys} ${cursor ? `order by ${cursorValue(cursor)} desc nulls last` : ""}) = 1`;
  await db.run(
    `create or replace temp table actions as
     select s.*, "#copies", ${actionOf(input, isUnchanged)} as "#action"
     from ${rows} s left join (${newestStored}) t on ${sameKey(key, "s", "t")}`,
  );
  const counts = await db.texts(
    `select "#action", count(*), sum("#copies") from actions group by all`,
  );
  return (action: Action) => {
    const [, stagedRows, storedRows] = counts.find(([name]) => name === action) ?? [];
    return { staged: Number(stagedRows ?? 0), stored: Number(storedRows ?? 0) };
  };
}

/**
 * Writes rows that have one key each over the stored ones, but for those where `isUnchanged` of `s` and `t`.
 * `rows` is a subquery of the staged columns and `#order`.
 */
export async function upsert(
  input: StrategyInput,
  rows: Sql,
  stored: Sql,
  isUnchanged: Sql,
): Promise<Outcome> {
  const { db, staged, key, technical, isLog, newPath } = input;
  const count = await decideActions(input, rows, stored, isUnchanged);
  // A change says itself what it was.
  const asUpdated = restamped(technical, isLog ? {} : operationStamps("update"));
  const withAction = (action: Action, list: Sql = "*") =>
    `select ${list} from actions where "#action" = '${action}'`;
  const write = (actions: Action[], query: Sql, columns: Column[]) =>
    actions.some((action) => count(action).staged > 0)
      ? writeRows(db, `from (${query}) order by "#order"`, columns, newPath())
      : noRows(columns);
  const firstLoadedAt = technical.find(({ role }) => role === "first_loaded_at")?.name;
  return {
    changes: {
      replace: false,
      key,
      mark: noRows([]),
      delete: await write(
        ["collapse"],
        withAction("collapse"),
        staged.columns.filter(({ name }) => key.includes(name)),
      ),
      update: await write(
        ["update"],
        withAction("update", asUpdated),
        staged.columns.filter(({ name }) => name !== firstLoadedAt),
      ),
      insert: await write(
        ["insert", "collapse"],
        `${withAction("insert")} union all ${withAction("collapse", asUpdated)}`,
        staged.columns,
      ),
    },
    inserted: count("insert").staged,
    updated: count("update").staged + count("collapse").staged,
    deleted: count("collapse").stored - count("collapse").staged,
    readAgain: 0,
    unchanged: count("unchanged").staged,
    superseded: count("outdated").staged,
  };
}

/** The same for any staged rows. */
export async function upsertLatest(input: StrategyInput, isUnchanged: Sql): Promise<Outcome> {
  if (input.staged.count === 0) return insertOnly(input.staged);
  const rows = await latestRows(input);
  const outcome = input.stored
    ? await upsert(input, numbered(rows), input.stored, isUnchanged)
    : insertOnly(rows);
  return { ...outcome, superseded: outcome.superseded + input.staged.count - rows.count };
}
