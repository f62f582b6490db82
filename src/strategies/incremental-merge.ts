import { noRows, type Rows, selectRows, writeRows } from "../engine/rows.ts";
import { nameList, quoteName, sameKey, type Sql } from "../engine/sql.ts";
import type { Column } from "../model/types.ts";
import { cursorValue } from "../shape/cursor.ts";
import { operationStamps, restamped } from "../shape/stamps.ts";
import { withLackingColumns } from "./lacking-columns.ts";
import {
  businessColumns,
  insertOnly,
  numbered,
  type Outcome,
  sameValues,
  type Strategy,
  type StrategyInput,
} from "./strategy.ts";

/** `collapse`: the target has several rows with the key, as appends leave them, and keeps one. */
type Action = "insert" | "update" | "collapse" | "unchanged" | "outdated";

/** One row a key: the highest cursor, else the last in source order. */
async function latestRows({ db, staged, key, cursor, newPath }: StrategyInput): Promise<Rows> {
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

function actionOf(input: StrategyInput): Sql {
  const { cursor, overlap, showsPresentState, withOtherChildren, withheld } = input;
  const cursorIn = (side: Sql) =>
    cursor && cursorValue(cursor, `${side}.${quoteName(cursor.column)}`);
  const isOutdated = cursor && !showsPresentState ? `${cursorIn("s")} < ${cursorIn("t")}` : "false";
  const isWithheld = withheld ? `s."#record" in (${withheld})` : "false";
  const hasSameChildren = withOtherChildren ? `s."#record" not in (${withOtherChildren})` : "true";
  const isUnchanged = overlap
    ? `${sameValues(businessColumns(input), "s", "t")} and ${hasSameChildren}`
    : "false";
  return `case when "#copies" is null then 'insert' when ${isOutdated} or ${isWithheld} then 'outdated'
    when ${isUnchanged} then 'unchanged' when "#copies" > 1 then 'collapse' else 'update' end`;
}

/** Fills the temporary table `actions`, and counts staged and stored rows by action. */
async function decideActions(input: StrategyInput, rows: Rows, stored: Sql) {
  const { db, key, cursor } = input;
  const keys = nameList(key);
  const newestStored = `select *, count(*) over (partition by ${keys}) as "#copies"
    from ${stored} semi join ${selectRows(rows)} using (${keys})
    qualify row_number() over (partition by ${keys} ${cursor ? `order by ${cursorValue(cursor)} desc nulls last` : ""}) = 1`;
  await db.run(
    `create or replace temp table actions as
     select s.*, "#copies", ${actionOf(input)} as "#action"
     from ${numbered(rows)} s left join (${newestStored}) t on ${sameKey(key, "s", "t")}`,
  );
  const counts = await db.texts(
    `select "#action", count(*), sum("#copies") from actions group by all`,
  );
  return (action: Action) => {
    const [, stagedRows, storedRows] = counts.find(([name]) => name === action) ?? [];
    return { staged: Number(stagedRows ?? 0), stored: Number(storedRows ?? 0) };
  };
}

async function apply(input: StrategyInput): Promise<Outcome> {
  const { db, staged, stored, key, technical, newPath } = input;
  if (staged.count === 0) return insertOnly(staged);
  const rows = await latestRows({ ...input, staged: await withLackingColumns(input) });
  const duplicates = staged.count - rows.count;
  if (!stored) return { ...insertOnly(rows), superseded: duplicates };

  const count = await decideActions(input, rows, stored);
  const asUpdated = restamped(technical, operationStamps("update"));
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
      delete: await write(
        ["collapse"],
        withAction("collapse"),
        rows.columns.filter(({ name }) => key.includes(name)),
      ),
      update: await write(
        ["update"],
        withAction("update", asUpdated),
        rows.columns.filter(({ name }) => name !== firstLoadedAt),
      ),
      insert: await write(
        ["insert", "collapse"],
        `${withAction("insert")} union all ${withAction("collapse", asUpdated)}`,
        rows.columns,
      ),
    },
    inserted: count("insert").staged,
    updated: count("update").staged + count("collapse").staged,
    deleted: count("collapse").stored - count("collapse").staged,
    readAgain: count("unchanged").staged,
    superseded: duplicates + count("outdated").staged,
  };
}

export const incrementalMerge: Strategy = {
  replaces: false,
  needsKey: true,
  operation: "insert",
  apply,
};
