import { isDeepStrictEqual } from "node:util";
import type { Session } from "../engine/session.ts";
import { formatTable } from "../model/dataset.ts";
import { RowprintError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import type { Load } from "../model/load.ts";
import { type Checkpoint, checkpointOf } from "../model/table-state.ts";
import { findColumn, type Target } from "../model/target.ts";
import { now } from "../model/time.ts";
import { highestCursor, lowestCursor } from "../shape/cursor.ts";
import { asColumns } from "../shape/evolution.ts";
import type { Layout } from "../shape/layout.ts";
import { mergesShard } from "../shape/selection.ts";
import { statesColumns } from "../shape/survey.ts";
import { type Commit, type OpenSink, targetChanged } from "../sinks/sink.ts";
import type { Quarantine } from "../store/quarantine.ts";
import type { Outcome, StrategyInput } from "../strategies/strategy.ts";
import { describeCheckpoint, nextState, settingsOf } from "./checkpoint.ts";
import { childTablesOf } from "./child-tables.ts";
import { refuseTooManyRejected } from "./contract.ts";
import { ledgerTableOf } from "./ledger.ts";
import { layOut, type LoadPlan, requireOwnership } from "./load-plan.ts";
import { listSetAside } from "./rejected.ts";
import { type ChangedTable, refuseLackingIfStrict, schemaChangesOf } from "./schema-changes.ts";
import type { Staged } from "./staging-job.ts";
import { changeTables } from "./table-changes.ts";

export interface CommitJob {
  plan: LoadPlan;
  staged: Staged;
  position: Json;
  load: Load;
  quarantine: Quarantine;
  newPath: () => string;
}

export interface PreparedCommit {
  commit: Commit;
  layout: Layout;
  tables: [root: ChangedTable, ...children: ChangedTable[]];
  outcome: Outcome;
}

/** Other sources may have committed to the table while this one was read; this one may not have. */
async function layoutAgainst(
  open: OpenSink,
  target: Target,
  { plan, staged }: CommitJob,
): Promise<Layout> {
  if (isDeepStrictEqual(target, plan.target)) return staged.layout;
  const { identity, table } = plan.task;
  if (
    checkpointOf(target.state, identity)?.counter !==
    checkpointOf(plan.target.state, identity)?.counter
  ) {
    throw new RowprintError(
      "conflict",
      `Another run loaded or cleared ${formatTable(table)} while this one was reading`,
      {
        hint: "This load changed nothing. Run again to go on from there.",
      },
    );
  }
  const layout = await layOut({ ...plan, target }, staged.survey, open);
  const columnsOf = (each: Layout) =>
    [each, ...each.children].map(({ columns, technical }) =>
      [...columns, ...technical].map(({ name, type }) => [name, type]),
    );
  if (!isDeepStrictEqual(columnsOf(layout), columnsOf(staged.layout))) throw targetChanged(table);
  return layout;
}

async function overlapOf(
  db: Session,
  { plan, staged }: CommitJob,
  target: Target,
): Promise<StrategyInput["overlap"]> {
  const { checkpoint, strategy } = plan;
  const { layout, cursor, rows } = staged;
  if (!checkpoint || !cursor) return undefined;
  const from = staged.from ?? (await lowestCursor(db, cursor, rows)) ?? undefined;
  if (plan.replays) {
    // A run may have read the row again since, and loaded it.
    const same = layout.key.length > 0 ? layout.key : layout.columns;
    const identity = [...new Set([cursor.column, ...same.map(({ name }) => name)])];
    return strategy.needsKey ? undefined : { from, identity };
  }
  const known =
    layout.key.length > 0
      ? layout.key
      : layout.columns.filter(({ name }) => checkpoint.first_columns.includes(name));
  // Another source's row may look the same, and only the row id tells them apart.
  const isShared = target.state.checkpoints.length > 1;
  const rowId = isShared ? layout.technical.filter(({ role }) => role === "row_id") : [];
  if (isShared && rowId.length === 0 && !strategy.needsKey) {
    throw new RowprintError(
      "sink",
      `Several sources append to ${formatTable(target.table)} by cursor, and its rows have no row id`,
      {
        hint: "Switch on the lineage feature row_identity and run with --full-refresh, or give each source its own table.",
      },
    );
  }
  return {
    from,
    identity: [...new Set([cursor.column, ...[...known, ...rowId].map(({ name }) => name)])],
  };
}

async function nextCheckpoint(open: OpenSink, job: CommitJob, target: Target): Promise<Checkpoint> {
  const {
    plan: { task, checkpoint, replays },
    staged: { layout, cursor, rows },
    load,
  } = job;
  if (replays && checkpoint) return checkpoint;
  const saved = checkpoint?.cursor ?? null;
  return {
    source: task.identity,
    counter: target.state.version + 1,
    load_id: load.load_id,
    pipeline: load.process_name,
    mode: task.spec.sink.mode,
    settings: settingsOf(task, target),
    cursor: cursor ? await highestCursor(open.db, cursor, rows, saved) : saved,
    first_columns: checkpoint?.first_columns.length
      ? checkpoint.first_columns
      : layout.columns.map(({ name }) => name),
    position: job.position,
  };
}

async function strategyInput(
  open: OpenSink,
  job: CommitJob,
  target: Target,
  layout: Layout,
): Promise<StrategyInput> {
  const { plan, staged, newPath } = job;
  // Shards may each have a row with the same key, and only the row id says which shard it is from.
  const shardColumn = mergesShard(plan.task.spec)
    ? layout.technical.filter(({ role }) => role === "row_id")
    : [];
  const meetsRows = target.hasRows && !plan.replaces && staged.rows.count > 0;
  return {
    db: open.db,
    staged: staged.rows,
    stored: meetsRows
      ? asColumns(await open.rows(target), target.columns, staged.rows.columns)
      : undefined,
    key: [...layout.key, ...shardColumn].map(({ name }) => name),
    cursor: staged.cursor,
    technical: layout.technical,
    overlap: await overlapOf(open.db, job, target),
    lacking: staged.lacking ?? [],
    showsPresentState: plan.task.stream.kind === "table" || plan.replays,
    newPath,
  };
}

/** Works out the whole commit against the target as it is now. Changes nothing. */
export async function prepareCommit(open: OpenSink, job: CommitJob): Promise<PreparedCommit> {
  const { plan, staged } = job;
  const { task, replaces, replays } = plan;
  const target = await open.describe(task.table);
  const layout = await layoutAgainst(open, target, job);
  const children = await childTablesOf(open, task, target, layout);
  const input = await strategyInput(open, job, target, layout);
  refuseNewKey(input, target);
  const withheld = await task.replay?.withheld(input, job);
  const family = { input: { ...input, withheld }, target, layout, children };
  const { outcome, tables } = await changeTables(open, job, family);
  if (replaces || outcome.deleted > 0) requireOwnership(task, target);

  const counts = await listSetAside(open.db, job, outcome.changes);
  const read = staged.rows.count - outcome.readAgain + counts.quarantined_rows;
  if (!replays) {
    const tally = { rejections: "set_aside", rejected: counts.quarantined_rows, read, replaces };
    await refuseTooManyRejected(open.db, task.spec.sink.contract, tally);
  }
  refuseLackingIfStrict(plan, staged);
  const checkpoint = await nextCheckpoint(open, job, target);
  const load: Load = {
    ...job.load,
    ...counts,
    status: "committed",
    extracted_rows: read,
    loaded_rows: outcome.inserted + outcome.updated,
    inserted_rows: outcome.inserted,
    updated_rows: outcome.updated,
    deleted_rows: replaces ? await open.countRows(target) : outcome.deleted,
    schema_changes: schemaChangesOf(plan, tables, statesColumns(task.stream, staged.survey)),
    checkpoint_to: describeCheckpoint(checkpoint),
    committed_at: now(),
  };
  const commit: Commit = {
    target,
    tables,
    state: nextState({
      task,
      target,
      layout,
      children: children.map(({ state }) => state),
      masks: plan.masking.saved,
      checkpoint,
      replaces,
    }),
    load,
    adopt: task.spec.sink.adopt,
    ledgerTable: ledgerTableOf(task.spec.sink),
  };
  return { commit, layout, tables, outcome };
}

/** No stored row could match, so every row would be loaded a second time. */
function refuseNewKey({ stored, key, cursor, overlap }: StrategyInput, target: Target): void {
  const needed = overlap && cursor ? [...key, cursor.column] : key;
  const missing = stored && needed.find((name) => !findColumn(target.columns, name));
  if (!missing) return;
  throw new RowprintError(
    "sink",
    `${formatTable(target.table)} has rows, but no column ${missing} to match them by`,
    {
      hint: "Run with --full-refresh to load the table again, or load into another table.",
    },
  );
}
