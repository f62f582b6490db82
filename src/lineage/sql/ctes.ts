import { isQuery, unwrap, walk } from "./ast.ts";
import { innerScope, type Scope } from "./context.ts";
import { hasTrait } from "./dialects.ts";
import { describe } from "./expression-text.ts";
import { aliasFrom, type Name, nameFrom } from "./names.ts";
import type { Body, Node } from "./parser.ts";
import { isColumn, type Item, newTrail, type Relation, renamed, valuesOf } from "./relation.ts";
import { stackByPlace } from "./stacking.ts";
import { distinctValues, inputsOf } from "./value.ts";

function reads({ context: { dialect } }: Scope, query: Node, key: string): boolean {
  for (const node of walk(query)) {
    if ("table" in node && !node.table.schema && nameFrom(node.table.name, dialect).key === key)
      return true;
  }
  return false;
}

/** The branches of a recursive CTE that come before it first reads itself. */
function anchorOf(scope: Scope, query: Node, key: string): Node | undefined {
  const node = unwrap(query);
  if (!reads(scope, node, key)) return node;
  if ("subquery" in node) return anchorOf(scope, node.subquery.this, key);
  if (!("union" in node)) return undefined;
  const anchor = anchorOf(scope, node.union.left, key);
  if (!anchor || !node.union.with) return anchor;
  return { union: { ...node.union, left: anchor, right: anchor } };
}

function reach(items: Item[]): number {
  return items.reduce((sum, item) => sum + inputsOf(valuesOf(item)).length, 0);
}

/** Without their texts, which would grow with each round. */
function untitled(items: Item[]): Item[] {
  return items.map((item) => {
    if (!isColumn(item)) return item;
    return {
      ...item,
      values: distinctValues(item.values.map((value) => ({ ...value, text: undefined }))),
    };
  });
}

/** Feeds a CTE its own columns until none of them gains an input. */
function recurse(scope: Scope, query: Node, anchor: Node, key: string, names: Name[]): Relation {
  const { context } = scope;
  let known = renamed(context.query(anchor, scope).items, names);
  for (;;) {
    const self = { items: untitled(known), trail: newTrail() };
    const { items, trail } = context.query(query, {
      ...innerScope(scope),
      ctes: new Map([[key, self]]),
    });
    const next = renamed(items, names);
    if (reach(stackByPlace([known, next])) <= reach(known)) return { items: next, trail };
    known = stackByPlace([known, next]);
  }
}

/** A scope in which a WITH clause's names are known. */
export function withCtes(outer: Scope, clause: Body<"with"> | null | undefined): Scope {
  if (!clause) return outer;
  const { context } = outer;
  const ctes = new Map<string, Relation>();
  const scope: Scope = { ...innerScope(outer), ctes, aliases: new Map(), aliasesWin: "always" };
  const mayRecurse = clause.recursive || hasTrait(context.dialect, "implicitRecursion");
  for (const { alias, this: query, columns, alias_first } of clause.ctes) {
    const name = nameFrom(alias, context.dialect);
    if (!alias_first && context.dialect === "clickhouse" && !isQuery(query)) {
      // ClickHouse names plain expressions with WITH too.
      scope.aliases?.set(name.key, { name, values: describe(scope, query) });
      continue;
    }
    const names = columns.map((column) => aliasFrom(column, context.dialect));
    const anchor = mayRecurse ? anchorOf(scope, query, name.key) : undefined;
    if (anchor && anchor !== unwrap(query)) {
      ctes.set(name.key, recurse(scope, query, anchor, name.key, names));
    } else {
      const { items, trail } = context.query(query, scope);
      ctes.set(name.key, { items: renamed(items, names), trail });
    }
  }
  return scope;
}
