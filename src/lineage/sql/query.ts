import { bodyOf, kindOf, unwrap } from "./ast.ts";
import { type Context, innerScope, type Scope, spend } from "./context.ts";
import { withCtes } from "./ctes.ts";
import { describe } from "./expression-text.ts";
import { addInfluence } from "./influences.ts";
import { entryOf } from "./joins.ts";
import { Unanalysable } from "./limits.ts";
import { exactName } from "./names.ts";
import type { Body, Node } from "./parser.ts";
import { type Item, newTrail, type Relation, valuesOf } from "./relation.ts";
import { analyseSelect, sortBy } from "./select.ts";
import { stackByName, stackByPlace } from "./stacking.ts";
import { constant, distinctValues } from "./value.ts";

type SetOperation = Body<"union" | "intersect" | "except">;

export function rootScope(context: Omit<Context, "query" | "steps">): Scope {
  return {
    context: { ...context, query: analyse, steps: 0 },
    sources: [],
    items: [],
    trail: newTrail(),
  };
}

function sorted(
  outer: Scope,
  relation: Relation,
  { order_by, limit, offset }: SetOperation | Body<"subquery">,
  isFinal: boolean,
): Relation {
  if (!order_by || !(isFinal || limit || offset)) return relation;
  const scope = { ...innerScope(outer, newTrail(relation.trail)), items: relation.items };
  sortBy(scope, order_by.expressions, relation.items);
  return { items: relation.items, trail: scope.trail };
}

/** A chain of unions as one list, so that its columns are merged once. */
function branchesOf(union: SetOperation): Node[] {
  const branches = [union.right];
  let { left } = union;
  while ("union" in left && left.union.by_name === union.by_name && !left.union.with) {
    branches.push(left.union.right);
    left = left.union.left;
  }
  return [left, ...branches.toReversed()];
}

/** The parser hangs the WITH clause of a whole union on its first branch. */
function hoistCtes(node: Node): [Body<"with"> | null, Node] {
  if ("select" in node) return [node.select.with, { select: { ...node.select, with: null } }];
  if (!("union" in node || "intersect" in node || "except" in node)) return [null, node];
  const operation = bodyOf(node) as SetOperation;
  const [clause, left] = operation.with
    ? [operation.with, operation.left]
    : hoistCtes(operation.left);
  return [clause, clause ? ({ [kindOf(node)]: { ...operation, with: null, left } } as Node) : node];
}

function combined(scope: Scope, node: Node): [Relation, SetOperation] | undefined {
  if ("except" in node) {
    const [kept, removed] = [analyse(node.except.left, scope), analyse(node.except.right, scope)];
    const trail = newTrail(kept.trail, removed.trail);
    addInfluence(trail, "filter", removed.items.flatMap(valuesOf), "EXCEPT");
    return [{ items: kept.items, trail }, node.except];
  }
  const operation = "union" in node ? node.union : "intersect" in node ? node.intersect : undefined;
  if (!operation) return undefined;
  const branches = branchesOf(operation).map((branch) => analyse(branch, scope));
  const stack = operation.by_name || operation.corresponding ? stackByName : stackByPlace;
  const items = stack(branches.map((branch) => branch.items));
  spend(scope.context, items.flatMap(valuesOf).length);
  return [{ items, trail: newTrail(...branches.map(({ trail }) => trail)) }, operation];
}

/** The columns of VALUES. Constants are not listed one by one, since there may be thousands. */
export function rowsOf(scope: Scope, rows: Node[][]): Item[] {
  const { dialect } = scope.context;
  return (rows[0] ?? []).map((_, at) => {
    const cells = rows.flatMap((row) => row[at] ?? []);
    const computed = cells.filter(
      (cell) => cells.length === 1 || !("literal" in cell || "null" in cell),
    );
    const values = computed.flatMap((cell) => describe(scope, cell));
    const derived = values.filter(({ inputs, gaps }) => inputs.length + gaps.length > 0);
    const name = dialect === "duckdb" ? `col${at}` : `column${at + 1}`;
    const generated = cells.length === 1 ? values : [constant("VALUES")];
    return {
      name: exactName(name, dialect),
      values: derived.length > 0 ? distinctValues(derived) : generated,
    };
  });
}

/** The columns of any query, traced to physical tables. */
export function analyse(wrapped: Node, outer: Scope, isFinal = false): Relation {
  const [ctes, node] = hoistCtes(unwrap(wrapped));
  const scope = withCtes(outer, ctes ?? ("pivot" in node ? node.pivot.with : null));
  if ("select" in node) return analyseSelect(node.select, scope, isFinal);
  if ("subquery" in node) {
    return sorted(scope, analyse(node.subquery.this, scope, isFinal), node.subquery, isFinal);
  }
  const operation = combined(scope, node);
  if (operation) return sorted(scope, ...operation, isFinal);

  const inner = innerScope(scope, newTrail());
  if ("values" in node) {
    const rows = node.values.expressions.map((row) => row.expressions);
    return { items: rowsOf(inner, rows), trail: inner.trail };
  }
  if (["table", "joined_table", "pivot", "unpivot", "alias", "unnest"].includes(kindOf(node))) {
    return { items: entryOf(inner, node).items, trail: inner.trail };
  }
  const isWrite = "insert" in node || "update" in node || "delete" in node || "merge" in node;
  if (isWrite && scope.context.modify) return scope.context.modify(node, scope);
  const found = kindOf(node).replaceAll("_", " ").toUpperCase();
  throw new Unanalysable(`A query was expected, and this is ${"raw" in node ? "not one" : found}`);
}
