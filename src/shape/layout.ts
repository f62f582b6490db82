import { RowprintError } from "../model/errors.ts";
import { findColumn, isForeign, type Target, type TargetColumn } from "../model/target.ts";
import type { TechnicalColumn } from "../model/technical.ts";
import type { Column, ColumnType } from "../model/types.ts";
import { chooseType, type StoredColumn } from "./column-type.ts";
import type { Conversion } from "./convert.ts";
import { allFit, type Profile } from "./inference.ts";
import { type Selection, selectFields, type SelectionInput } from "./selection.ts";
import { type FieldSurvey, naturalType } from "./survey.ts";

/** A source field and the column that it becomes. */
export interface LayoutColumn extends Column, Conversion {
  source: string;
  /** The source's type, where it states one. */
  typed: FieldSurvey["typed"];
  /** Only NULL has been seen, so `type` is a placeholder. */
  isUntyped: boolean;
  nullable: boolean;
  description: string | undefined;
}

/** How a load's fields become the target's columns. Plain data, the same for all of its chunks. */
export interface Layout {
  columns: LayoutColumn[];
  /** Fields that are not loaded, but that a filter may read. */
  unloaded: LayoutColumn[];
  technical: TechnicalColumn[];
  /** The business and technical columns, in the target's order. */
  staged: Column[];
  key: LayoutColumn[];
  cursor: LayoutColumn | undefined;
  names: [source: string, target: string][];
  warnings: string[];
}

export interface LayoutInput extends SelectionInput {
  /** The load removes every row that the target has. */
  replaces: boolean;
  /** The user asked to start again, so the target's types bind nothing. */
  rebuilds: boolean;
  /** The type in which the sink keeps values of a type. */
  storedType(type: ColumnType): ColumnType;
  profileStored(column: string): Promise<Profile>;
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

export function mayAlter(target: Target, adopt: boolean): boolean {
  return !isForeign(target) || adopt;
}

function storedColumn(name: string, input: LayoutInput): StoredColumn | undefined {
  const { target, spec, replaces, rebuilds } = input;
  const column = findColumn(target.columns, name);
  if (!column) return undefined;
  const isFixed = !mayAlter(target, spec.sink.adopt);
  const isOpen = rebuilds || !target.hasRows || target.state.untyped.includes(column.name);
  if (target.state.owned && isOpen) return undefined;
  const profile = () => input.profileStored(column.name);
  return { name, type: writableType(column), isFixed, isReplaced: replaces, profile };
}

async function layOutColumn(
  survey: FieldSurvey,
  selection: Selection,
  input: LayoutInput,
): Promise<LayoutColumn> {
  const name = selection.names.get(survey.name) ?? survey.name;
  const declared = selection.declared.get(survey.name);
  const typed = survey.typed && { ...survey.typed, type: input.storedType(survey.typed.type) };
  const declaredType = declared?.type && input.storedType(declared.type);
  const chosen = await chooseType({ ...survey, typed }, declaredType, storedColumn(name, input));
  const type = chosen ?? findColumn(input.target.columns, name)?.type ?? "text";
  return {
    source: survey.name,
    name,
    type,
    typed: survey.typed,
    declared: declaredType !== undefined,
    allFit: allFit(survey.profile, type),
    isUntyped: chosen === undefined,
    nullable: declared?.nullable ?? true,
    description: declared?.description,
  };
}

function unloadedColumn(survey: FieldSurvey): LayoutColumn {
  const { name, typed } = survey;
  const type = naturalType(survey) ?? "text";
  const fits = allFit(survey.profile, type);
  return {
    source: name,
    name,
    type,
    typed,
    declared: false,
    allFit: fits,
    isUntyped: false,
    nullable: true,
    description: undefined,
  };
}

function inTargetOrder(columns: Column[], target: Target): Column[] {
  const places = new Map(target.columns.map(({ name }, index) => [name, index]));
  const placeOf = ({ name }: Column) => places.get(name) ?? places.size;
  return columns
    .map(({ name, type }) => ({ name, type }))
    .toSorted((a, b) => placeOf(a) - placeOf(b));
}

export async function planLayout(surveys: FieldSurvey[], input: LayoutInput): Promise<Layout> {
  const selection = selectFields(
    surveys.map(({ name }) => name),
    input,
  );
  const loaded = new Set(selection.fields);
  const columns: LayoutColumn[] = [];
  for (const survey of surveys.filter(({ name }) => loaded.has(name))) {
    columns.push(await layOutColumn(survey, selection, input));
  }
  const technical = selection.technical.map((column) => {
    const existing = findColumn(input.target.columns, column.name);
    return existing
      ? { role: column.role, name: existing.name, type: writableType(existing) }
      : column;
  });
  const named = (source: string | undefined) =>
    columns.filter((column) => column.source === source);
  return {
    columns,
    unloaded: surveys.filter(({ name }) => !loaded.has(name)).map(unloadedColumn),
    technical,
    staged: columns.length > 0 ? inTargetOrder([...columns, ...technical], input.target) : [],
    key: selection.key.flatMap(named),
    cursor: named(selection.cursor)[0],
    names: [...selection.names],
    warnings: selection.warnings,
  };
}
