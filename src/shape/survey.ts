import type { Limits } from "../manifest/pipeline.ts";
import type { ColumnState } from "../model/table-state.ts";
import type { ColumnType } from "../model/types.ts";
import { commonType } from "../model/widening.ts";
import type { Notation } from "../sources/batch.ts";
import type { SourceColumn, Stream } from "../sources/source.ts";
import { inferType, mergeProfiles, NO_VALUES, type Profile } from "./inference.ts";
import { checkColumnCount, checkTableCount } from "./limits.ts";
import { keysOf } from "./names.ts";

/** What is known of a source's field, from its schema or from reading all of its values. */
export interface FieldSurvey {
  name: string;
  /** As the source states it. */
  typed?: Pick<SourceColumn, "type" | "nativeType" | "ordering" | "storedAsText">;
  /** Of the values that came without a type. */
  profile: Profile;
  /** It held objects or lists, which went elsewhere. */
  isNested?: boolean;
  /** It is a key in JSON records, which may leave it out at any time. */
  isOptional?: boolean;
  notation?: Notation;
}

export interface TableSurvey {
  /** The fields that lead from the record to this table's rows; empty for the root. */
  route: string[];
  fields: FieldSurvey[];
  /** Its rows are elements of lists; with `hasBareElements`, not all of those are objects. */
  isList?: boolean;
  hasBareElements?: boolean;
}

/** The root comes first, and a parent before its children. */
export type Survey = [root: TableSurvey, ...children: TableSurvey[]];

/** What the `nested` columns hold is known only from their values. */
export function surveyColumns(columns: SourceColumn[], nested: string[] = []): Survey {
  const fields = columns.map(({ name, type, nativeType, ordering, storedAsText }): FieldSurvey => {
    if (nested.includes(name)) return { name, profile: NO_VALUES, isNested: true };
    return { name, typed: { type, nativeType, ordering, storedAsText }, profile: NO_VALUES };
  });
  return [{ route: [], fields }];
}

/** Whether the fields come from a schema or a header, and not from records that may leave one out. */
export function statesColumns({ columns }: Stream, [root]: Survey): boolean {
  return columns !== undefined || !root.fields.some(({ isOptional }) => isOptional);
}

export function routeKey(route: readonly string[]): string {
  return JSON.stringify(route);
}

function mergeTyped(a: FieldSurvey["typed"], b: FieldSurvey["typed"]): FieldSurvey["typed"] {
  if (!a || !b || a.type === b.type) return a ?? b;
  const type = commonType(a.type, b.type);
  if (type) return { type, nativeType: type };
  return { type: "text", nativeType: `${a.nativeType} or ${b.nativeType}`, storedAsText: true };
}

function mergeFields(a: FieldSurvey, b: FieldSurvey): FieldSurvey {
  return {
    name: a.name,
    typed: mergeTyped(a.typed, b.typed),
    profile: mergeProfiles(a.profile, b.profile),
    isNested: Boolean(a.isNested) || b.isNested,
    isOptional: Boolean(a.isOptional) || b.isOptional,
    notation: a.notation?.origin ? a.notation : (b.notation ?? a.notation),
  };
}

/** One survey a table and field, in order of first appearance. */
export function mergeSurveys(surveys: Survey[], limits: Limits): Survey {
  const tables = new Map<
    string,
    Omit<TableSurvey, "fields"> & { fields: Map<string, FieldSurvey> }
  >();
  for (const { route, fields, isList, hasBareElements } of surveys.flat()) {
    const table = tables.get(routeKey(route)) ?? { route, fields: new Map<string, FieldSurvey>() };
    table.isList ||= isList;
    table.hasBareElements ||= hasBareElements;
    tables.set(routeKey(route), table);
    for (const field of fields) {
      const earlier = table.fields.get(field.name);
      table.fields.set(field.name, earlier ? mergeFields(earlier, field) : field);
    }
    const path = route.flatMap(keysOf);
    checkColumnCount(table.fields.size, path, limits);
    checkTableCount(tables.size - 1, path.slice(0, -1), limits);
  }
  const [root = { route: [], fields: [] }, ...children] = [...tables.values()].map((table) => ({
    ...table,
    fields: [...table.fields.values()],
  }));
  return [root, ...children];
}

/** The type that the field would get in a new table; undefined while it has held only NULL. */
export function naturalType({ typed, profile }: FieldSurvey): ColumnType | undefined {
  const inferred = inferType(profile);
  if (!typed || !inferred) return typed?.type ?? inferred;
  return commonType(typed.type, inferred) ?? "text";
}

/** The fields of earlier loads, as records that lack them all would show them. */
export function surveyOfSaved({ names }: ColumnState): Survey {
  return [
    { route: [], fields: names.map(([name]) => ({ name, profile: NO_VALUES, isOptional: true })) },
  ];
}
