import { childrenOf, isQuery, operationOf, stringOf, unwrap, walk } from "./ast.ts";
import { type Scope, spend } from "./context.ts";
import { hasTrait } from "./dialects.ts";
import { asWritten, describe } from "./expression-text.ts";
import type { Meanings } from "./expression.ts";
import { MAX_COLUMNS, tooWide } from "./limits.ts";
import { aliasFrom, exactName, type Name, nameFrom } from "./names.ts";
import type { Body, Node } from "./parser.ts";
import { columnIn, missing, referenceOf } from "./references.ts";
import { type Column, isColumn, isRest, type Item, restOf, unplaced } from "./relation.ts";
import { expandStar, replaced } from "./star.ts";

function starItems(scope: Scope, star: Body<"star">): Item[] {
  let items = expandStar(scope, star);
  for (const { alias, this: expression } of star.replace ?? []) {
    const name = aliasFrom(alias, scope.context.dialect);
    items = replaced(items, name.key, { name, values: describe(scope, expression) });
  }
  return items;
}

/** The name that an output gets when the query gives it none. */
function impliedName(scope: Scope, wrapped: Node, meanings: Meanings): Name {
  const { dialect } = scope.context;
  const node = unwrap(wrapped);
  const meaning = meanings.get(node);
  if (meaning) return meaning.name;
  if ("dot" in node) return aliasFrom(node.dot.field, dialect);
  if ("cast" in node && dialect !== "duckdb" && referenceOf(unwrap(node.cast.this))) {
    return impliedName(scope, node.cast.this, meanings);
  }
  const text = asWritten(scope.context, node);
  const call = dialect === "postgres" ? /^(\w+)\(/u.exec(text)?.[1] : undefined;
  return exactName(call?.toLowerCase() ?? text, dialect);
}

/** The expression and the names that an output is given. */
function splitAlias({ context: { dialect } }: Scope, node: Node): [Node, Name[]] {
  if ("alias" in node) {
    const { this: expression, alias, column_aliases } = node.alias;
    const aliases = column_aliases.length > 0 ? column_aliases : [alias];
    return [expression, aliases.map((each) => aliasFrom(each, dialect))];
  }
  if ("subquery" in node && node.subquery.alias) {
    const { alias } = node.subquery;
    return [{ subquery: { ...node.subquery, alias: null } }, [aliasFrom(alias, dialect)]];
  }
  if ("eq" in node && hasTrait(dialect, "transact")) {
    const { left, right } = node.eq;
    const text = stringOf(left);
    if (text !== undefined) return [right, [exactName(text, dialect)]];
    if ("column" in left && !left.column.table)
      return [right, [aliasFrom(left.column.name, dialect)]];
  }
  return [node, []];
}

/** The columns that DuckDB's COLUMNS(…) picks; nothing if they cannot be told. */
function pickedBy(scope: Scope, [picker]: Node[]): Item[] | undefined {
  if (!picker) return undefined;
  if ("star" in picker) return starItems(scope, picker.star);
  const pattern = stringOf(picker);
  if (pattern !== undefined) {
    if (scope.items.some(isRest)) return undefined;
    try {
      const matcher = new RegExp(pattern, "u");
      return scope.items.filter(isColumn).filter(({ name }) => matcher.test(name.spelling));
    } catch {
      // RE2 has syntax that JavaScript lacks.
      return undefined;
    }
  }
  const listed = "array_func" in picker ? picker.array_func.expressions.map(stringOf) : [undefined];
  if (!listed.every((name) => name !== undefined)) return undefined;
  return listed.map((each) => {
    const name = exactName(each, scope.context.dialect);
    return columnIn(scope.items, name) ?? missing(name, "the query's tables");
  });
}

/** An expression that holds COLUMNS(…) is repeated for each column that it picks. */
function repeated(scope: Scope, expression: Node, call: Node, alias: Name | undefined): Item[] {
  const picked = pickedBy(scope, childrenOf(call));
  const valuesFor = (column: Column) => describe(scope, expression, new Map([[call, column]]));
  if (picked && expression === call && !alias) return picked;
  if (!picked?.every(isColumn) || alias) {
    const name = exactName("COLUMNS", scope.context.dialect);
    return [restOf(...valuesFor({ name, values: unplaced(picked ?? scope.items) }))];
  }
  return picked.map((column) => ({ name: column.name, values: valuesFor(column) }));
}

function outputItems(scope: Scope, wrapped: Node): Item[] {
  const node = "annotated" in wrapped ? wrapped.annotated.this : wrapped;
  if ("star" in node) return starItems(scope, node.star);
  const [expression, names] = splitAlias(scope, node);
  if (scope.context.dialect === "duckdb") {
    const parts = [...walk(expression, (each) => !isQuery(each))];
    const call = parts.find((each) => operationOf(each) === "columns");
    if (call) return repeated(scope, expression, call, names[0]);
  }
  const meanings: Meanings = new Map();
  const values = describe(scope, expression, meanings);
  if (names.length === 0) return [{ name: impliedName(scope, expression, meanings), values }];

  const columns = names.map((name) => ({ name, values }));
  const read = new Set([...meanings.values()].map(({ name }) => name.key));
  // `a + 1 AS a` shows that a source has the column `a`, which then wins over the alias.
  for (const column of columns)
    if (!read.has(column.name.key)) scope.aliases?.set(column.name.key, column);
  return columns;
}

/** The outputs of each entry of a SELECT list. Their aliases are added to those of `scope`. */
export function selectLists(scope: Scope, expressions: Node[]): Item[][] {
  let width = 0;
  return expressions.map((expression) => {
    const outputs = outputItems(scope, expression);
    width += outputs.length;
    if (width > MAX_COLUMNS) throw tooWide();
    spend(scope.context, outputs.length);
    return outputs;
  });
}

export function selectItems(scope: Scope, expressions: Node[]): Item[] {
  return selectLists(scope, expressions).flat();
}

/** DuckDB tells columns of the same name apart by a number, as in `id` and `id_1`. */
export function numberRepeats({ context: { dialect } }: Scope, items: Item[]): Item[] {
  if (dialect !== "duckdb") return items;
  const repeats = new Map<string, number>();
  return items.map((item) => {
    if (!isColumn(item)) return item;
    let { name } = item;
    while (repeats.has(name.key)) {
      const count = (repeats.get(item.name.key) ?? 0) + 1;
      repeats.set(item.name.key, count);
      name = nameFrom({ name: `${item.name.spelling}_${count}`, quoted: true }, dialect);
    }
    repeats.set(name.key, 0);
    return name === item.name ? item : { ...item, name };
  });
}
