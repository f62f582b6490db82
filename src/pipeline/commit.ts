import { isDeepStrictEqual } from "node:util";
import { formatTable } from "../model/dataset.ts";
import { RowprintError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import type { Load } from "../model/load.ts";
import { type Checkpoint, checkpointOf } from "../model/table-state.ts";
import { findColumn, type Target } from "../model/target.ts";
import { now } from "../model/time.ts";
import { highestCursor } from "../shape/cursor.ts";
import { asColumns, planEvolution } from "../shape/evolution.ts";
import type { Layout } from "../shape/layout.ts";
import { type Commit, type OpenSink, targetChanged } from "../sinks/sink.ts";
import type { Outcome, StrategyInput } from "../strategies/strategy.ts";
import { describeCheckpoint, nextState, settingsOf } from "./checkpoint.ts";
import { ledgerTableOf } from "./ledger.ts";
import { layOut, type LoadPlan, requireOwnership } from "./load-plan.ts";
import type { Staged } from "./staging.ts";

export interface CommitJob {
  plan: LoadPlan;
  staged: Staged;
  position: Json;
  load: Load;
  newPath: () => string;
}

export interface PreparedCommit {
  commit: Commit;
  layout: Layout;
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
  const layout = await layOut({ ...plan, target }, staged.surveys, open);
  const columnsOf = ({ columns, technical }: Layout) =>
    [...columns, ...technical].map(({ name, type }) => [name, type]);
  if (!isDeepStrictEqual(columnsOf(layout), columnsOf(staged.layout))) throw targetChanged(table);
  return layout;
}

function overlapOf({ plan, staged }: CommitJob, target: Target): StrategyInput["overlap"] {
  const { checkpoint, strategy } = plan;
  const { layout, cursor, from } = staged;
  if (!checkpoint || !cursor) return undefined;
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
    plan: { task, checkpoint },
    staged: { layout, cursor, rows },
    load,
  } = job;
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

/** Works out the whole commit against the target as it is now. Changes nothing. */
export async function prepareCommit(open: OpenSink, job: CommitJob): Promise<PreparedCommit> {
  const { plan, staged, newPath } = job;
  const { task, strategy, replaces } = plan;
  const { db } = open;
  const target = await open.describe(task.table);
  const layout = await layoutAgainst(open, target, job);

  const meetsRows = target.hasRows && !replaces && staged.rows.count > 0;
  const input: StrategyInput = {
    db,
    staged: staged.rows,
    stored: meetsRows
      ? asColumns(await open.rows(target), target.columns, staged.rows.columns)
      : undefined,
    key: layout.key.map(({ name }) => name),
    cursor: staged.cursor,
    technical: layout.technical,
    overlap: overlapOf(job, target),
    showsPresentState: task.stream.kind === "table",
    newPath,
  };
  refuseNewKey(input, target);
  const outcome = await strategy.apply(input);
  if (replaces || outcome.deleted > 0) requireOwnership(task, target);

  const checkpoint = await nextCheckpoint(open, job, target);
  const load: Load = {
    ...job.load,
    status: "committed",
    extracted_rows: staged.rows.count - outcome.readAgain,
    loaded_rows: outcome.inserted + outcome.updated,
    inserted_rows: outcome.inserted,
    updated_rows: outcome.updated,
    deleted_rows: replaces ? await open.countRows(target) : outcome.deleted,
    checkpoint_to: describeCheckpoint(checkpoint),
    committed_at: now(),
  };
  const commit: Commit = {
    target,
    evolution: planEvolution(target, layout.staged, plan.rebuilds),
    changes: { ...outcome.changes, replace: replaces },
    state: nextState({ task, target, layout, checkpoint, replaces }),
    load,
    adopt: task.spec.sink.adopt,
    ledgerTable: ledgerTableOf(task.spec.sink),
  };
  return { commit, layout, outcome };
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
