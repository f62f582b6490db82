import { isQuery, walk } from "./ast.ts";
import type { Scope } from "./context.ts";
import { hasTrait } from "./dialects.ts";
import { describe } from "./expression-text.ts";
import { aliasFrom, exactName, type Name } from "./names.ts";
import type { Body, Node } from "./parser.ts";
import { isColumnsCall, isUnpacked, patternOf, pickedBy } from "./picked-columns.ts";
import { type Column, isColumn, type Item, restOf, unplaced } from "./relation.ts";
import { expandStar, replaced } from "./star.ts";

export function starItems(scope: Scope, star: Body<"star">): Item[] {
  let items = expandStar(scope, star);
  for (const { alias, this: expression } of star.replace ?? []) {
    const name = aliasFrom(alias, scope.context.dialect);
    items = replaced(items, name.key, { name, values: describe(scope, expression) });
  }
  return items;
}

/** In an alias, `\0` is the column's name and `\1` is the first group of the pattern. */
function aliasFor(scope: Scope, call: Node, alias: Name | undefined, { name }: Column): Name {
  if (!alias) return name;
  const groups = patternOf(call)?.exec(name.spelling) ?? [];
  const spelling = alias.spelling.replaceAll(/\\(\d)/gu, (_, digit: string) =>
    digit === "0" ? name.spelling : (groups[Number(digit)] ?? ""),
  );
  return exactName(spelling, scope.context.dialect);
}

/** An expression that holds COLUMNS(…) is repeated for each column that it picks. */
export function repeatedForColumns(
  scope: Scope,
  expression: Node,
  alias: Name | undefined,
): Item[] | undefined {
  const { dialect } = scope.context;
  if (!hasTrait(dialect, "starFilters")) return undefined;
  const parts = [...walk(expression, (each) => !isQuery(each) && !isUnpacked(each))];
  const call = parts.find((each) => isColumnsCall(each) && !isUnpacked(each));
  if (!call) return undefined;
  const picked = pickedBy(scope, call, (star) => starItems(scope, star));
  const valuesFor = (column: Column) => describe(scope, expression, new Map([[call, column]]));
  if (picked && expression === call && !alias) return picked;
  if (!picked?.every(isColumn)) {
    const name = exactName("COLUMNS", dialect);
    return [restOf(...valuesFor({ name, values: unplaced(picked ?? scope.items) }))];
  }
  return picked.map((column) => ({
    name: aliasFor(scope, call, alias, column),
    values: valuesFor(column),
  }));
}
