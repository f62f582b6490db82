import { innerScope, type Scope, type Source } from "./context.ts";
import { describe } from "./expression-text.ts";
import type { Meanings } from "./expression.ts";
import { findCte, tableSource } from "./from.ts";
import { Unanalysable } from "./limits.ts";
import { type Name, nameFrom, tablePath } from "./names.ts";
import type { Identifier, Node, TableRef } from "./parser.ts";
import { referenceOf } from "./references.ts";
import {
  candidates,
  type Column,
  isColumn,
  isRest,
  type Item,
  newTrail,
  type Relation,
  renamed,
  restOf,
  unplaced,
} from "./relation.ts";
import type { Path } from "./steps.ts";

/** Columns that one statement, or one clause of it, puts into a table. */
export interface Write {
  table: Path;
  relation: Relation;
  /** Whether it only adds rows, and so does not depend on what the table holds. */
  isAppend: boolean;
}

export interface Target {
  table: Path;
  /** Has no trail: a target is an input only if one of its columns is read. */
  source: Source;
}

export function targetOf(scope: Scope, table: TableRef, alias?: Identifier | null): Target {
  const { dialect } = scope.context;
  if (table.identifier_func)
    throw new Unanalysable("The name of the target is worked out at run time");
  // The target of an INSERT is never a CTE, even one of the same name.
  const bare = innerScope({ ...scope, outer: undefined, ctes: undefined });
  const { relation, ...source } = tableSource(bare, { ...table, alias: alias ?? table.alias });
  return {
    table: tablePath(table, dialect),
    source: { ...source, relation: { ...relation, trail: newTrail() } },
  };
}

export function isCte(scope: Scope, table: TableRef): boolean {
  return (
    !table.schema && findCte(scope, nameFrom(table.name, scope.context.dialect).key) !== undefined
  );
}

/** The target's columns in order, if they are all known. */
export function knownNames({ source: { relation } }: Target): Name[] | undefined {
  return relation.items.every(isColumn) ? relation.items.map(({ name }) => name) : undefined;
}

/** Items under the target's own spelling of their names. */
export function spelledAs({ source }: Target, items: Item[]): Item[] {
  return items.map((item) => {
    const own = isColumn(item)
      ? candidates(source.relation.items, item.name).columns[0]
      : undefined;
    return own ? { ...item, name: own.name } : item;
  });
}

/** Gives a query's outputs the target's names, by place. With no names, they keep their own. */
export function placed(items: Item[], names: Name[] | undefined): Item[] {
  if (!names || names.length === 0) return items;
  const [first, last] = [items.findIndex(isRest), items.findLastIndex(isRest)];
  if (items.filter(isColumn).length > names.length) {
    throw new Unanalysable(
      `The query gives ${items.length} columns, and the target takes ${names.length}`,
    );
  }
  const columns = renamed(items, names);
  if (first === -1) return columns;
  const after = names.length - (items.length - last - 1);
  return [
    ...columns.slice(0, first),
    restOf(...unplaced(items.slice(first, last + 1))),
    ...columns.slice(after),
  ];
}

/** The columns that `a = …, t.b = …` sets. */
export function assigned(scope: Scope, assignments: Node[], meanings?: Meanings): Column[] {
  return assignments.flatMap((node) => {
    if (!("eq" in node)) return [];
    const { left, right } = node.eq;
    const column = "identifier" in left ? left.identifier : referenceOf(left)?.at(-1);
    if (!column) throw new Unanalysable("An assignment does not name a column");
    return [
      {
        name: nameFrom(column, scope.context.dialect),
        values: describe(scope, right, new Map(meanings)),
      },
    ];
  });
}
