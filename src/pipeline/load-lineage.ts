import type { LoadLineage, TableLineage } from "../lineage/events.ts";
import { findColumn } from "../model/target.ts";
import { changesColumns, evolvedColumns } from "../shape/evolution.ts";
import { namesInSql } from "../shape/sql-names.ts";
import { DOCUMENT, type Layout } from "../shape/layout.ts";
import { masksAt, type Pending } from "../shape/masks/rules.ts";
import { keysOf } from "../shape/names.ts";
import { naturalType, type Survey } from "../shape/survey.ts";
import type { LayoutColumn } from "../shape/table-layout.ts";
import type { PreparedCommit } from "./commit.ts";
import type { LoadPlan, Shape } from "./load-plan.ts";
import type { ChangedTable } from "./schema-changes.ts";

type Mapping = TableLineage["mappings"][number];

function maskStep({ name, kind, steps }: Pending): string {
  return steps.length === 0 ? `masked by ${kind}` : `${name} masked by ${kind}`;
}

function mappingOf(column: LayoutColumn, jsonPath: string, allMasks: Pending[]): Mapping {
  const { name, path, type, typed, declared } = column;
  const isCast = typed ? typed.type !== type : declared;
  const masks = masksAt(allMasks, path).filter(
    ({ steps }) => steps.length === 0 || type === "json" || type === "text",
  );
  const steps = [
    path.length > 1 && jsonPath,
    ...masks.map(maskStep),
    isCast && `cast to ${type}`,
  ].filter(Boolean);
  const mapping = { to: name, from: path.slice(0, 1), masking: masks.length > 0 };
  return steps.length > 0
    ? { ...mapping, kind: "transformation", description: steps.join(", ") }
    : { ...mapping, kind: "identity" };
}

/** Such as `$.items[*].sku`. */
function jsonPathOf(survey: Survey, route: string[], field: string): string {
  const step = (key: string) =>
    /^[\p{L}_][\p{L}\p{N}_]*$/u.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  const tableAt = (depth: number) =>
    survey.find(
      (table) =>
        table.route.length === depth && table.route.every((name, index) => name === route[index]),
    );
  const steps = [...route, field].map((name, depth) => {
    const isElement = name === "value" && tableAt(depth)?.hasBareElements;
    const isList = depth < route.length && tableAt(depth + 1)?.isList;
    return `${isElement ? "" : keysOf(name).map(step).join("")}${isList ? "[*]" : ""}`;
  });
  return `$${steps.join("")}`;
}

/** The source's columns that a filter mentions, outside its string literals. */
function mentionedIn(filter: string, { columns, unloaded }: Layout): string[] {
  const words = namesInSql(filter);
  return [...columns, ...unloaded]
    .filter(({ source, name }) => words.has(source.toLowerCase()) || words.has(name.toLowerCase()))
    .flatMap(({ path }) => path.slice(0, 1));
}

function tableLineage(
  { target, evolution, changes, layout, route }: ChangedTable,
  survey: Survey,
  masks: Pending[],
): TableLineage {
  const change =
    (changes.replace && "OVERWRITE") || (changesColumns(evolution) ? "ALTER" : undefined);
  const columns = layout?.columns ?? [];
  return {
    outputColumns: evolvedColumns(target.columns, evolution).map(({ name, type, nativeType }) => ({
      name,
      type: type ?? nativeType,
      description: findColumn(columns, name)?.description,
    })),
    mappings: columns.map((column) =>
      mappingOf(column, jsonPathOf(survey, route, column.source), masks),
    ),
    change: target.columns.length === 0 && evolution.add.length > 0 ? "CREATE" : change,
  };
}

export function lineageOf(
  { task, masking: { masks } }: LoadPlan,
  { survey }: Shape,
  { layout, tables }: PreparedCommit,
): LoadLineage {
  const { source, sink } = task.spec;
  const [root, ...children] = tables;
  const cursor = layout.cursor?.path.slice(0, 1) ?? [];
  const own = tableLineage(root, survey, masks);
  const asDocument = (mapping: Mapping): Mapping =>
    sink.normalization.kind === "document" && mapping.to === DOCUMENT
      ? {
          to: DOCUMENT,
          from: layout.fields,
          kind: "transformation",
          description: ["the record as JSON", ...masks.map(maskStep)].join(", "),
          masking: masks.length > 0,
        }
      : mapping;
  return {
    ...own,
    mappings: own.mappings.map(asDocument),
    inputColumns: survey[0].fields
      .filter(({ name }) => keysOf(name).length === 1)
      .map((field) => ({
        name: field.name,
        type: field.typed?.nativeType ?? (field.isNested ? "json" : (naturalType(field) ?? "text")),
      })),
    filterColumns: [
      ...new Set([...cursor, ...(source.filter ? mentionedIn(source.filter, layout) : [])]),
    ],
    children: children.map((child) => ({
      ...tableLineage(child, survey, masks),
      dataset: task.sink.dataset(child.target.table),
      rowCount: child.changes.insert.count,
    })),
  };
}
