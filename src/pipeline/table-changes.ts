import { noRows, type Rows } from "../engine/rows.ts";
import { NO_COLUMNS } from "../model/table-state.ts";
import type { Target } from "../model/target.ts";
import { asColumns, evolvedColumns, planEvolution } from "../shape/evolution.ts";
import type { Layout } from "../shape/layout.ts";
import { RECORD } from "../shape/recipe.ts";
import type { OpenSink } from "../sinks/sink.ts";
import {
  type Descendant,
  descendantChanges,
  withOtherChildren,
} from "../strategies/descendants.ts";
import type { ChangeSet, Outcome, StrategyInput } from "../strategies/strategy.ts";
import type { ChildTable } from "./child-tables.ts";
import type { CommitJob, PreparedCommit } from "./commit.ts";
import type { ChangedTable } from "./schema-changes.ts";

interface Family {
  input: StrategyInput;
  target: Target;
  layout: Layout;
  children: ChildTable[];
}

function withoutRecord(changes: ChangeSet): ChangeSet {
  const narrowed = (rows: Rows): Rows => {
    const columns = rows.columns.filter(({ name }) => name !== RECORD.name);
    return { ...rows, columns, hasOtherColumns: columns.length < rows.columns.length };
  };
  return { ...changes, insert: narrowed(changes.insert), update: narrowed(changes.update) };
}

/** Runs the strategy, and gives what it means for the table and for each of its children. */
export async function changeTables(
  open: OpenSink,
  { plan, staged }: CommitJob,
  { input, target, layout, children }: Family,
): Promise<{ outcome: Outcome; tables: PreparedCommit["tables"] }> {
  const { strategy, replaces, rebuilds } = plan;
  const descendants: (Descendant & Omit<ChangedTable, "changes">)[] = [];
  for (const [index, child] of children.entries()) {
    const evolution = planEvolution(child.stored, child.layout?.staged ?? [], rebuilds);
    const columns = evolvedColumns(child.stored.columns, evolution).flatMap(({ name, type }) =>
      type ? [{ name, type }] : [],
    );
    const meetsRows = input.stored !== undefined && child.stored.hasRows;
    descendants.push({
      target: child.stored,
      layout: child.layout,
      route: child.state.route,
      before: target.state.children[index] ?? NO_COLUMNS,
      evolution,
      columns,
      staged:
        (child.layout && staged.children[layout.children.indexOf(child.layout)]) ?? noRows([]),
      stored: meetsRows
        ? asColumns(await open.rows(target, child.stored), child.stored.columns, columns)
        : undefined,
    });
  }

  const outcome = await strategy.apply({
    ...input,
    withOtherChildren: withOtherChildren(input, descendants),
  });
  const changes = { ...outcome.changes, replace: replaces };
  const childChanges = await descendantChanges(input, changes, descendants);
  const root = {
    target,
    layout,
    route: [],
    before: target.state,
    evolution: planEvolution(target, layout.staged, rebuilds),
  };
  const tables = descendants.map((table, index) => ({
    ...table,
    changes: withoutRecord(childChanges[index] ?? changes),
  }));
  return { outcome, tables: [{ ...root, changes: withoutRecord(changes) }, ...tables] };
}
