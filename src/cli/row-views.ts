import type { Json } from "../model/json.ts";
import { type Column, isNumeric } from "../model/types.ts";
import type { Cell, Heading } from "./terminal/table.ts";

export function headingsOf(columns: Column[]): Heading[] {
  return columns.map(({ name, type }) => ({ title: name, numeric: isNumeric(type) }));
}

/** Text is quoted only where it could be misread: as NULL, or by the spaces around it. */
export function cellOf(value: Json): Cell {
  if (value === null) return null;
  return typeof value === "string" && !/^NULL$|^\s|\s$/.test(value) ? value : JSON.stringify(value);
}

/**
 * Writes rows as JSON objects. It builds the text itself, since an object would lose `__proto__`
 * and move names such as `2030` to the front.
 */
export function rowEncoder(columns: Column[]): (row: Json[]) => string {
  const keys = distinctNames(columns.map(({ name }) => name)).map((name) => JSON.stringify(name));
  return (row) => `{${keys.map((key, at) => `${key}:${JSON.stringify(row[at])}`).join(",")}}`;
}

/** A repeat of `id` becomes `id_2`, or the next such name that no column has. */
function distinctNames(names: string[]): string[] {
  const taken = new Set(names);
  return names.map((name, at) => {
    if (names.indexOf(name) === at) return name;
    let suffix = 2;
    while (taken.has(`${name}_${suffix}`)) suffix++;
    taken.add(`${name}_${suffix}`);
    return `${name}_${suffix}`;
  });
}
