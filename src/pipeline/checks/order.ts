import { mentions, namesInSql } from "../../shape/sql-names.ts";
import { type Destination, targetKey } from "../task.ts";
import { referencedTable } from "./assertions.ts";

/** Whether a table's checks may read a table of this name. */
export function isChecked({ spec, table }: Destination, name: string): boolean {
  const own =
    name === table.name ||
    (name.startsWith(table.name.slice(0, 40)) && spec.sink.normalization.kind === "nested");
  return own || spec.checks.some(({ to, sql = "" }) => mentions(`${to?.name ?? ""} ${sql}`, name));
}

/** Whether one's checks read the other's table, or one of its child tables. */
function reads({ spec, sink, table }: Destination, other: Destination): boolean {
  const name = other.table.name.toLowerCase();
  const isOther = (written: string) => written === name || written.startsWith(`${name}__`);
  return (
    sink.id === other.sink.id &&
    spec.checks.some((check) => {
      const referenced = referencedTable(check, table)?.name.toLowerCase() ?? "";
      return [referenced, ...namesInSql(check.sql ?? "")].some(isOther);
    })
  );
}

/**
 * The tasks in an order in which they can start, each with those that must end first: earlier
 * sources of its table, and the tables that its checks read.
 */
export function inCheckOrder<T extends Destination>(tasks: T[]): Map<T, T[]> {
  const ordered = new Map<T, T[]>();
  const lastOfTarget = new Map<string, T>();
  const before = new Map(
    tasks.map((task) => {
      const earlier = lastOfTarget.get(targetKey(task));
      lastOfTarget.set(targetKey(task), task);
      return [task, earlier];
    }),
  );
  const visiting = new Set<string>();
  function visit(task: T): void {
    const earlier = before.get(task);
    if (ordered.has(task) || visiting.has(targetKey(task))) return;
    if (earlier) visit(earlier);
    visiting.add(targetKey(task));
    const read = task.spec.checks.length > 0 ? tasks.filter((other) => reads(task, other)) : [];
    for (const other of read) visit(other);
    visiting.delete(targetKey(task));
    ordered.set(task, [
      ...(earlier ? [earlier] : []),
      ...read.filter((other) => ordered.has(other)),
    ]);
  }
  for (const task of tasks) visit(task);
  return ordered;
}
