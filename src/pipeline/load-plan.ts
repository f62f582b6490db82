import { formatTable } from "../model/dataset.ts";
import { RowprintError } from "../model/errors.ts";
import type { Checkpoint } from "../model/table-state.ts";
import { findColumn, type Target } from "../model/target.ts";
import type { ColumnType } from "../model/types.ts";
import { type Cursor, cursorOf, lowerBound } from "../shape/cursor.ts";
import { type Layout, mayAlter, planLayout } from "../shape/layout.ts";
import { type FieldSurvey, profileStored, surveyColumns } from "../shape/survey.ts";
import type { OpenSink } from "../sinks/sink.ts";
import type { ReadRequest } from "../sources/source.ts";
import { strategies } from "../strategies/registry.ts";
import type { Strategy } from "../strategies/strategy.ts";
import { checkpointToResume } from "./checkpoint.ts";
import { namingRules } from "./table-names.ts";
import type { Destination, Task } from "./task.ts";
import type { Workspace } from "./workspace.ts";

/** Where a load starts from. Working it out writes nothing. */
export interface LoadPlan {
  task: Task;
  strategy: Strategy;
  target: Target;
  /** The load removes every row that the target has. */
  replaces: boolean;
  /** `--full-refresh`: the target's columns and types bind nothing either. */
  rebuilds: boolean;
  checkpoint: Checkpoint | undefined;
}

/** What is settled once the source's fields are known. */
export interface Shape {
  surveys: FieldSurvey[];
  layout: Layout;
  cursor: Cursor | undefined;
  /** The lowest cursor value that is read. */
  from: string | undefined;
}

export function requireOwnership({ spec, table }: Destination, target: Target): void {
  if (!target.hasRows || mayAlter(target, spec.sink.adopt)) return;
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
  rebuilds: boolean,
): Promise<LoadPlan> {
  const { mode, uniqueKey } = task.spec.sink;
  const strategy = strategies[mode];
  if (strategy.needsKey && !uniqueKey && task.stream.primaryKey.length === 0)
    throw keyRequired(task);
  const target = await task.sink.use("read", (open) => open.describe(task.table), workspace.signal);
  const replaces = strategy.replaces || rebuilds;
  if (replaces) requireOwnership(task, target);
  const checkpoint = replaces ? undefined : checkpointToResume(task, target, workspace.warn);
  return { task, strategy, target, replaces, rebuilds, checkpoint };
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
export function layOut(plan: LoadPlan, surveys: FieldSurvey[], open?: OpenSink): Promise<Layout> {
  const { task, target, replaces, rebuilds } = plan;
  const { spec, stream, sink } = task;
  return planLayout(surveys, {
    spec,
    stream,
    target,
    replaces,
    rebuilds,
    rules: namingRules(task),
    storedType: (type) => sink.storedType(type),
    profileStored(column) {
      const profile = async (held: OpenSink) =>
        profileStored(held.db, await held.rows(target), column);
      return open ? profile(open) : sink.use("read", profile);
    },
  });
}

export async function planShape(
  { engine }: Workspace,
  plan: LoadPlan,
  surveys: FieldSurvey[],
): Promise<Shape> {
  const { task, strategy, checkpoint } = plan;
  const layout = await layOut(plan, surveys);
  if (strategy.needsKey && layout.key.length === 0 && layout.columns.length > 0)
    throw keyRequired(task);
  const options = task.spec.source.cursor;
  // A cursor that has only been NULL has no type to compare in yet.
  const cursor = layout.cursor && cursorOf(layout.cursor);
  const canBound = cursor && options && !layout.cursor?.isUntyped;
  const from = canBound
    ? await engine.session((db) => lowerBound(db, cursor, options, checkpoint?.cursor ?? null))
    : undefined;
  return { surveys, layout, cursor, from };
}

export async function planRead(workspace: Workspace, plan: LoadPlan): Promise<ReadRequest> {
  const { task, target, replaces, checkpoint } = plan;
  const { columns, kind } = task.stream;
  const shape = columns && (await planShape(workspace, plan, surveyColumns(columns)));
  const cursorColumn = kind === "table" ? shape?.layout.cursor?.source : undefined;
  const keptNames = replaces ? [] : target.state.names;
  return {
    columns: shape?.layout.columns.map(({ source }) => source),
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
