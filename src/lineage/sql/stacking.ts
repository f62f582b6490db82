import {
  candidates,
  type Column,
  isColumn,
  isRest,
  type Item,
  renamed,
  type Rest,
  unplaced,
  valuesOf,
} from "./relation.ts";
import { distinctValues, unknown } from "./value.ts";

export function mergeRests(rests: Rest[]): Rest {
  const tables = rests.flatMap((rest) => rest.tables);
  return {
    tables: [...new Map(tables.map((table) => [JSON.stringify(table), table])).values()],
    shared: distinctValues(rests.flatMap((rest) => rest.shared)),
    except:
      rests[0]?.except.filter((key) => rests.every(({ except }) => except.includes(key))) ?? [],
  };
}

/** Puts the rows of several queries under each other, matching columns by name. */
export function stackByName(branches: Item[][]): Item[] {
  const names = new Map<string, Column["name"]>();
  for (const { name } of branches.flat().filter(isColumn)) {
    if (!names.has(name.key)) names.set(name.key, name);
  }
  const columns = [...names.values()].map((name) => {
    const values = branches.flatMap((items) => {
      const found = candidates(items, name);
      if (found.columns.length > 0) return found.columns.flatMap(valuesOf);
      // Whether a table with no schema has this column is not known.
      return found.rests.flatMap(valuesOf);
    });
    return { name, values: distinctValues(values) };
  });
  const rests = branches.flat().filter(isRest);
  return rests.length > 0 ? [...columns, mergeRests(rests)] : columns;
}

/** The same, matching columns by place. The first query names them. */
export function stackByPlace([first = [], ...others]: Item[][]): Item[] {
  const firstRest = first.findIndex(isRest);
  const placed = (firstRest === -1 ? first : first.slice(0, firstRest)).filter(isColumn);
  const names = placed.map(({ name }) => name);
  const aligned = others.map((items) => renamed(items, names));
  const columns = placed.map(({ name, values }, at) => {
    const more = aligned.flatMap((items) => {
      const item = items[at];
      return item ? valuesOf(item) : [unknown("A branch of the union has too few columns")];
    });
    return { name, values: distinctValues([...values, ...more]) };
  });
  if (firstRest === -1) return columns;

  // After a star with no schema, no column of another branch can be matched to one of the first.
  const unmatched = distinctValues(
    others.flatMap((items) => unplaced(items.some(isRest) ? items : items.slice(firstRest))),
  );
  const tail = first.slice(firstRest).map((item): Item => {
    if (isColumn(item)) return { ...item, values: distinctValues([...item.values, ...unmatched]) };
    return { ...item, shared: distinctValues([...item.shared, ...unmatched]) };
  });
  return [...columns, ...tail];
}
