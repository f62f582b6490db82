import type { LoadLineage } from "../lineage/events.ts";
import { findColumn } from "../model/target.ts";
import { changesColumns, evolvedColumns, planEvolution } from "../shape/evolution.ts";
import type { Layout, LayoutColumn } from "../shape/layout.ts";
import { naturalType } from "../shape/survey.ts";
import type { LoadPlan, Shape } from "./load-plan.ts";

function mappingOf({
  name,
  source,
  type,
  typed,
  declared,
}: LayoutColumn): LoadLineage["mappings"][number] {
  const isCast = typed ? typed.type !== type : declared;
  return isCast
    ? { to: name, from: [source], kind: "transformation", description: `cast to ${type}` }
    : { to: name, from: [source], kind: "identity" };
}

/** The source's columns that a filter mentions, outside its string literals. */
function mentionedIn(filter: string, { columns, unloaded }: Layout): string[] {
  const tokens = [
    ...filter.matchAll(
      /'(?:[^']|'')*'|"((?:[^"]|"")+)"|([\p{L}_][\p{L}\p{N}_$]*)(?![\p{L}\p{N}_$]|\s*\()/gu,
    ),
  ];
  const words = new Set(
    tokens.map(([, quoted, bare]) => (quoted?.replaceAll('""', '"') ?? bare)?.toLowerCase()),
  );
  return [...columns, ...unloaded]
    .filter(({ source, name }) => words.has(source.toLowerCase()) || words.has(name.toLowerCase()))
    .map(({ source }) => source);
}

export function lineageOf(
  { task, target, replaces, rebuilds }: LoadPlan,
  { surveys, layout }: Shape,
): LoadLineage {
  const evolution = planEvolution(target, layout.staged, rebuilds);
  const { filter } = task.spec.source;
  const cursor = layout.cursor ? [layout.cursor.source] : [];
  const change = (replaces && "OVERWRITE") || (changesColumns(evolution) ? "ALTER" : undefined);
  return {
    inputColumns: surveys.map((survey) => ({
      name: survey.name,
      type: survey.typed?.nativeType ?? naturalType(survey) ?? "text",
    })),
    outputColumns: evolvedColumns(target.columns, evolution).map(({ name, type, nativeType }) => ({
      name,
      type: type ?? nativeType,
      description: findColumn(layout.columns, name)?.description,
    })),
    mappings: layout.columns.map(mappingOf),
    filterColumns: [...new Set([...cursor, ...(filter ? mentionedIn(filter, layout) : [])])],
    change: target.columns.length === 0 && evolution.add.length > 0 ? "CREATE" : change,
  };
}
