import { stringOf, unwrap } from "./ast.ts";
import { type Scope, spend } from "./context.ts";
import { hasTrait } from "./dialects.ts";
import { asWritten, describe } from "./expression-text.ts";
import type { Meanings } from "./expression.ts";
import { MAX_COLUMNS, tooWide } from "./limits.ts";
import { aliasFrom, exactName, type Name, nameFrom } from "./names.ts";
import type { Identifier, Node } from "./parser.ts";
import { referenceOf } from "./references.ts";
import { isColumn, type Item } from "./relation.ts";
import { repeatedForColumns, starItems } from "./star-outputs.ts";

/** The column that gives its name to a cast of it, or to a subquery of it. */
function namesake(wrapped: Node): Identifier | undefined {
  const node = unwrap(wrapped);
  if ("cast" in node) return namesake(node.cast.this);
  if ("subquery" in node) return namesake(node.subquery.this);
  if ("alias" in node) return node.alias.alias;
  const [only, another] = "select" in node ? node.select.expressions : [];
  return only && !another ? namesake(only) : referenceOf(node)?.at(-1);
}

/** The name that an output gets when the query gives it none. */
function impliedName(scope: Scope, wrapped: Node, meanings: Meanings): Name {
  const { dialect } = scope.context;
  const node = unwrap(wrapped);
  const meaning = meanings.get(node);
  if (meaning) return meaning.name;
  if ("dot" in node) return aliasFrom(node.dot.field, dialect);
  const inner = dialect === "duckdb" ? undefined : namesake(node);
  if (inner) return nameFrom(inner, dialect);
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

function outputItems(scope: Scope, wrapped: Node): Item[] {
  const node = "annotated" in wrapped ? wrapped.annotated.this : wrapped;
  if ("star" in node) return starItems(scope, node.star);
  const [expression, names] = splitAlias(scope, node);
  const picked = repeatedForColumns(scope, expression, names[0]);
  if (picked) return picked;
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
