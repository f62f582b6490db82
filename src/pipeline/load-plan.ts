import { formatTable } from "../model/dataset.ts";
import { RowprintError } from "../model/errors.ts";
import type { Checkpoint } from "../model/table-state.ts";
import { findColumn, isForeign, type Target } from "../model/target.ts";
import type { ColumnType } from "../model/types.ts";
import { type Cursor, cursorOf, lowerBound } from "../shape/cursor.ts";
import { type Layout, planLayout } from "../shape/layout.ts";
import { maskColumns } from "../shape/masks/masker.ts";
import { profileStored } from "../shape/profile.ts";
import { type Survey, surveyColumns } from "../shape/survey.ts";
import type { OpenSink } from "../sinks/sink.ts";
import type { ReadRequest } from "../sources/source.ts";
import { strategies } from "../strategies/registry.ts";
import type { Strategy } from "../strategies/strategy.ts";
import { checkpointToResume } from "./checkpoint.ts";
import { refuseChildTable } from "./child-tables.ts";
import { type Masking, planMasking } from "./masking.ts";
import { namingRules } from "./table-names.ts";
import type { Destination, Task } from "./task.ts";
import type { Workspace } from "./workspace.ts";

export type Purpose = "load" | "rebuild" | "replay";

/** Where a load starts from. Working it out writes nothing. */
export interface LoadPlan {
  task: Task;
  strategy: Strategy;
  target: Target;
  /** The load removes every row that the target has. */
  replaces: boolean;
  /** `--full-refresh`: the target's columns and types bind nothing either. */
  rebuilds: boolean;
  /** Its rows come from the quarantine, so the checkpoint stays where it is. */
  replays: boolean;
  checkpoint: Checkpoint | undefined;
  masking: Masking;
}

/** What is settled once the source's fields are known. */
export interface Shape {
  survey: Survey;
  layout: Layout;
  cursor: Cursor | undefined;
  /** The lowest cursor value that is read. */
  from: string | undefined;
}

export function requireOwnership({ spec, table }: Destination, target: Target): void {
  if (!target.hasRows || !isForeign(target) || spec.sink.adopt) return;
  throw new RowprintError(
    "sink",
    `This would remove rows from ${formatTable(table)}, which rowprint did not create`,
    {
      hint: "Choose another sink.table, or set sink.options.adopt: true to let rowprint take this one over.",
    },
  );
}

export async function planLoad(
  workspace: Workspace,
  task: Task,
  purpose: Purpose,
): Promise<LoadPlan> {
  const { mode, uniqueKey } = task.spec.sink;
  const [rebuilds, replays] = [purpose === "rebuild", purpose === "replay"];
  const strategy =
    replays && !strategies[mode].needsKey ? strategies.incremental_append : strategies[mode];
  if (strategy.needsKey && !uniqueKey && task.stream.primaryKey.length === 0)
    throw keyRequired(task);
  const describe = async (open: OpenSink) => {
    const found = await open.describe(task.table);
    if (!found.state.owned) await refuseChildTable(open, task.table);
    return found;
  };
  const target = await task.sink.use("read", describe, workspace.signal);
  const replaces = strategy.replaces || rebuilds;
  if (replaces) requireOwnership(task, target);
  const checkpoint = replaces ? undefined : checkpointToResume(task, target, workspace.warn);
  const masking = planMasking(workspace, task, target, { replaces, rebuilds });
  return { task, strategy, target, replaces, rebuilds, replays, checkpoint, masking };
}

function keyRequired({ spec, stream }: Task): RowprintError {
  return new RowprintError(
    "source",
    `${spec.sink.mode} needs a key, and no primary key is loaded from ${stream.address}`,
    {
      hint: "Name the columns that identify a row in sink.strategy.unique_key.",
    },
  );
}

/** `open` is the sink, if the caller already holds it. */
export function layOut(plan: LoadPlan, survey: Survey, open?: OpenSink): Promise<Layout> {
  const { task, target, replaces, rebuilds, replays } = plan;
  const { spec, stream, sink } = task;
  return planLayout(survey, {
    spec,
    stream,
    target,
    replaces,
    rebuilds,
    replays,
    isOwned: !isForeign(target),
    rules: namingRules(task),
    storedType: (type) => sink.storedType(type),
    profileStored(table, column) {
      const profile = async (held: OpenSink) =>
        profileStored(held.db, await held.rows(target, table), column);
      return open ? profile(open) : sink.use("read", profile);
    },
  });
}

export async function planShape(
  { engine }: Workspace,
  plan: LoadPlan,
  survey: Survey,
): Promise<Shape> {
  const { task, strategy, checkpoint } = plan;
  const layout = await layOut(plan, survey);
  if (strategy.needsKey && layout.key.length === 0 && layout.columns.length > 0)
    throw keyRequired(task);
  const options = task.spec.source.cursor;
  // A cursor that has only been NULL has no type to compare in yet.
  const cursor = layout.cursor && cursorOf(layout.cursor);
  const canBound = cursor && options && !layout.cursor?.isUntyped && !plan.replays;
  // A source that keeps its own position gives only what is new, however low its cursor.
  const saved = checkpoint?.position === null ? checkpoint.cursor : null;
  const from = canBound
    ? await engine.session((db) => lowerBound(db, cursor, options, saved))
    : undefined;
  return { survey, layout, cursor, from };
}

export async function planRead(workspace: Workspace, plan: LoadPlan): Promise<ReadRequest> {
  const { task, target, replaces, checkpoint } = plan;
  const { columns, kind } = task.stream;
  const shape =
    columns &&
    (await planShape(workspace, plan, surveyColumns(maskColumns(columns, plan.masking.masks))));
  const cursorColumn = kind === "table" ? shape?.layout.cursor?.source : undefined;
  const keptNames = replaces ? [] : target.state.names;
  return {
    columns: shape?.layout.fields,
    targetTypes: keptNames.flatMap(([source, name]): [string, ColumnType][] => {
      const type = findColumn(target.columns, name)?.type;
      return type ? [[source, type]] : [];
    }),
    cursor:
      cursorColumn !== undefined && shape?.from !== undefined
        ? { column: cursorColumn, from: shape.from }
        : undefined,
    replaces,
    position: checkpoint?.position ?? undefined,
  };
}
