import { isQuery, unwrap } from "./ast.ts";
import { innerScope, type Scope, type Source, spend } from "./context.ts";
import { aliased, sourceOf, tableSource } from "./from.ts";
import { addInfluence, influence } from "./influences.ts";
import { MAX_COLUMNS, tooWide } from "./limits.ts";
import { type Name, nameFrom } from "./names.ts";
import type { Body, Identifier, Join, Node } from "./parser.ts";
import { pivoted, unpivoted } from "./pivot.ts";
import { columnIn, missing } from "./references.ts";
import {
  candidates,
  isColumn,
  isRest,
  type Item,
  lookedUp,
  newTrail,
  without,
} from "./relation.ts";
import { distinctValues } from "./value.ts";

/** Sources, with their columns as a star gives them. */
type Joined = Pick<Scope, "sources" | "items">;

export function alone(scope: Scope, source: Source): Joined {
  scope.trail.earlier.push(source.relation.trail);
  return { sources: [source], items: source.relation.items };
}

/** The same sources, where a plain copy of a column is a lookup. */
function asLookups({ sources, items }: Joined): Joined {
  const marked = new Map<Item, Item>();
  const mark = (item: Item) =>
    marked.get(item) ?? marked.set(item, lookedUp(item)).get(item) ?? item;
  return {
    items: items.map(mark),
    sources: sources.map(({ relation, ...source }) => ({
      ...source,
      relation: {
        ...relation,
        items: relation.items.map(mark),
        hidden: relation.hidden?.map(lookedUp),
      },
    })),
  };
}

function commonNames(scope: Scope, left: Item[], right: Item[]): Name[] {
  if (left.some(isRest) || right.some(isRest)) {
    scope.trail.gaps.push("The columns of a NATURAL JOIN are not known without both schemas");
  }
  const names = left.filter(isColumn).map(({ name }) => name);
  return names.filter((name) => candidates(right, name).columns.length > 0);
}

/** USING and NATURAL give each shared column once, from both sides. */
function mergeShared(scope: Scope, left: Joined, right: Joined, names: Name[]): Item[] {
  if (names.length === 0) return [...left.items, ...right.items];
  const condition = `USING (${names.map(({ spelling }) => spelling).join(", ")})`;
  const shared = names.map((name) => {
    const sides = [left, right].map(({ items, sources }) => {
      const hidden = sources.flatMap(({ relation }) => relation.hidden ?? []);
      return columnIn(items, name, hidden) ?? missing(name, "one side of the join");
    });
    const values = distinctValues(sides.flatMap((side) => side.values));
    addInfluence(scope.trail, "join", values, condition);
    return { name: sides[0]?.name ?? name, values };
  });
  const keys = names.map(({ key }) => key);
  // The standard moves the shared columns to the front, and DuckDB leaves them in place.
  if (scope.context.dialect !== "duckdb" || left.items.some(isRest)) {
    return [...shared, ...without([...left.items, ...right.items], keys)];
  }
  const inPlace = left.items.map(
    (item) => shared.find(({ name }) => isColumn(item) && name.key === item.name.key) ?? item,
  );
  return [...inPlace, ...without(right.items, keys)];
}

type Link = Partial<Pick<Join, "kind" | "on" | "using" | "match_condition">>;

/** Adds sources to the right of those that `scope` has. */
export function attach(scope: Scope, added: Joined, link: Link = {}): void {
  const { kind = "Cross", on, using = [], match_condition } = link;
  const isFirst = scope.sources.length === 0;
  const left = kind.endsWith("Right")
    ? asLookups(scope)
    : { sources: scope.sources, items: scope.items };
  const right = isFirst || /(Right|Full)$/u.test(kind) ? added : asLookups(added);
  const names = kind.startsWith("Natural")
    ? commonNames(scope, left.items, right.items)
    : using.map((each) => nameFrom(each, scope.context.dialect));
  scope.sources = [...left.sources, ...right.sources];
  scope.items = mergeShared(scope, left, right, names);
  if (scope.items.length > MAX_COLUMNS * 10) throw tooWide();
  spend(scope.context, scope.items.length);
  influence(scope, "join", on);
  influence(scope, "join", match_condition);
  if (/Semi|Anti/u.test(kind)) scope.items = kind.startsWith("Right") ? added.items : left.items;
}

function reshaped(
  scope: Scope,
  body: Body<"pivot" | "unpivot">,
  itemsOf: (inner: Scope) => Item[],
): Joined {
  const inner = innerScope(scope, newTrail());
  const table = unwrap(body.this);
  // In DuckDB's own form, the parser takes the table for a column.
  const entry =
    "column" in table
      ? alone(inner, tableSource(inner, tableRef(table.column)))
      : entryOf(inner, table);
  attach(inner, entry);
  const source = { path: [], relation: { items: itemsOf(inner), trail: inner.trail } };
  return alone(scope, aliased(scope, source, body.alias, body.alias_columns));
}

function tableRef({ name, table }: { name: Identifier; table: Identifier | null }) {
  return { name, schema: table, catalog: null, alias: null, column_aliases: [] };
}

/** One entry of a FROM clause, which may itself be a join in parentheses. */
export function entryOf(scope: Scope, wrapped: Node): Joined {
  const node = unwrap(wrapped);
  if ("pivot" in node) return reshaped(scope, node.pivot, (inner) => pivoted(inner, node.pivot));
  if ("unpivot" in node) {
    return reshaped(scope, node.unpivot, (inner) => unpivoted(inner, node.unpivot));
  }
  if ("subquery" in node && !node.subquery.alias) {
    const inner = unwrap(node.subquery.this);
    if (!isQuery(inner) || "subquery" in inner) return entryOf(scope, inner);
  }
  if (!("joined_table" in node)) return alone(scope, sourceOf(scope, node));
  const { left, joins, lateral_views, alias } = node.joined_table;
  const inner = innerScope(scope);
  addFrom(inner, [left], joins, lateral_views);
  if (!alias) return inner;
  const relation = { items: inner.items, trail: newTrail() };
  return alone(scope, aliased(scope, { path: [], relation }, alias));
}

/** Fills a scope from a FROM clause. Each entry sees those before it, as LATERAL lets it. */
export function addFrom(
  scope: Scope,
  entries: Node[],
  joins: Join[] = [],
  views: Body<"lateral_view">[] = [],
): void {
  for (const entry of entries) attach(scope, entryOf(scope, entry));
  for (const join of joins) {
    attach(scope, entryOf(scope, join.this), join);
    for (const node of join.pivots ?? []) {
      if ("pivot" in node) scope.items = pivoted(scope, node.pivot);
      if ("unpivot" in node) scope.items = unpivoted(scope, node.unpivot);
      const alias =
        "pivot" in node ? node.pivot.alias : "unpivot" in node ? node.unpivot.alias : null;
      const relation = { items: scope.items, trail: newTrail() };
      scope.sources = [aliased(scope, { path: [], relation }, alias)];
    }
  }
  for (const view of views) attach(scope, entryOf(scope, { lateral_view: view }));
}
