import { isQuery, nodesIn, unwrap } from "./ast.ts";
import type { Scope, Source } from "./context.ts";
import {
  aliasFrom,
  exactName,
  type Name,
  nameFrom,
  pathKeys,
  tablePath,
  type Written,
} from "./names.ts";
import type { Node, TableRef } from "./parser.ts";
import { referenceOf, resolve } from "./references.ts";
import { newTrail, type Relation, renamed, restOf } from "./relation.ts";
import { tableFunction } from "./table-functions.ts";
import { combine, unknown } from "./value.ts";

type TableName = Pick<TableRef, "catalog" | "schema" | "name" | "alias" | "column_aliases">;

export function findCte(scope: Scope, key: string): Relation | undefined {
  for (let each: Scope | undefined = scope; each; each = each.outer) {
    const relation = each.ctes?.get(key);
    if (relation) return relation;
  }
  return undefined;
}

/** In BigQuery and Redshift, `FROM orders o, o.items` unnests a column of an earlier source. */
function nestedList(scope: Scope, table: TableName): Relation | undefined {
  const { dialect } = scope.context;
  const reference = [table.catalog, table.schema, table.name].flatMap((part) => part ?? []);
  if (!/^(bigquery|redshift)$/u.test(dialect) || !reference[0] || !table.schema) return undefined;
  const { key } = nameFrom(reference[0], dialect);
  const isEarlier = (each: Scope | undefined): boolean =>
    each !== undefined &&
    (each.sources.some(({ alias }) => alias === key) || isEarlier(each.outer));
  if (!isEarlier(scope)) return undefined;
  const value = combine("calculation", resolve(scope, reference).values);
  const name = nameFrom(table.alias ?? table.name, dialect);
  return { items: [{ name, values: [value] }], trail: newTrail() };
}

export function tableSource(scope: Scope, table: TableName): Source {
  const { context } = scope;
  const name = tablePath(table, context.dialect);
  const path = pathKeys(name, context.dialect);
  const only = path.length === 1 ? path[0] : undefined;
  const isDual = only === "dual" && /^(oracle|mysql|snowflake)$/u.test(context.dialect);
  const relation =
    (only === undefined ? nestedList(scope, table) : findCte(scope, only)) ??
    (isDual ? { items: [], trail: newTrail() } : context.table(name));
  return aliased(scope, { path, relation }, table.alias, table.column_aliases);
}

export function aliased(
  { context: { dialect } }: Scope,
  source: Source,
  alias: Written | null | undefined,
  columns: Written[] = [],
): Source {
  const { relation } = source;
  const names = columns.map((column) => aliasFrom(column, dialect));
  return {
    path: source.path,
    alias: alias ? nameFrom(alias, dialect).key : source.alias,
    relation: names.length > 0 ? { ...relation, items: renamed(relation.items, names) } : relation,
  };
}

function anySource(
  scope: Scope,
  wrapped: Node,
  alias: Written | null | undefined,
  columns: Written[] = [],
): Source {
  const node = unwrap(wrapped);
  const { dialect } = scope.context;
  if ("table" in node || "values" in node || "stage_reference" in node || isQuery(node)) {
    return aliased(scope, sourceOf(scope, node), alias, columns);
  }
  const names = columns.map((column) => aliasFrom(column, dialect));
  const name: Name | undefined = alias ? aliasFrom(alias, dialect) : undefined;
  // ClickHouse's ARRAY JOIN names a column where others call UNNEST.
  const call = referenceOf(node)
    ? { unnest: { this: node, with_ordinality: false, alias: null } }
    : node;
  return { path: [], alias: name?.key, relation: tableFunction(scope, call, name, names) };
}

function declaredColumns(alias: Node): Written[] {
  return nodesIn(Object.values(alias)).flatMap((node) => {
    if ("column_def" in node) return [node.column_def.name];
    return "identifier" in node ? [node.identifier] : (referenceOf(node) ?? []);
  });
}

/** One entry of a FROM clause that holds no join. `scope` has the entries before it. */
export function sourceOf(scope: Scope, node: Node): Source {
  const { context } = scope;
  if ("table" in node) return tableSource(scope, node.table);
  if ("alias" in node) {
    return anySource(scope, node.alias.this, node.alias.alias, node.alias.column_aliases);
  }
  if ("lateral" in node) {
    const { this: call, alias, alias_quoted = false, column_aliases = [] } = node.lateral;
    const columns = column_aliases.map((name) => ({ name, quoted: false }));
    return anySource(scope, call, alias ? { name: alias, quoted: alias_quoted } : null, columns);
  }
  if ("lateral_view" in node) {
    const { this: call, table_alias, column_aliases } = node.lateral_view;
    return anySource(scope, call, table_alias, column_aliases);
  }
  if ("tuple" in node && node.tuple.expressions[0] && node.tuple.expressions[1]) {
    const [alias, ...columns] = declaredColumns(node.tuple.expressions[1]);
    return anySource(scope, node.tuple.expressions[0], alias, columns);
  }
  if ("stage_reference" in node) {
    const { name } = node.stage_reference;
    const relation = context.table([{ name, isQuoted: false }]);
    return { path: [exactName(name.toLowerCase(), context.dialect).key], relation };
  }
  if ("match_recognize" in node) {
    const inner = node.match_recognize.this && sourceOf(scope, node.match_recognize.this);
    const items = [restOf(unknown("MATCH_RECOGNIZE is not analysed"))];
    const trail = inner?.relation.trail ?? newTrail();
    return aliased(scope, { path: [], relation: { items, trail } }, node.match_recognize.alias);
  }
  if (!isQuery(node) && !("values" in node)) {
    return anySource(scope, node, "unnest" in node ? node.unnest.alias : null);
  }
  const body = "subquery" in node ? node.subquery : "values" in node ? node.values : undefined;
  const source = { path: [], relation: context.query(node, scope) };
  return aliased(scope, source, body?.alias, body?.column_aliases);
}
