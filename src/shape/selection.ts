import { comparesWhole } from "../manifest/modes.ts";
import type { TableSpec } from "../manifest/pipeline.ts";
import { RowprintError } from "../model/errors.ts";
import { nearest } from "../model/spelling.ts";
import { findColumn, type Target } from "../model/target.ts";
import {
  CHANGE_ROLES,
  NATIVE_POSITION_ROLES,
  type Role,
  type TechnicalColumn,
  technicalColumns,
  technicalPrefix,
} from "../model/technical.ts";
import type { Stream } from "../sources/source.ts";
import { extendNameMap, keysOf, type NamingRules, resolveName, snakeCase } from "./names.ts";

/** Which of a source's fields a load takes, and for what. All names are the source's. */
export interface Selection {
  fields: string[];
  key: string[];
  cursor: string | undefined;
  /** The saved name map, grown by the fields taken. */
  names: Map<string, string>;
  technical: TechnicalColumn[];
  warnings: string[];
}

export interface SelectionInput {
  spec: TableSpec;
  stream: Stream;
  target: Target;
  rules: NamingRules;
}

export function noSuchColumn(setting: string, written: string, available: string[]): RowprintError {
  const guess = nearest(written, available);
  const shown = available.slice(0, 20).join(", ") + (available.length > 20 ? ", …" : "");
  return new RowprintError(
    "source",
    `${setting} names the column ${written}, which the source does not have`,
    {
      hint: guess ? `Did you mean ${guess}?` : `Its columns are: ${shown}.`,
    },
  );
}

export function refuseReserved(
  fields: string[],
  names: Map<string, string>,
  prefix: string,
  technical: TechnicalColumn[],
  path: string[] = [],
): void {
  const isReserved = (name: string) =>
    name.toLowerCase().startsWith(prefix) || findColumn(technical, name);
  const clashes = fields.filter(
    (field) => isReserved(field) || isReserved(names.get(field) ?? field),
  );
  const pathOf = (name: string) => [...path, ...keysOf(name)].join(".");
  const [clash] = clashes;
  if (clash === undefined) return;
  throw new RowprintError(
    "source",
    `The source column ${pathOf(clash)} has a name that is reserved for technical columns`,
    {
      hint: `Leave it out with source.options.exclude: ${JSON.stringify(clashes.map(pathOf))} in a manifest, or rename it in the source.`,
    },
  );
}

export function mergesShard(spec: TableSpec): boolean {
  const matchesKeys = !["full_refresh", "incremental_append"].includes(spec.sink.mode);
  return spec.source.id !== undefined && matchesKeys && !comparesWhole(spec);
}

/** Whether the key is a document's own id. Then 7 and "7" are two keys, which only the row id tells apart. */
export function hasDocumentIds({ sink }: TableSpec, { documents, primaryKey }: Stream): boolean {
  const key = (sink.uniqueKey ?? primaryKey).map(snakeCase);
  return documents !== undefined && key.length > 0 && key.join() === primaryKey.join();
}

/** What the strategy and child tables depend on, whatever the preset. */
function neededRoles(spec: TableSpec): Role[] {
  const { normalization, mode, deletePolicy } = spec.sink;
  const needs: [when: boolean, ...roles: Role[]][] = [
    [normalization.kind === "nested", "row_id", "parent_row_id", "root_row_id", "list_index"],
    [mergesShard(spec), "row_id"],
    [mode === "snapshot_diff", "row_hash"],
    [mode === "scd2", "row_hash", "valid_from_at", "valid_to_at", "is_current"],
    [deletePolicy === "soft", "deleted_at", "deleted_marker"],
    [spec.source.tracking === "xmin", "xmin"],
    [
      spec.source.tracking === "log" && spec.sink.technicalNaming === "olake",
      "changed_at_or_epoch",
      ...(NATIVE_POSITION_ROLES[spec.source.type] ?? []),
    ],
  ];
  return needs.flatMap(([when, ...roles]) => (when ? roles : []));
}

export function technicalOf(
  spec: TableSpec,
  existing: string[],
  table: "root" | "keyless root" | "documents" | "child",
): TechnicalColumn[] {
  const { features, technicalNaming, mode } = spec.sink;
  const needed = neededRoles(spec).filter(
    (role) => table !== "child" || !["row_hash", "xmin", ...CHANGE_ROLES].includes(role),
  );
  if (table === "keyless root" && mode === "snapshot_diff") needed.push("row_id");
  if (table === "documents" && mode !== "full_refresh") needed.push("row_id");
  return technicalColumns(features, needed, technicalNaming, existing);
}

/** `available` is empty where an untyped source had nothing new, and then nothing is required. */
export function selectFields(
  available: string[],
  { spec, stream, target, rules }: SelectionInput,
): Selection {
  const { source, sink } = spec;
  const existing = target.columns.map(({ name }) => name);
  const nameMap = (fields: string[]) => extendNameMap(target.state.names, fields, existing, rules);
  const allNames = nameMap(available);
  const warnings: string[] = [];

  const required = (setting: string, written: string): string[] => {
    const name = resolveName(written, available, allNames);
    if (name === undefined && available.length > 0) throw noSuchColumn(setting, written, available);
    return name === undefined ? [] : [name];
  };
  // Records may lack a field in one load and have it in the next.
  const optional = (setting: string, written: string): string[] => {
    const name = resolveName(written, available, allNames);
    if (name !== undefined) return [name];
    const isKnown = resolveName(written, [...allNames.keys()], allNames) !== undefined;
    if (available.length > 0 && !isKnown) {
      const { message, hint } = noSuchColumn(setting, written, available);
      warnings.push(`${message}. ${hint}`);
    }
    return [];
  };

  const listed = stream.columns ? required : optional;
  const included = new Set(
    source.columns?.flatMap((name) => listed("source.options.columns", name)) ?? available,
  );
  const excluded = new Set(
    source.exclude.flatMap((name) => resolveName(name, available, allNames) ?? []),
  );
  const fields = available.filter(
    (name) => included.has(keysOf(name)[0] ?? name) && !excluded.has(name),
  );
  if (fields.length === 0 && available.length > 0) {
    throw new RowprintError(
      "source",
      "source.options.columns and exclude leave no column to load",
      {
        hint: `Keep at least one of: ${available.slice(0, 20).join(", ")}.`,
      },
    );
  }

  const taken = (setting: string, written: string): string[] =>
    required(setting, written).map((name) => {
      if (fields.includes(name)) return name;
      throw new RowprintError(
        "source",
        `${setting} names the column ${name}, which is not loaded`,
        {
          hint: "Add it to source.options.columns, or take it out of source.options.exclude.",
        },
      );
    });
  const primaryKey = stream.primaryKey.every((name) => fields.includes(name))
    ? stream.primaryKey
    : [];
  const key =
    sink.uniqueKey?.flatMap((name) => taken("sink.strategy.unique_key", name)) ?? primaryKey;
  const [cursor] = source.cursor
    ? taken("source.options.incremental_column", source.cursor.column)
    : [];

  const names = nameMap(fields);
  const keyed = hasDocumentIds(spec, stream) ? "documents" : "root";
  const technical = technicalOf(spec, existing, key.length > 0 ? keyed : "keyless root");
  refuseReserved(fields, names, technicalPrefix(sink.technicalNaming), technical);
  return { fields, key, cursor, names, technical, warnings };
}
