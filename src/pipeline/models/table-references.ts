import { tokenize } from "../../engine/sql-tokens.ts";
import type { NamePart } from "../../lineage/sql/analysis.ts";
import { nodesIn, walk } from "../../lineage/sql/ast.ts";
import type { Body, Identifier, Node, TableRef } from "../../lineage/sql/parser.ts";
import type { TableName } from "../../model/dataset.ts";
import type { Sink } from "../../sinks/sink.ts";

/** Where a query names a table of its sink. Places count code points. */
export interface TableReference {
  table: TableName;
  start: number;
  end: number;
  /** Its last part as written, if the query gives it no alias. */
  implicitAlias: string | undefined;
  /** No query can stand in for it, as under TABLESAMPLE or ONLY. */
  needsTable: boolean;
}

/** PostgreSQL folds a name that is not quoted. DuckDB keeps it, and compares without case. */
function spelt({ name, isQuoted }: NamePart, { dialect }: Sink): string {
  return dialect === "postgres" && !isQuoted ? name.toLowerCase() : name;
}

export function nameKey(name: string, { dialect }: Sink): string {
  return dialect === "postgres" ? name : name.toLowerCase();
}

const partOf = ({ name, quoted }: Identifier): NamePart => ({ name, isQuoted: quoted });

export const namePart = ({ text }: { text: string }): NamePart =>
  text.startsWith('"')
    ? { name: text.slice(1, -1).replaceAll('""', '"'), isQuoted: true }
    : { name: text, isQuoted: false };

export const partKey = (part: NamePart, sink: Sink) => nameKey(spelt(part, sink), sink);

const identifierKey = (identifier: Identifier, sink: Sink) => partKey(partOf(identifier), sink);

export function tableKey({ schema, name }: TableName, sink: Sink): string {
  return JSON.stringify([nameKey(schema, sink), nameKey(name, sink)]);
}

export function tableNamed(parts: NamePart[], sink: Sink): TableName {
  const [name = "", schema = sink.defaultSchema] = parts
    .map((part) => spelt(part, sink))
    .toReversed();
  // A folder's tables that have no schema are shown in `main`.
  return {
    schema: sink.defaultSchema === "" && schema.toLowerCase() === "main" ? "" : schema,
    name,
  };
}

function tableOfNode({ schema, name }: Named, sink: Sink): TableName {
  return tableNamed([...(schema ? [schema] : []), name].map(partOf), sink);
}

function withClauseOf(node: Node): Body<"with"> | undefined {
  const [body] = Object.values<unknown>(node);
  return (body as { with?: Body<"with"> | null } | null)?.with ?? undefined;
}

type Named = Pick<TableRef, "name"> & Partial<TableRef>;

/** The parser takes the table after PIVOT for a column. */
function namedBy(node: Node): Named | undefined {
  if ("table" in node) return node.table;
  const source = "pivot" in node ? node.pivot.this : undefined;
  return source && "column" in source
    ? { name: source.column.name, schema: source.column.table }
    : undefined;
}

function physicalTables(node: Node, outer: ReadonlySet<string>, sink: Sink): Named[] {
  const named = namedBy(node);
  if (named) return named.schema || !outer.has(identifierKey(named.name, sink)) ? [named] : [];
  const clause = withClauseOf(node);
  const ctes = new Set(outer);
  const inCtes = (clause?.ctes ?? []).flatMap((cte) => {
    if (clause?.recursive) ctes.add(identifierKey(cte.alias, sink));
    const found = physicalTables(cte.this, ctes, sink);
    ctes.add(identifierKey(cte.alias, sink));
    return found;
  });
  const rest = Object.values(node).map((body: unknown) =>
    clause ? { ...(body as object), with: null } : body,
  );
  return [...inCtes, ...nodesIn(rest).flatMap((child) => physicalTables(child, ctes, sink))];
}

export function tableReferences(sql: string, query: Node, sink: Sink): TableReference[] {
  const characters = Array.from(sql);
  const references = physicalTables(query, new Set(), sink).flatMap((node) => {
    const [first, last] = [(node.catalog ?? node.schema ?? node.name).span, node.name.span];
    // DuckDB reads a file where a string stands for a table.
    if (!first || !last || characters[last.start] === "'") return [];
    const implicitAlias = node.alias ? undefined : characters.slice(last.start, last.end).join("");
    const needsTable = sink.dialect === "postgres" && Boolean(node.only || node.table_sample);
    return {
      table: tableOfNode(node, sink),
      start: first.start,
      end: last.end,
      implicitAlias,
      needsTable,
    };
  });
  return references.toSorted((a, b) => a.start - b.start);
}

/** The SQL as written, but for the tables that `replace` gives something else for. */
export function withTables(
  sql: string,
  references: TableReference[],
  replace: (reference: TableReference) => string | undefined,
): string {
  const characters = Array.from(sql);
  let [text, at] = ["", 0];
  for (const reference of references) {
    const replacement = replace(reference);
    if (replacement === undefined) continue;
    text += characters.slice(at, reference.start).join("") + replacement;
    at = reference.end;
  }
  return text + characters.slice(at).join("");
}

/** Turns `raw.orders.id` into `orders.id`, which still holds once a query stands in for the table. */
export function withoutSchemasOnColumns(sql: string, tables: TableName[], sink: Sink): string {
  const keys = new Set(tables.map((table) => tableKey(table, sink)));
  const tokens = tokenize(sql);
  let [text, at] = ["", 0];
  for (const [index, schema] of tokens.entries()) {
    const [dot, table, nextDot] = tokens.slice(index + 1, index + 4);
    if (dot?.text !== "." || nextDot?.text !== "." || !table) continue;
    if (!keys.has(tableKey(tableNamed([schema, table].map(namePart), sink), sink))) continue;
    text += sql.slice(at, schema.end - schema.text.length);
    at = dot.end;
  }
  return text + sql.slice(at);
}

export function inPlaceOf({ implicitAlias }: TableReference, query: string): string {
  return `(${query})${implicitAlias ? ` as ${implicitAlias}` : ""}`;
}

/** Whether it takes columns that it does not name. */
export function takesAllColumns(query: Node): boolean {
  const isStar = (node: Node) => "star" in node || "columns" in node;
  return [...walk(query)].some(
    (node) =>
      "pivot" in node ||
      ("select" in node &&
        (node.select.joins.some(({ kind }) => kind.startsWith("Natural")) ||
          [...walk(node.select.expressions, (inner) => !("count" in inner))].some(isStar))),
  );
}
