import { RECORDS } from "../../manifest/from-object.ts";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import { distinctBy } from "../../model/lists.ts";
import type { Column } from "../../model/types.ts";
import { QueryError } from "../../sinks/queries.ts";
import { type Effort, EFFORTS, foresee } from "../foresight.ts";
import type { Purpose } from "../load-plan.ts";
import { type Destination, type FailedTask, isRunnable, type Task } from "../task.ts";
import type { Workspace } from "../workspace.ts";
import { bind } from "./binding.ts";
import { CHECK_THE_SQL, taskOf, withQueries } from "./model-task.ts";
import { type Model, reads } from "./model.ts";
import { tableKey } from "./table-references.ts";

/** Tries each model against empty tables with the columns that its inputs will have. */
async function rehearse(
  workspace: Workspace,
  models: Model[],
  tasks: (Task | FailedTask)[],
  purpose: Purpose,
  effort: Effort,
) {
  const coming = new Map<string, Column[]>();
  /** Their columns cannot be told yet. Whatever is wrong with them is for their own load to say. */
  const unknown: Destination[] = [];
  async function expect(destination: Destination, task: Task | undefined): Promise<void> {
    const tables = task && (await foresee(workspace, task, purpose, effort).catch(() => undefined));
    workspace.signal.throwIfAborted();
    // A source that was read whole and gave no columns has no records.
    if (!tables || (tables.length === 0 && effort === "everything")) unknown.push(destination);
    for (const { table, columns } of tables ?? []) {
      const key = tableKey(table, destination.sink);
      coming.set(
        key,
        distinctBy([...(coming.get(key) ?? []), ...columns], ({ name }) => name),
      );
    }
  }

  for (const task of tasks.filter((each) => models.some((model) => reads(model, each))))
    await expect(task, isRunnable(task) && task.spec.source.type !== RECORDS ? task : undefined);
  const problems = new Map<Model, QueryError>();
  for (const model of models) {
    const isBlind =
      !model.query ||
      model.references.some(({ needsTable }) => needsTable) ||
      unknown.some((other) => reads(model, other));
    const columnsOf = (table: TableName) => coming.get(tableKey(table, model.sink));
    const binding = await withQueries(workspace, model, async (queries) => {
      if (!isBlind) return bind(model, queries, columnsOf);
      await queries.describe(model.sql);
      return undefined;
    }).catch((error: unknown) => {
      if (error instanceof QueryError && (isBlind ? error.fault === "syntax" : error.fault))
        problems.set(model, error);
      return undefined;
    });
    const isRead = models.some((other) => reads(other, model));
    if (isRead) await expect(model, binding && taskOf(workspace, model, binding));
  }
  return problems;
}

/** The models that name what will not be there. Sources are read only as far as it takes to clear them all. */
export async function miswrittenModels(
  workspace: Workspace,
  models: Model[],
  tasks: (Task | FailedTask)[],
  purpose: Purpose,
) {
  let problems = new Map<Model, QueryError>();
  for (const effort of EFFORTS) {
    problems = await rehearse(workspace, models, tasks, purpose, effort);
    if (problems.size === 0) break;
  }
  return problems;
}

export function refuseMiswritten(problems: Map<Model, QueryError>): void {
  if (problems.size === 0) return;
  const lines = [...problems].map(
    ([{ table }, { message, hint }]) =>
      `The model ${formatTable(table)}: ${message}${hint ? `\n${hint}` : ""}`,
  );
  throw new RowprintError("manifest", lines.join("\n"), {
    hint: `Nothing has run. ${CHECK_THE_SQL}`,
  });
}
