import type { ColumnSpec, TableSpec } from "../manifest/pipeline.ts";
import { RowprintError } from "../model/errors.ts";
import type { ColumnState } from "../model/table-state.ts";
import { findColumn, type StoredTable, type TargetColumn } from "../model/target.ts";
import type { TechnicalColumn } from "../model/technical.ts";
import type { Column, ColumnType } from "../model/types.ts";
import { type StoredColumn, typeColumn, type Typing } from "./column-type.ts";
import type { Profile, Reading } from "./inference.ts";
import { keysOf } from "./names.ts";
import { formatPath, meansPath, type Path } from "./paths.ts";
import { usualSeparator } from "./spelling.ts";
import type { FieldSurvey } from "./survey.ts";

/** A source field and the column that it becomes. */
export interface LayoutColumn extends Column, Typing {
  /** The field's name in its own table. */
  source: string;
  path: Path;
  /** The source's type, where it states one. */
  typed: FieldSurvey["typed"];
  /** The target's column, if it has one of this type. Someone else's table is fixed. */
  stored?: TargetColumn & { isFixed: boolean };
  nullable: boolean;
  description: string | undefined;
}

/** How one table's fields become its columns. */
export interface TableLayout {
  /** Fields that must not be NULL, though they are nested or this load lacks them. */
  required: Pick<LayoutColumn, "source" | "path">[];
  columns: LayoutColumn[];
  technical: TechnicalColumn[];
  /** The business and technical columns, in the target's order. */
  staged: Column[];
  /** What is saved of its columns once the load commits. */
  saved: ColumnState;
}

/** What a load may do to the tables that it finds. */
export interface Terms {
  spec: TableSpec;
  /** rowprint created or adopted them. */
  isOwned: boolean;
  /** They are adopted by this load. */
  takesOver: boolean;
  /** The load removes every row that they have. */
  replaces: boolean;
  /** The user asked to start again, so their types bind nothing. */
  rebuilds: boolean;
  /** The records are old ones, and say nothing of which columns the source has now. */
  replays: boolean;
  /** The type in which the sink keeps values of a type. */
  storedType: (type: ColumnType) => ColumnType;
  profileStored: (table: StoredTable, column: string) => Promise<Profile>;
}

/** One table, before the load. */
export interface TableInput {
  stored: StoredTable;
  saved: ColumnState;
  path: Path;
  /** The fields that become columns. */
  fields: FieldSurvey[];
  /** The names of all that the source has, loaded or not. */
  available: string[];
  required: TableLayout["required"];
  key: string[];
  /** See `hasDocumentIds`. */
  hasDocumentIds?: boolean;
  names: Map<string, string>;
  technical: TechnicalColumn[];
}

function writableType({ name, type, nativeType }: TargetColumn): ColumnType {
  if (type) return type;
  throw new RowprintError(
    "sink",
    `Column ${name} of the target is ${nativeType}, which rowprint cannot write`,
    {
      hint: "Change its type in the target, or leave it out with source.options.exclude.",
    },
  );
}

function storedColumn(
  name: string,
  { stored, saved }: TableInput,
  terms: Terms,
): StoredColumn | undefined {
  const column = findColumn(stored.columns, name);
  const isOpen = terms.rebuilds || !stored.hasRows || saved.untyped.includes(name);
  if (!column || (terms.isOwned && isOpen)) return undefined;
  return {
    name,
    type: writableType(column),
    isFixed: !terms.isOwned && !terms.takesOver,
    keepsType: terms.spec.sink.evolution === "additive",
    spelling: saved.spellings.find(([each]) => each === name)?.[1],
    isReplaced: terms.replaces,
    profile: () => terms.profileStored(stored, column.name),
  };
}

/** An exact name wins over one that differs in spelling. */
function declarationOf(
  columns: ColumnSpec[],
  name: string,
  path: Path,
  input: TableInput,
): ColumnSpec | undefined {
  const written = formatPath(path);
  const isAnothers = (spec: ColumnSpec) =>
    input.path.length === 0 && input.available.includes(spec.name);
  return (
    columns.find((spec) => spec.name === written) ??
    columns.find(
      (spec) =>
        !isAnothers(spec) &&
        (meansPath(spec.name, path) || meansPath(spec.name, [...input.path, name])),
    )
  );
}

async function layOutColumn(
  survey: FieldSurvey,
  input: TableInput,
  terms: Terms,
  separator: Reading | undefined,
): Promise<LayoutColumn> {
  const name = input.names.get(survey.name) ?? survey.name;
  const path = [...input.path, ...keysOf(survey.name)];
  const declared = declarationOf(terms.spec.columns, name, path, input);
  const typed = survey.typed && { ...survey.typed, type: terms.storedType(survey.typed.type) };
  const typing = await typeColumn(
    { ...survey, typed },
    {
      usualSeparator: separator,
      isKey: input.key.includes(survey.name),
      isDocumentId: input.hasDocumentIds && input.key.includes(survey.name),
      declared: declared?.type && terms.storedType(declared.type),
      stored: storedColumn(name, input, terms),
      placeholder: findColumn(input.stored.columns, name)?.type,
    },
  );
  const existing = findColumn(input.stored.columns, name);
  const stored =
    existing?.type === typing.type ? { ...existing, isFixed: !terms.isOwned } : undefined;
  const { description } = declared ?? {};
  const nullable = (declared?.nullable ?? true) && !existing?.isRequired;
  return {
    ...typing,
    source: survey.name,
    path,
    name,
    typed: survey.typed,
    stored,
    nullable: nullable || Boolean(survey.isNested),
    description,
  };
}

function inTargetOrder(columns: Column[], stored: StoredTable): Column[] {
  const places = new Map(stored.columns.map(({ name }, index) => [name, index]));
  const placeOf = ({ name }: Column) => places.get(name) ?? places.size;
  return columns
    .map(({ name, type }) => ({ name, type }))
    .toSorted((a, b) => placeOf(a) - placeOf(b));
}

function nextSaved(
  columns: LayoutColumn[],
  { saved, stored, names, available }: TableInput,
  { replays, rebuilds }: Terms,
): ColumnState {
  const loaded = new Set(columns.map(({ name }) => name));
  const present = new Set(available);
  const gone = saved.names.filter(
    ([source, name]) => !present.has(source) && findColumn(stored.columns, name),
  );
  return {
    names: [...names],
    untyped: [
      ...saved.untyped.filter((name) => !loaded.has(name)),
      ...columns.filter(({ isUntyped }) => isUntyped).map(({ name }) => name),
    ],
    // A load with nothing to read says nothing of the source's columns.
    dropped: available.length > 0 && !replays ? gone.map(([, name]) => name) : saved.dropped,
    spellings: [
      ...new Map([
        ...(rebuilds ? [] : saved.spellings),
        ...columns.flatMap(({ name, spelling }): [string, string][] =>
          spelling ? [[name, spelling]] : [],
        ),
      ]),
    ],
  };
}

export async function layOutTable(input: TableInput, terms: Terms): Promise<TableLayout> {
  const columns: LayoutColumn[] = [];
  const separator = usualSeparator(input.fields);
  for (const survey of input.fields)
    columns.push(await layOutColumn(survey, input, terms, separator));
  const technical = input.technical.map((column) => {
    const existing = findColumn(input.stored.columns, column.name);
    return existing
      ? { role: column.role, name: existing.name, type: writableType(existing) }
      : column;
  });
  return {
    columns,
    required: input.required,
    technical,
    staged: inTargetOrder([...columns, ...technical], input.stored),
    saved: nextSaved(columns, input, terms),
  };
}
