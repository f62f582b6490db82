import { groupBy } from "../../model/lists.ts";
import { isQuery, walk } from "./ast.ts";
import { innerScope, type Scope } from "./context.ts";
import { withCtes } from "./ctes.ts";
import { hasTrait } from "./dialects.ts";
import { describe } from "./expression-text.ts";
import { filterBy } from "./influences.ts";
import { addFrom, alone, attach } from "./joins.ts";
import { Unanalysable } from "./limits.ts";
import { nameFrom, pathKeys, splitPath, tablePath } from "./names.ts";
import type { Body, Join, Node, TableRef } from "./parser.ts";
import { candidates, newTrail } from "./relation.ts";
import { isCte, spelledAs, type Target, targetOf, type Write } from "./writes.ts";

function tablesIn(part: unknown): TableRef[] {
  return [...walk(part, (node) => !isQuery(node))].flatMap((node) =>
    "table" in node ? [node.table] : [],
  );
}

function isNamed({ context: { dialect } }: Scope, table: TableRef, keys: string[]): boolean {
  const own = pathKeys(tablePath(table, dialect), dialect).slice(-keys.length);
  return own.join("\0") === keys.join("\0");
}

function hasAlias({ context: { dialect } }: Scope, { alias }: TableRef, keys: string[]): boolean {
  return (
    alias !== null &&
    alias !== undefined &&
    keys.length === 1 &&
    nameFrom(alias, dialect).key === keys[0]
  );
}

/** Fills the scope with the target and the tables beside it. In T-SQL, FROM may hold the target. */
function readTables(scope: Scope, named: TableRef, entries: Node[], joins: Join[]): TableRef {
  const { dialect } = scope.context;
  const keys = pathKeys(tablePath(named, dialect), dialect);
  const others = named.alias ? [] : tablesIn([entries, joins]);
  const repeated =
    others.find((table) => hasAlias(scope, table, keys)) ??
    others.find(
      (table) => isNamed(scope, table, keys) && (!table.alias || hasTrait(dialect, "transact")),
    );
  const table = repeated ?? named;
  if (isCte(scope, table)) throw new Unanalysable("A write through a CTE is not analysed");
  if (!repeated) attach(scope, alone(scope, targetOf(scope, table).source));
  addFrom(scope, entries, joins);
  return table;
}

export function analyseUpdate(outer: Scope, update: Body<"update">): Write[] {
  const { dialect } = outer.context;
  const scope = innerScope(withCtes(outer, update.with), newTrail());
  const beside = update.extra_tables.map((table) => ({ table }));
  const entries = [...beside, ...(update.from_clause?.expressions ?? [])];
  const main = readTables(scope, update.table, entries, [
    ...update.table_joins,
    ...update.from_joins,
  ]);
  filterBy(scope, update.where_clause);

  // MySQL may set the columns of any table that it joins.
  const joined = tablesIn([beside, update.table_joins]);
  const targets = new Map<TableRef, Target>();
  const targetFor = (table: TableRef) =>
    targets.get(table) ?? targets.set(table, targetOf(scope, table)).get(table);
  const assignments = update.set.flatMap(([column, expression]) => {
    const path = splitPath(column, dialect);
    const last = path.pop();
    if (!last || last.name.startsWith("@")) return [];
    const name = nameFrom({ name: last.name, quoted: last.isQuoted }, dialect);
    const keys = pathKeys(path, dialect);
    const owner = joined.find((table) =>
      keys.length > 0
        ? hasAlias(scope, table, keys) || (!table.alias && isNamed(scope, table, keys))
        : candidates(targetFor(table)?.source.relation.items ?? [], name).columns.length > 0,
    );
    const target = targetFor(owner ?? main);
    if (!target) return [];
    return [{ target, column: { name, values: describe(scope, expression) } }];
  });
  return [...groupBy(assignments, ({ target }) => target)].map(([target, own]) => {
    const items = spelledAs(
      target,
      own.map(({ column }) => column),
    );
    return { table: target.table, relation: { items, trail: scope.trail }, isAppend: false };
  });
}

/** A DELETE fills no column, but what it reads decides which rows are left. */
export function analyseDelete(outer: Scope, statement: Body<"delete">): Write[] {
  const scope = innerScope(withCtes(outer, statement.with), newTrail());
  const from = { ...statement.table, alias: statement.alias ?? statement.table.alias };
  const [named] = statement.tables;
  const entries = [...(named ? [from] : []), ...statement.using].map((table) => ({ table }));
  const table = readTables(scope, named ?? from, entries, statement.joins);
  filterBy(scope, statement.where_clause);
  return [
    {
      table: targetOf(scope, table).table,
      relation: { items: [], trail: scope.trail },
      isAppend: false,
    },
  ];
}
