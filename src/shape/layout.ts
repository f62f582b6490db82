import { RowprintError } from "../model/errors.ts";
import { type ColumnState, NO_COLUMNS } from "../model/table-state.ts";
import { findColumn, noTable, type Target } from "../model/target.ts";
import { technicalPrefix } from "../model/technical.ts";
import { typeColumn } from "./column-type.ts";
import { inferType, NO_VALUES } from "./inference.ts";
import { extendNameMap, keysOf, memberName } from "./names.ts";
import { formatPath, meansPath, type Path } from "./paths.ts";
import {
  hasDocumentIds,
  noSuchColumn,
  refuseReserved,
  type Selection,
  selectFields,
  type SelectionInput,
  technicalOf,
} from "./selection.ts";
import { type FieldSurvey, routeKey, type Survey, type TableSurvey } from "./survey.ts";
import { type LayoutColumn, layOutTable, type TableLayout, type Terms } from "./table-layout.ts";

export interface ChildLayout extends TableLayout {
  route: string[];
}

/** How a load's records become the rows of a table and its children. Plain data. */
export interface Layout extends TableLayout {
  /** The record's top-level fields that are loaded, as columns or in any other way. */
  fields: string[];
  /** Fields that are no column, but that a filter may read. */
  unloaded: LayoutColumn[];
  key: LayoutColumn[];
  cursor: LayoutColumn | undefined;
  children: ChildLayout[];
  warnings: string[];
}

export interface LayoutInput extends SelectionInput, Terms {}

/** With `normalization: false`, the field that holds the whole record. */
export const DOCUMENT = "data";

/** A field that only ever held objects or lists has no column of its own. */
function hasColumn(
  field: FieldSurvey,
  route: string[],
  saved: ColumnState,
  { state }: Target,
): boolean {
  if (field.typed || inferType(field.profile)) return true;
  const isParent = state.children.some(
    (child) => routeKey(child.route) === routeKey([...route, field.name]),
  );
  const hasMembers = saved.names.some(([name]) => name.startsWith(memberName(field.name, "")));
  return !field.isNested && !isParent && !hasMembers;
}

/** The table's columns that this load has a value for, if only NULL, though it met no scalar there. */
function withKnownColumns(fields: FieldSurvey[], { state, columns }: Target) {
  const stored = new Set(
    state.names.flatMap(([source, name]) => (findColumn(columns, name) ? source : [])),
  );
  const present = new Set(fields.map(({ name }) => name));
  const members = [...stored].filter(
    (name) => !present.has(name) && present.has(keysOf(name)[0] ?? name),
  );
  return {
    stored,
    fields: [
      ...fields,
      ...members.map((name): FieldSurvey => ({ name, profile: NO_VALUES, isOptional: true })),
    ],
  };
}

/** Fields that are declared `nullable: false`, and that no column of this load would check. */
function requiredFields(
  names: string[],
  checked: FieldSurvey[],
  path: Path,
  { spec }: LayoutInput,
) {
  const isChecked = (name: string) =>
    checked.some((field) => field.name === name && !field.isNested);
  return [...new Set(names)]
    .map((source) => ({ source, path: [...path, ...keysOf(source)] }))
    .filter(({ source, path: whole }) =>
      spec.columns.some(
        ({ name, nullable }) => nullable === false && !isChecked(source) && meansPath(name, whole),
      ),
    );
}

function isExcluded({ spec }: LayoutInput, path: Path): boolean {
  return path.length > 1 && spec.source.exclude.some((written) => meansPath(written, path));
}

async function layOutChild(
  { route, fields }: TableSurvey,
  input: LayoutInput,
): Promise<ChildLayout> {
  const { target, spec, rules } = input;
  const index = target.state.children.findIndex(
    (child) => routeKey(child.route) === routeKey(route),
  );
  const stored = target.children[index] ?? noTable(target.table);
  const saved = target.state.children[index] ?? NO_COLUMNS;
  const path = route.flatMap(keysOf);
  const loaded = fields.filter(
    (field) =>
      hasColumn(field, route, saved, target) &&
      !isExcluded(input, [...path, ...keysOf(field.name)]),
  );
  const loadedNames = loaded.map(({ name }) => name);
  const existing = stored.columns.map(({ name }) => name);
  const names = extendNameMap(saved.names, loadedNames, existing, rules);
  const technical = technicalOf(spec, existing, "child");
  refuseReserved(loadedNames, names, technicalPrefix(spec.sink.technicalNaming), technical, path);
  const available = fields.map(({ name }) => name);
  return {
    route,
    ...(await layOutTable(
      {
        stored,
        saved,
        path,
        fields: loaded,
        available,
        required: requiredFields(available, loaded, path, input),
        key: [],
        names,
        technical,
      },
      input,
    )),
  };
}

