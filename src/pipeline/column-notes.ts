import type { ColumnNote } from "../lineage/graph/facts.ts";
import { type ColumnState, checkpointOf, type TableState } from "../model/table-state.ts";
import { keysOf, snakeCase } from "../shape/names.ts";
import { meansPath } from "../shape/paths.ts";
import type { Task } from "./task.ts";

/** What the manifest says of columns. It goes by the name map, which a load of no rows has too. */
export function notesOn({ spec, identity }: Task, state: TableState) {
  const key = checkpointOf(state, identity)?.settings.key ?? [];

  function columnsOf(route: string[], { names }: ColumnState) {
    return names.map(([source, name]) => {
      const path = [...route, source].flatMap(keysOf);
      const own = spec.columns.find(
        (column) => meansPath(column.name, path) || (route.length === 0 && column.name === name),
      );
      // A sensitive object makes all within it sensitive.
      const around = spec.columns.filter((column) =>
        path.some((_, depth) => meansPath(column.name, path.slice(0, depth + 1))),
      );
      const all = own ? [own, ...around] : around;
      return {
        source,
        name,
        path,
        own,
        isKey: route.length === 0 && key.includes(snakeCase(source) || source),
        isSensitive: all.some(({ sensitive }) => sensitive),
        isMasked: all.some(({ mask }) => mask),
      };
    });
  }

  return {
    ofSource: (): ColumnNote[] =>
      columnsOf([], state)
        .filter(({ path }) => path.length === 1)
        .map(({ source, isKey, isSensitive }) => ({
          name: source,
          key: isKey,
          sensitive: isSensitive,
        })),
    ofTarget: (route: string[], saved: ColumnState) =>
      columnsOf(route, saved).map(({ name, own, isKey, isSensitive, isMasked }) => ({
        name,
        description: own?.description,
        key: isKey,
        sensitive: isSensitive && !isMasked,
        terms: own?.term ? [own.term] : [],
        rules: own?.rules,
      })),
  };
}
