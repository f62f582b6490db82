import { type Rows, selectRows, writeRows } from "../engine/rows.ts";
import { nameList, quoteName, sameKey, type Sql } from "../engine/sql.ts";
import { instant, operationStamps, restamped, type Stamps } from "../shape/stamps.ts";
import { keyedChanges, readsOfLog } from "./change-log.ts";
import { withWholeRows } from "./partial-rows.ts";
import { goneFrom, marksFor } from "./removal.ts";
import { withRowHashes } from "./row-hash.ts";
import {
  insertOnly,
  keysAndStamps,
  numbered,
  type Outcome,
  roleColumn,
  type Strategy,
  type StrategyInput,
  withStagedKeys,
} from "./strategy.ts";
import { isOutdated, latestRows } from "./upsert.ts";

// Snapshots and logs both become states of keys: each has `#order`, `#at`, and `#hash`, which is NULL for a row that is gone.

function statesOfSnapshot(input: StrategyInput, rows: Rows, current: Sql): Sql {
  const { key, stamp, deletePolicy } = input;
  const at = instant(stamp.loadedAt);
  const found = `select ${key.map((name) => `s.${quoteName(name)}`).join(", ")}, "#order", ${at} as "#at", s.${roleColumn(input, "row_hash")} as "#hash"
    from ${numbered(rows)} s left join ${current} t on ${sameKey(key, "s", "t")} where not ${isOutdated(input)}`;
  if (deletePolicy === "ignore") return found;
  return `${found} union all select ${nameList(key)}, 0, ${at}, null from ${goneFrom(input, current)}`;
}

/** A transaction leaves at most one state of a key, and so does a log that is read again. */
function statesOfLog(input: StrategyInput, rows: Rows): Sql {
  const { key, stamp, stored } = input;
  const keys = nameList(key);
  const details = `select "#record", "#order", "#changed_at", "#transaction", ${roleColumn(input, "row_hash")} as "#row_hash" from ${numbered(rows)}`;
  return `select ${keys}, "#order", coalesce("#changed_at", ${instant(stamp.loadedAt)}) as "#at", case when not "#is_delete" then "#row_hash" end as "#hash"
    from (${keyedChanges(input, stored)}) join (${details}) using ("#record")
    window of_key as (partition by ${keys} order by "#order")
    qualify lead("#order") over of_key is null or not coalesce(${input.reconciles} or "#transaction" = lead("#transaction") over of_key, false)`;
}

/** Fills the temporary table `steps` with the states that differ from the one before, each with its period. */
async function findSteps(input: StrategyInput, states: Sql, stored: Sql): Promise<void> {
  const keys = nameList(input.key);
  const [from, to] = [roleColumn(input, "valid_from_at"), roleColumn(input, "valid_to_at")];
  const history = `select ${keys}, max(${roleColumn(input, "row_hash")}) filter (${roleColumn(input, "is_current")}) as "#current",
    max(coalesce(epoch_us(${to}) - 1, epoch_us(${from}))) as "#floor" from ${stored} group by all`;
  const ofKey = `window of_key as (partition by ${keys} order by "#order")`;
  const changed = `select *, case when row_number() over of_key = 1 then "#current" else lag("#hash") over of_key end as "#was"
    from (${states}) left join (${history}) using (${keys}) ${ofKey} qualify "#hash" is distinct from "#was"`;
  // Each starts at its own time, or 1 µs after the one before if that is later.
  const start = `make_timestamptz("#step" + greatest("#floor", max(epoch_us("#at") - "#step") over of_key))`;
  await input.db.run(
    `create or replace temp table steps as
     select *, lead("#from") over of_key as "#to", lead("#hash" is null, 1, false) over of_key as "#ends_gone" from (
       select *, ${start} as "#from" from (select *, row_number() over of_key as "#step" from (${changed}) ${ofKey}) ${ofKey}) ${ofKey}`,
  );
}

const ending = (at: Sql, isGone: Sql): Stamps => ({
  valid_to_at: at,
  is_current: `${at} is null`,
  deleted_marker: isGone,
  deleted_at: `case when ${isGone} then ${at} end`,
});

async function apply(given: StrategyInput): Promise<Outcome> {
  if (given.staged.columns.length === 0) return insertOnly(given.staged);
  const whole = given.isLog ? await withWholeRows(given) : given;
  const input = { ...whole, staged: await withRowHashes(whole) };
  const { db, staged, key, technical, isLog, newPath } = input;
  const stored = input.stored ?? `(from ${selectRows(staged)} limit 0)`;
  const current = `(from ${stored} where ${roleColumn(input, "is_current")})`;
  const rows = isLog ? staged : await latestRows(input);
  await findSteps(
    input,
    isLog ? statesOfLog(input, rows) : statesOfSnapshot(input, rows, current),
    stored,
  );

  const [asNew, asNext] = [operationStamps("insert"), operationStamps("update")];
  const operation = (role: "op" | "op_letter") => ({
    [role]: `if("#was" is null, ${asNew[role]}, ${asNext[role]})`,
  });
  const stamps = {
    valid_from_at: `"#from"`,
    ...ending(`"#to"`, `"#ends_gone"`),
    ...(!isLog && { ...operation("op"), ...operation("op_letter") }),
  };
  const versions = `select ${restamped(technical, stamps)} from ${numbered(rows)}
    join (select "#order", "#from", "#to", "#ends_gone", "#was" from steps where "#hash" is not null) using ("#order") order by "#order"`;
  const outcome = insertOnly(await writeRows(db, versions, rows.columns, newPath()));

  const versionKey = [
    ...key,
    ...technical.filter(({ role }) => role === "valid_from_at").map(({ name }) => name),
  ];
  const ended = `(from ${current} join (select ${nameList(key)}, "#from", "#hash" from steps where "#step" = 1) using (${nameList(key)}))`;
  const mark = await marksFor(input, versionKey, ended, ending(`"#from"`, `("#hash" is null)`));
  const [[inserted, deleted] = []] = await db.texts(
    `select count(*) filter ("#was" is null), count(*) filter ("#hash" is null) from steps`,
  );
  const same = rows.count - outcome.inserted;
  return {
    ...outcome,
    changes: { ...outcome.changes, key: versionKey, mark },
    descendants: input.descendants,
    inserted: Number(inserted),
    updated: outcome.inserted - Number(inserted),
    deleted: Number(deleted),
    ...(input.overlap && !input.completeRead ? { readAgain: same } : { unchanged: same }),
    superseded: staged.count - rows.count,
  };
}

export const scd2: Strategy = {
  replaces: false,
  needsKey: true,
  operation: "insert",
  reads(input) {
    if (input.isLog) return readsOfLog(input);
    return { ...keysAndStamps(input), ...(!input.completeRead && withStagedKeys(input)) };
  },
  apply,
};
