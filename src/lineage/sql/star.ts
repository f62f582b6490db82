import type { Scope } from "./context.ts";
import { aliasFrom, nameFrom, pathKeys, splitPath } from "./names.ts";
import type { Body, Identifier } from "./parser.ts";
import { columnIn, findSource, missing, resolve } from "./references.ts";
import { type Column, isColumn, type Item, restOf, without } from "./relation.ts";
import { combine, unknown } from "./value.ts";

function qualifiedItems(scope: Scope, qualifier: Identifier): Item[] {
  const { dialect } = scope.context;
  const path = splitPath(qualifier, dialect);
  const source = findSource(scope, pathKeys(path, dialect));
  if (source) return source.relation.items;
  const reference = path.map(({ name, isQuoted }) => ({ ...qualifier, name, quoted: isQuoted }));
  const fields = unknown(`The fields of ${qualifier.name} are not known`);
  return [restOf(combine("calculation", [...resolve(scope, reference).values, fields]))];
}

/** Puts a column in the place of the one with this key, or at the end if that has no known place. */
export function replaced(items: Item[], key: string, column: Column): Item[] {
  const matches = (item: Item) => isColumn(item) && item.name.key === key;
  if (items.some(matches)) return items.map((item) => (matches(item) ? column : item));
  return [...without(items, [key]), column];
}

function excluding(scope: Scope, items: Item[], excluded: Identifier): Item[] {
  const { dialect } = scope.context;
  const keys = pathKeys(splitPath(excluded, dialect), dialect);
  const source = keys.length > 1 ? findSource(scope, keys.slice(0, -1)) : undefined;
  return items.flatMap((item) =>
    !source || source.relation.items.includes(item) ? without([item], keys.slice(-1)) : [item],
  );
}

/** The items of `*` or `t.*`, after EXCLUDE, EXCEPT and RENAME. REPLACE is left to the caller. */
export function expandStar(scope: Scope, star: Body<"star">): Item[] {
  const { dialect } = scope.context;
  let items = star.table ? qualifiedItems(scope, star.table) : scope.items;
  for (const excluded of star.except ?? []) items = excluding(scope, items, excluded);
  for (const [from, to] of star.rename ?? []) {
    const name = nameFrom(from, dialect);
    const { values } = columnIn(items, name) ?? missing(name, "the star");
    items = replaced(items, name.key, { name: aliasFrom(to, dialect), values });
  }
  return items;
}
