import type { TableName } from "../model/dataset.ts";
import type { SourceIdentity, TableState } from "../model/table-state.ts";
import { freeName, type NamingRules, unchangedFirst } from "../shape/names.ts";
import {
  type Destination,
  type FailedTask,
  isRunnable,
  NAMED_AFTER_SOURCE,
  type Task,
} from "./task.ts";
import type { Workspace } from "./workspace.ts";

type Saved = { table: TableName; state: TableState }[];

export function namingRules({ spec, sink }: Destination): NamingRules {
  return { style: spec.sink.naming, maxBytes: sink.maxNameBytes };
}

/** Shards of one table, which differ in `source.id` alone, share a name. */
function originOf({ type, address }: SourceIdentity): string {
  return `${type}:${address}`;
}

const wantedName = ({ stream }: Task) => stream.defaultName ?? stream.address;

/** Names the tables of one schema. `all` are this pipeline's tasks in it. */
function nameInSchema(all: Task[], saved: Saved): Map<Task, string> {
  const unnamed = all.filter(({ table }) => table.name === NAMED_AFTER_SOURCE);
  const origins = new Set(unnamed.map(({ identity }) => originOf(identity)));
  const given = new Map<string, string>();
  const taken = new Set(all.map(({ table }) => table.name.toLowerCase()));
  for (const { table, state } of saved) {
    for (const { name } of state.children) taken.add(name.toLowerCase());
    if (!state.named_for) continue;
    const origin = originOf(state.named_for);
    if (origins.has(origin)) given.set(origin, table.name);
    // A file that has moved is still the same data; another schema's table of that name is not.
    if (origins.has(origin) || state.named_for.table) taken.add(table.name.toLowerCase());
  }
  const [first] = unnamed;
  const ordered = first ? unchangedFirst(unnamed, wantedName, namingRules(first)) : [];
  return new Map(
    ordered.map((task) => {
      const origin = originOf(task.identity);
      const name =
        given.get(origin) ??
        freeName(wantedName(task), origin, namingRules(task), (each) => taken.has(each));
      given.set(origin, name);
      taken.add(name.toLowerCase());
      return [task, name];
    }),
  );
}

/** Gives each table that is named after its source a name of its own, the same in every run. */
export async function nameTables(
  { signal }: Workspace,
  tasks: (Task | FailedTask)[],
): Promise<(Task | FailedTask)[]> {
  const named = new Map<Task | FailedTask, Task | FailedTask>();
  const runnable = tasks.filter(isRunnable);
  for (const task of runnable) {
    if (task.table.name !== NAMED_AFTER_SOURCE || named.has(task)) continue;
    const {
      sink,
      table: { schema },
    } = task;
    const neighbours = runnable.filter(
      (other) => other.sink.id === sink.id && other.table.schema === schema,
    );
    try {
      const saved = await sink.use("read", (open) => open.states([schema]), signal);
      const names = nameInSchema(
        neighbours,
        saved.filter(({ table }) => table.schema === schema),
      );
      for (const [each, name] of names) named.set(each, { ...each, table: { schema, name } });
    } catch (error) {
      for (const each of neighbours.filter(({ table }) => table.name === NAMED_AFTER_SOURCE)) {
        named.set(each, {
          spec: each.spec,
          sink,
          table: { schema, name: wantedName(each) },
          error,
        });
      }
    }
  }
  return tasks.map((task) => named.get(task) ?? task);
}
