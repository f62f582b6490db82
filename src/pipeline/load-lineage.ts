import { type Derivation, type Mapping, withoutSecrets } from "../lineage/derivation.ts";
import type { LoadLineage, TableLineage } from "../lineage/events.ts";
import type { Dataset } from "../model/dataset.ts";
import type { ColumnState } from "../model/table-state.ts";
import { changesColumns, evolvedColumns } from "../shape/evolution.ts";
import { DOCUMENT, type Layout } from "../shape/layout.ts";
import { masksAt, type Pending } from "../shape/masks/rules.ts";
import { keysOf } from "../shape/names.ts";
import { meansPath } from "../shape/paths.ts";
import { namesInSql } from "../shape/sql-names.ts";
import { naturalType, routeKey, type Survey } from "../shape/survey.ts";
import type { LayoutColumn } from "../shape/table-layout.ts";
import { notesOn } from "./column-notes.ts";
import type { PreparedCommit } from "./commit.ts";
import type { LoadPlan, Shape } from "./load-plan.ts";
import type { ChangedTable } from "./schema-changes.ts";
import { throughQuery } from "./source-query.ts";

function maskStep({ name, kind, steps }: Pending): string {
  return steps.length === 0 ? `masked by ${kind}` : `${name} masked by ${kind}`;
}

function mappingOf(
  input: Dataset,
  column: LayoutColumn,
  jsonPath: string,
  allMasks: Pending[],
): Mapping {
  const { name, path, type, typed, declared } = column;
  const isCast = typed ? typed.type !== type : declared;
  const masks = masksAt(allMasks, path).filter(
    ({ steps }) => steps.length === 0 || type === "json" || type === "text",
  );
  const steps = [path.length > 1 && jsonPath, ...masks.map(maskStep), isCast && `cast to ${type}`];
  return {
    to: name,
    from: [{ ...input, column: path[0] ?? "", masking: masks.length > 0 }],
    transformation: masks.length > 0 ? "formatting" : isCast ? "type_conversion" : "direct_copy",
    expression: steps.filter(Boolean).join(", ") || undefined,
  };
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

/** Stored columns that the source may still have, though this load's records did not. */
function absentColumns(
  { task }: LoadPlan,
  survey: Survey,
  { route, changes }: ChangedTable,
  saved: ColumnState,
): string[] {
  if (changes.replace || task.stream.columns) return [];
  const seen = new Set(
    survey
      .find((table) => routeKey(table.route) === routeKey(route))
      ?.fields.map(({ name }) => name),
  );
  const isExcluded = (source: string) =>
    task.spec.source.exclude.some((written) =>
      meansPath(written, [...route, source].flatMap(keysOf)),
    );
  return saved.names.flatMap(([source, name]) =>
    seen.has(source) || saved.dropped.includes(name) || isExcluded(source) ? [] : name,
  );
}

function derivationOf(
  plan: LoadPlan,
  survey: Survey,
  layout: Layout,
  table: ChangedTable,
  saved: ColumnState,
): Derivation {
  const {
    spec,
    stream: { dataset: input },
  } = plan.task;
  const { masks } = plan.masking;
  const asDocument = (): Mapping => ({
    to: DOCUMENT,
    from: layout.fields.map((column) => ({
      ...input,
      column,
      masking: masksAt(masks, [column]).length > 0,
    })),
    transformation: "formatting",
    expression: ["the record as JSON", ...masks.map(maskStep)].join(", "),
  });
  const { filter, cursor } = spec.source;
  const filters = [
    ...(layout.cursor?.path.slice(0, 1) ?? []).map((column) => ({
      column,
      expression: `${cursor?.column} >= the checkpoint`,
    })),
    ...(filter ? mentionedIn(filter, layout) : []).map((column) => ({
      column,
      expression: filter,
    })),
  ];
  return {
    mappings: (table.layout?.columns ?? []).map((column) =>
      spec.sink.normalization.kind === "document" && column.name === DOCUMENT
        ? asDocument()
        : mappingOf(input, column, jsonPathOf(survey, table.route, column.source), masks),
    ),
    influences: filters.map(({ column, expression }) => ({
      from: { ...input, column },
      kind: "filter",
      expression,
    })),
    unresolved: [],
    kept: absentColumns(plan, survey, table, saved),
  };
}

export function lineageOf(
  plan: LoadPlan,
  { survey }: Shape,
  { layout, tables, commit }: PreparedCommit,
  secrets: string[],
): LoadLineage {
  const { task } = plan;
  const { state } = commit;
  const notes = notesOn(task, state);

  function describe(table: ChangedTable): TableLineage {
    const { target, evolution, changes, route } = table;
    const saved =
      state.children.find((child) => routeKey(child.route) === routeKey(route)) ?? state;
    const change =
      (changes.replace && "OVERWRITE") || (changesColumns(evolution) ? "ALTER" : undefined);
    const noted = new Map(notes.ofTarget(route, saved).map((note) => [note.name, note]));
    const columns = evolvedColumns(target.columns, evolution).map(({ name, type, nativeType }) => ({
      name,
      type: type ?? nativeType,
      description: noted.get(name)?.description,
    }));
    const own = derivationOf(plan, survey, layout, table, saved);
    const derivation = withoutSecrets(task.query ? throughQuery(own, task.query) : own, secrets);
    return {
      columns,
      notes: columns.flatMap(({ name }) => noted.get(name) ?? []),
      // A load that read nothing has learnt nothing.
      derivation: own.mappings.length > 0 ? derivation : undefined,
      change: target.columns.length === 0 && evolution.add.length > 0 ? "CREATE" : change,
    };
  }

  const [root, ...children] = tables;
  const columns = survey[0].fields
    .filter(({ name }) => keysOf(name).length === 1)
    .map((field) => ({
      name: field.name,
      type: field.typed?.nativeType ?? (field.isNested ? "json" : (naturalType(field) ?? "text")),
    }));
  return {
    ...describe(root),
    source: task.query ? undefined : { columns, notes: notes.ofSource() },
    children: children.map((child) => ({
      ...describe(child),
      dataset: task.sink.dataset(child.target.table),
      rowCount: child.changes.insert.count,
    })),
  };
}