/** The key and the cursor stay columns, since rows are found by them. */
function documentFields(
  fields: FieldSurvey[],
  { key, cursor, names }: Selection,
  { target }: LayoutInput,
) {
  const kept = fields.filter(({ name }) => key.includes(name) || name === cursor);
  if (kept.some(({ name }) => name === DOCUMENT || names.get(name) === DOCUMENT)) {
    throw new RowprintError(
      "source",
      `With normalization: false, the key and the cursor cannot be called ${DOCUMENT}`,
      {
        hint: "That is the name of the record's column. Remove normalization: false.",
      },
    );
  }
  const document: FieldSurvey = {
    name: DOCUMENT,
    typed: { type: "json", nativeType: "json" },
    profile: NO_VALUES,
  };
  const keptNames = [...names].filter(([name]) => kept.some((field) => field.name === name));
  return {
    fields: fields.length > 0 ? [...kept, document] : [],
    names: new Map([...target.state.names, ...keptNames, [DOCUMENT, DOCUMENT]]),
  };
}

async function unloadedColumn(survey: FieldSurvey): Promise<LayoutColumn> {
  const { name, typed } = survey;
  const typing = await typeColumn(survey, {});
  return {
    ...typing,
    source: name,
    name: keysOf(name).join("__"),
    path: keysOf(name),
    typed,
    nullable: true,
    description: undefined,
  };
}

/** A name that matches nothing is probably misspelt, but records may lack a field for a while. */
function unmatchedNames(survey: Survey, { spec, target }: LayoutInput): string[] {
  const pathsIn = (route: string[], names: string[]) =>
    names.map((name) => [...route, name].flatMap(keysOf));
  const present = survey.flatMap(({ route, fields }) =>
    pathsIn(
      route,
      fields.map(({ name }) => name),
    ),
  );
  if (present.length === 0) return [];
  const saved = [{ ...target.state, route: [] }, ...target.state.children];
  const known = [...present, ...saved.flatMap(({ route, names }) => pathsIn(route, names.flat()))];
  const written = [
    ...spec.source.exclude.map((name) => ["source.options.exclude", name] as const),
    ...spec.columns.filter(({ mask }) => !mask).map(({ name }) => ["columns", name] as const),
  ];
  return written
    .filter(([, name]) => !known.some((path) => meansPath(name, path)))
    .map(([setting, name]) => noSuchColumn(setting, name, present.map(formatPath)))
    .map(({ message, hint }) => `${message}. ${hint}`);
}

export async function planLayout(survey: Survey, input: LayoutInput): Promise<Layout> {
  const [found, ...descendants] = survey;
  const { target, spec } = input;
  const root = withKnownColumns(found.fields, input.rebuilds ? { ...target, columns: [] } : target);
  const available = root.fields.map(({ name }) => name);
  const selection = selectFields(available, input);
  const selected = new Set(selection.fields);
  const loaded = root.fields.filter(
    (field) =>
      selected.has(field.name) &&
      (root.stored.has(field.name) || hasColumn(field, [], target.state, target)),
  );
  const isDocument = spec.sink.normalization.kind === "document";
  const { fields, names } = isDocument
    ? documentFields(loaded, selection, input)
    : { fields: loaded, names: selection.names };
  const table = await layOutTable(
    {
      stored: target,
      saved: target.state,
      path: [],
      fields,
      available: isDocument ? fields.map(({ name }) => name) : available,
      required: isDocument
        ? []
        : requiredFields([...selection.fields, ...root.stored], loaded, [], input),
      key: selection.key,
      hasDocumentIds: hasDocumentIds(spec, input.stream),
      names,
      technical: selection.technical,
    },
    input,
  );

  const children: ChildLayout[] = [];
  for (const child of descendants) {
    if (selected.has(child.route[0] ?? "")) children.push(await layOutChild(child, input));
  }
  const named = (source: string | undefined) =>
    table.columns.filter((column) => column.source === source);
  const columns = new Set(table.columns.map(({ source }) => source));
  const typingWarnings = [table, ...children].flatMap((each) =>
    each.columns.flatMap(({ path, warning }) =>
      warning ? `the column ${formatPath(path)} stays text: ${warning}.` : [],
    ),
  );
  return {
    ...table,
    staged: available.length > 0 ? table.staged : [],
    fields: selection.fields.filter((name) => keysOf(name).length === 1),
    unloaded: await Promise.all(
      root.fields.filter(({ name }) => !columns.has(name)).map(unloadedColumn),
    ),
    key: selection.key.flatMap(named),
    cursor: named(selection.cursor)[0],
    children,
    warnings: [...selection.warnings, ...unmatchedNames(survey, input), ...typingWarnings],
  };
}
