import type { Dataset } from "../../model/dataset.ts";
import { ANY_COLUMN } from "../../model/transformation.ts";
import type { Influence } from "../derivation.ts";
import type { Name } from "./names.ts";
import { asLookup, distinctValues, unknown, type Value } from "./value.ts";

export interface Column {
  name: Name;
  values: Value[];
}

/** Any number of columns whose names are not known, as in a table with no schema. */
export interface Rest {
  /** Tables that give each of these columns from their own column of that name. */
  tables: { dataset: Dataset; transformation: "direct_copy" | "lookup" }[];
  /** What else each of these columns comes from, such as a table function's arguments. */
  shared: Value[];
  /** Keys of the names that are known not to be among them. */
  except: string[];
  /** Keys of the names that are known to be among them, since the script wrote them. */
  holds?: Set<string>;
}

export type Item = Column | Rest;

/** What decides a query's rows. It links to earlier trails, so that a CTE's is never copied. */
export interface Trail {
  tables: Dataset[];
  influences: Influence[];
  gaps: string[];
  earlier: Trail[];
  /** The statement of a script that wrote these rows. */
  statement?: { line: number; sql: string };
}

/** A table, a CTE or the result of a query. */
export interface Relation {
  items: Item[];
  /** Columns that may be named, but that a star leaves out. */
  hidden?: Column[];
  trail: Trail;
}

export function newTrail(...earlier: Trail[]): Trail {
  return { tables: [], influences: [], gaps: [], earlier };
}

export function isColumn(item: Item): item is Column {
  return "name" in item;
}

export function isRest(item: Item): item is Rest {
  return !isColumn(item);
}

export function copyOf(dataset: Dataset, column: string): Value {
  return {
    inputs: [{ ...dataset, column }],
    transformation: "direct_copy",
    text: column,
    gaps: [],
  };
}

export function restOf(...shared: Value[]): Rest {
  return { tables: [], shared, except: [] };
}

export function columnOfRest({ tables, shared }: Rest, name: Name): Column {
  const copies = tables.map(({ dataset, transformation }) => ({
    ...copyOf(dataset, name.spelling),
    transformation,
  }));
  return { name, values: [...copies, ...shared] };
}

/** An item's values, where its place counts and no name is given. */
export function valuesOf(item: Item): Value[] {
  if (isColumn(item)) return item.values;
  const stars = item.tables.map(({ dataset }) =>
    unknown(`The columns of ${dataset.name} are not known`, [{ ...dataset, column: ANY_COLUMN }]),
  );
  return [...stars, ...item.shared];
}

export function lookedUp<Kind extends Item>(item: Kind): Kind {
  if (isColumn(item)) return { ...item, values: item.values.map(asLookup) };
  return { ...item, tables: item.tables.map((table) => ({ ...table, transformation: "lookup" })) };
}

export function without(items: Item[], keys: string[]): Item[] {
  const unwanted = new Set(keys);
  return items.flatMap((item): Item[] => {
    if (isColumn(item)) return unwanted.has(item.name.key) ? [] : [item];
    return [{ ...item, except: [...new Set([...item.except, ...keys])] }];
  });
}

const indexes = new WeakMap<Item[], { columns: Map<string, Column[]>; rests: Rest[] }>();

/** The columns that have this name, and the rests that may hold it. `items` must not change. */
export function candidates(items: Item[], name: Name): { columns: Column[]; rests: Rest[] } {
  let index = indexes.get(items);
  if (!index) {
    index = { columns: new Map(), rests: items.filter(isRest) };
    for (const column of items.filter(isColumn)) {
      const same = index.columns.get(column.name.key);
      if (same) same.push(column);
      else index.columns.set(column.name.key, [column]);
    }
    indexes.set(items, index);
  }
  return {
    columns: index.columns.get(name.key) ?? [],
    rests: index.rests.filter((rest) => !rest.except.includes(name.key)),
  };
}

/** What is known of a column that is one of these items, but not which: only the tables. */
export function unplaced(items: Item[]): Value[] {
  const reason = "It cannot be matched by place, because of a star whose columns are not known";
  const values = items.flatMap(valuesOf).map(({ inputs, gaps }) => {
    const stars = inputs.map(({ namespace, name }) => ({ namespace, name, column: ANY_COLUMN }));
    return unknown(gaps[0] ?? reason, stars);
  });
  return distinctValues(values);
}

/** Names the first items. From a rest on, places are not known, so names cannot be matched. */
export function renamed(items: Item[], names: Name[]): Item[] {
  const firstRest = items.findIndex(isRest);
  if (firstRest === -1 || firstRest >= names.length) {
    return items.map((item, at) => ({ ...item, ...(names[at] && { name: names[at] }) }));
  }
  const lastRest = items.findLastIndex(isRest);
  const middle = unplaced(items.slice(firstRest, lastRest + 1));
  return names.map((name, at) => {
    // Columns after the last star are counted from the end.
    const fromEnd = items.length - (names.length - at);
    const item = at < firstRest ? items[at] : fromEnd > lastRest ? items[fromEnd] : undefined;
    return { name, values: item ? valuesOf(item) : middle };
  });
}
