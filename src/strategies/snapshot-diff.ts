import { selectRows, writeRows } from "../engine/rows.ts";
import type { Sql } from "../engine/sql.ts";
import { RowprintError } from "../model/errors.ts";
import { goneFrom, isLive, marksFor, markStamps, withRemoved } from "./removal.ts";
import { withRowHashes } from "./row-hash.ts";
import {
  insertOnly,
  keysAndStamps,
  numbered,
  type Outcome,
  roleColumn,
  type Strategy,
  type StrategyInput,
} from "./strategy.ts";
import { upsertLatest } from "./upsert.ts";

function idColumn({ technical }: StrategyInput): string {
  const id = technical.find(({ role }) => role === "row_id");
  if (id) return id.name;
  throw new RowprintError(
    "sink",
    "Under the naming olake, identical rows share an id, so snapshot_diff needs a key",
    {
      hint: "Set sink.strategy.unique_key, or choose another technical_columns_naming.",
    },
  );
}

/** Rows are paired by hash, copy for copy, so that a row which only moved in its file stays as it is. */
async function withoutKey(input: StrategyInput, stored: Sql): Promise<Outcome> {
  const { db, staged, trustsHashes, completeRead, newPath } = input;
  const key = [idColumn(input)];
  const [id, hash] = [roleColumn(input, "row_id"), roleColumn(input, "row_hash")];
  // Those with the same id pair first, so that no id is ever stored twice.
  const copies = (rows: Sql, others: Sql, then: Sql) =>
    `(select *, row_number() over (partition by ${hash} order by ${id} in (select ${id} from ${others}) desc, ${then}) as "#copy" from ${rows})`;
  await db.run(
    `create or replace temp table pairs as select s."#order", t.${id}, ${isLive(input, "t.")} as "#is_live"
     from ${copies(numbered(staged), stored, `"#order"`)} s
     join ${copies(stored, selectRows(staged), `${isLive(input)} desc, ${id}`)} t using (${hash}, "#copy")
     where ${trustsHashes}`,
  );
  const fresh = `from ${numbered(staged)} anti join pairs using ("#order") order by "#order"`;
  const outcome = insertOnly(await writeRows(db, fresh, staged.columns, newPath()));
  const returned = `(from ${stored} semi join (from pairs where not "#is_live") using (${id}))`;
  const mark = await marksFor(input, key, returned, markStamps(input, false));
  const kept = {
    ...outcome,
    changes: { ...outcome.changes, key, mark },
    updated: mark.count,
    unchanged: staged.count - outcome.inserted - mark.count,
  };
  if (!completeRead) return kept;
  // Rows without a hash all come again under their own ids.
  const deletePolicy = trustsHashes ? input.deletePolicy : "hard";
  return withRemoved(
    { ...input, key, deletePolicy },
    kept,
    `(from ${stored} anti join pairs using (${id}))`,
  );
}

async function apply(unhashed: StrategyInput): Promise<Outcome> {
  const input = { ...unhashed, staged: await withRowHashes(unhashed) };
  const { staged, stored, key, trustsHashes } = input;
  if (key.length === 0) return stored ? withoutKey(input, stored) : insertOnly(staged);
  const hash = roleColumn(input, "row_hash");
  const outcome = await upsertLatest(
    input,
    `${trustsHashes} and s.${hash} = t.${hash} and ${isLive(input, "t.")}`,
  );
  return stored ? withRemoved(input, outcome, goneFrom(input, stored)) : outcome;
}

export const snapshotDiff: Strategy = {
  replaces: false,
  needsKey: false,
  operation: "insert",
  reads: keysAndStamps,
  apply,
};
