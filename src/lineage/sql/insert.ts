import { childrenOf, nodesIn, operationOf, walk } from "./ast.ts";
import { innerScope, type Scope } from "./context.ts";
import { withCtes } from "./ctes.ts";
import { describe } from "./expression-text.ts";
import type { Meanings } from "./expression.ts";
import { influence } from "./influences.ts";
import { addFrom, alone, attach } from "./joins.ts";
import { Unanalysable } from "./limits.ts";
import { nameFrom } from "./names.ts";
import type { Body, Node } from "./parser.ts";
import { analyse, rowsOf } from "./query.ts";
import { columnIn, referenceOf } from "./references.ts";
import { type Item, newTrail, type Relation } from "./relation.ts";
import { selectItems } from "./select-list.ts";
import { constant } from "./value.ts";
import {
  assigned,
  knownNames,
  placed,
  spelledAs,
  type Target,
  targetOf,
  type Write,
} from "./writes.ts";

type Insert = Body<"insert">;

/** A row of values for a target whose columns may be unknown. Then only references name themselves. */
export function rowItems(scope: Scope, rows: Node[][], hasNames: boolean): Item[] {
  if (hasNames) return rowsOf(scope, rows);
  const [first = []] = rows;
  if (rows.length === 1 && first.some((cell) => referenceOf(cell)))
    return selectItems(scope, first);
  const readsTables = rowsOf(scope, rows).some(
    (item) => "values" in item && item.values.some(({ inputs }) => inputs.length > 0),
  );
  if (readsTables)
    throw new Unanalysable("The target's columns are not known. List them in the INSERT");
  return [];
}

/** `rows` stands in for a query, in an INSERT with several targets. */
function insertedItems(
  scope: Scope,
  insert: Insert,
  target: Target,
  rows: Item[] | undefined,
): Item[] {
  const { dialect } = scope.context;
  const partitions = insert.partition.map(([column, value]) => ({
    name: nameFrom(column, dialect),
    value,
  }));
  const fixed = partitions.flatMap(({ name, value }) =>
    value ? [{ name, values: describe(scope, value) }] : [],
  );
  const listed = insert.columns.map((column) => nameFrom(column, dialect));
  const dynamic = partitions.filter(
    ({ name, value }) => !value && !listed.some(({ key }) => key === name.key),
  );
  const names =
    listed.length > 0
      ? [...listed, ...dynamic.map(({ name }) => name)]
      : knownNames(target)?.filter(({ key }) => !fixed.some(({ name }) => name.key === key));
  const items =
    insert.values.length > 0 ? rowItems(scope, insert.values, names !== undefined) : (rows ?? []);
  return spelledAs(target, [...placed(items, insert.by_name ? undefined : names), ...fixed]);
}

/** ON CONFLICT and ON DUPLICATE KEY, where the rows that were to be inserted have a name. */
function onConflict(outer: Scope, insert: Insert, target: Target, inserted: Item[]): Item[] {
  const clause =
    insert.on_conflict && "on_conflict" in insert.on_conflict
      ? insert.on_conflict.on_conflict
      : undefined;
  if (!clause) return [];
  const { dialect } = outer.context;
  const scope = innerScope(outer);
  if (clause.duplicate && insert.query && "select" in insert.query && !insert.query.select.with) {
    addFrom(scope, insert.query.select.from?.expressions ?? [], insert.query.select.joins);
  }
  const unlisted = { tables: [], shared: [constant()], except: [] };
  const relation = {
    items: inserted.every((item) => "name" in item) ? [...inserted, unlisted] : inserted,
    trail: newTrail(),
  };
  const alias = insert.source_alias ? nameFrom(insert.source_alias, dialect).key : "excluded";
  scope.sources = [...scope.sources, target.source, { alias, path: [], relation }];
  scope.items = target.source.relation.items;

  const assignments = [...clause.expressions, ...(clause.action ? childrenOf(clause.action) : [])];
  const meanings: Meanings = new Map();
  for (const node of walk(assignments)) {
    const [column] =
      operationOf(node) === "values"
        ? nodesIn(Object.values(node)).flatMap((each) => referenceOf(each) ?? [])
        : [];
    const meaning = column && columnIn(relation.items, nameFrom(column, dialect));
    if (meaning) meanings.set(node, meaning);
  }
  influence(scope, "filter", clause.where_);
  return spelledAs(target, assigned(scope, assignments, meanings));
}

function queryRows(scope: Scope, query: Node): Relation {
  if ("execute" in query)
    throw new Unanalysable("The rows come from a procedure, whose result is not known");
  return analyse(query, scope, true);
}

export function analyseInsert(outer: Scope, insert: Insert): Write[] {
  if (insert.directory || insert.function_target) return [];
  const scope = innerScope(withCtes(outer, insert.with), newTrail());
  const target = targetOf(scope, insert.table, insert.alias);
  const query = insert.query ?? insert.source;
  const rows = query ? queryRows(scope, query) : undefined;
  if (rows) scope.trail.earlier.push(rows.trail);
  const inserted = insertedItems(scope, insert, target, rows?.items);
  const items = [...inserted, ...onConflict(scope, insert, target, inserted)];
  return [{ table: target.table, relation: { items, trail: scope.trail }, isAppend: true }];
}

/** INSERT ALL and INSERT FIRST. */
export function analyseInserts(
  outer: Scope,
  { source, expressions }: Body<"multitable_inserts">,
): Write[] {
  if (!source) return [];
  const relation = analyse(source, outer);
  return expressions.flatMap((node) => {
    const branch =
      "conditional_insert" in node ? node.conditional_insert : { this: node, expression: null };
    if (!("insert" in branch.this)) return [];
    const scope = innerScope(outer, newTrail());
    attach(scope, alone(scope, { path: [], relation }));
    influence(scope, "filter", branch.expression);
    const target = targetOf(scope, branch.this.insert.table);
    const items = insertedItems(scope, branch.this.insert, target, relation.items);
    return [{ table: target.table, relation: { items, trail: scope.trail }, isAppend: true }];
  });
}
