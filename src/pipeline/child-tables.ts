import { formatTable, type TableName } from "../model/dataset.ts";
import { RowprintError } from "../model/errors.ts";
import type { TableState } from "../model/table-state.ts";
import { noTable, type StoredTable, type Target } from "../model/target.ts";
import type { ChildLayout, Layout } from "../shape/layout.ts";
import { freeName, keysOf, memberName, styledName } from "../shape/names.ts";
import { routeKey } from "../shape/survey.ts";
import type { OpenSink } from "../sinks/sink.ts";
import { namingRules } from "./table-names.ts";
import type { Task } from "./task.ts";

/** A child table that the target has, or that this load adds. */
export interface ChildTable {
  stored: StoredTable;
  /** As it is saved once the load commits. */
  state: TableState["children"][number];
  /** Absent where this load has no rows for it. */
  layout: ChildLayout | undefined;
}

export async function refuseChildTable(open: OpenSink, table: TableName): Promise<void> {
  const isSame = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();
  const parent = (await open.states([table.schema])).find(
    (saved) =>
      isSame(saved.table.schema, table.schema) &&
      saved.state.children.some(({ name }) => isSame(name, table.name)),
  );
  if (!parent) return;
  throw new RowprintError(
    "sink",
    `${formatTable(table)} is a child table of ${formatTable(parent.table)}`,
    {
      hint: "Choose another sink.table.",
    },
  );
}

/** A new child table gets a name that no table has, in the sink or in this run. Saved names stay. */
export async function childTablesOf(
  open: OpenSink,
  task: Task,
  target: Target,
  layout: Layout,
): Promise<ChildTable[]> {
  const { schema, name: root } = target.table;
  const layouts = new Map(layout.children.map((child) => [routeKey(child.route), child]));
  const tables = target.state.children.map((saved, index): ChildTable => {
    const child = layouts.get(routeKey(saved.route));
    layouts.delete(routeKey(saved.route));
    const stored = target.children[index] ?? noTable({ schema, name: saved.name });
    return { stored, state: { ...saved, ...child?.saved }, layout: child };
  });
  if (layouts.size === 0) return tables;

  const names = [
    ...(await open.tableNames(schema)),
    ...task.neighbours,
    ...tables.map(({ state }) => state.name),
  ];
  const taken = new Set(names.map((name) => name.toLowerCase()));
  const rules = namingRules(task);
  for (const [identity, child] of layouts) {
    const plain = `${root}__${styledName(memberName(...child.route.flatMap(keysOf)), rules)}`;
    const name = freeName(plain, identity, { ...rules, style: "preserve" }, (each) =>
      taken.has(each),
    );
    taken.add(name.toLowerCase());
    tables.push({
      stored: noTable({ schema, name }),
      state: { ...child.saved, route: child.route, name },
      layout: child,
    });
  }
  return tables;
}
