import type { InfluenceKind } from "../../model/transformation.ts";
import { isQuery, unwrap, walk } from "./ast.ts";
import type { Scope } from "./context.ts";
import { asWritten } from "./expression-text.ts";
import { evaluate } from "./expression.ts";
import { nameFrom } from "./names.ts";
import type { Node } from "./parser.ts";
import { findSource, referenceOf } from "./references.ts";
import { candidates, type Trail } from "./relation.ts";
import { inputsOf, type Value } from "./value.ts";

export function addInfluence(
  trail: Trail,
  kind: InfluenceKind,
  values: Value[],
  expression: string | undefined,
): void {
  for (const { namespace, name, column } of inputsOf(values)) {
    trail.influences.push({ from: { namespace, name, column }, kind, expression });
  }
  for (const { gaps } of values) trail.gaps.push(...gaps);
}

export function influence(scope: Scope, kind: InfluenceKind, node: Node | null | undefined): void {
  if (!node) return;
  addInfluence(scope.trail, kind, evaluate(scope, node), asWritten(scope.context, unwrap(node)));
}

function conjuncts(condition: Node): Node[] {
  const isGroup = (node: Node) => "and" in node || "paren" in node || "annotated" in node;
  return [...walk(condition, isGroup)].filter((node) => !isGroup(node));
}

function sourcesOf(scope: Scope, expression: Node): unknown[] {
  const { dialect } = scope.context;
  return [...walk(expression, (node) => !isQuery(node) && !referenceOf(node))].flatMap((node) => {
    const names = referenceOf(node)?.map((part) => nameFrom(part, dialect)) ?? [];
    const name = names.pop();
    if (!name) return [];
    const source =
      names.length > 0
        ? findSource(
            scope,
            names.map(({ key }) => key),
          )
        : scope.sources.find(({ relation }) => candidates(relation.items, name).columns.length > 0);
    return source ? [source] : [];
  });
}

/** Whether a condition matches the rows of one source to those of another. */
function isJoin(scope: Scope, condition: Node): boolean {
  return "eq" in condition && new Set(sourcesOf(scope, condition)).size > 1;
}

/** Each term of a WHERE clause is a filter of its own, or a join in the old style. */
export function filterBy(scope: Scope, where: { this: Node } | null | undefined): void {
  for (const term of where ? conjuncts(where.this) : []) {
    influence(scope, isJoin(scope, term) ? "join" : "filter", term);
  }
}
