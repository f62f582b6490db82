import type { Session } from "../engine/session.ts";
import { quoteName, type Sql } from "../engine/sql.ts";
import { RowprintError } from "../model/errors.ts";
import type { ColumnType } from "../model/types.ts";
import { commonType } from "../model/widening.ts";
import type { Batch } from "../sources/batch.ts";
import type { SourceColumn } from "../sources/source.ts";
import type { Field, JsonField, TextField } from "./field.ts";
import {
  bareText,
  formOf,
  inferType,
  mergeProfiles,
  NO_VALUES,
  type Profile,
  profileAggregates,
} from "./inference.ts";
import { jsonKeys, relationOf } from "./relation.ts";

const MAX_COLUMNS = 1600;

/** What is known of a source's field, from its schema or from reading all of its values. */
export interface FieldSurvey {
  name: string;
  /** As the source states it. */
  typed?: Pick<SourceColumn, "type" | "nativeType" | "ordering" | "storedAsText">;
  /** Of the values that came without a type. */
  profile: Profile;
}

export function surveyColumns(columns: SourceColumn[]): FieldSurvey[] {
  return columns.map(({ name, ...typed }) => ({ name, typed, profile: NO_VALUES }));
}

async function profileFields(
  db: Session,
  from: Sql,
  fields: (TextField | JsonField)[],
): Promise<Map<string, Profile>> {
  if (fields.length === 0) return new Map();
  const texts = fields.map((field, index) => `${bareText(field)} as t${index}`);
  const forms = fields.map(
    (field, index) => `t${index}, ${formOf(field, `t${index}`)} as form${index}`,
  );
  const aggregates = fields.flatMap((_, index) => profileAggregates(`form${index}`, `t${index}`));
  const [row = []] = await db.texts(
    `select ${aggregates.join(", ")} from (select ${forms.join(", ")} from (select *, ${texts.join(", ")} from ${from}))`,
  );
  return new Map(
    fields.map(({ name }, index) => {
      const [formBits = 0, wholeDigits = 0, scaleDigits = 0] = row
        .slice(index * 3, index * 3 + 3)
        .map(Number);
      return [name, { forms: formBits, wholeDigits, scaleDigits }];
    }),
  );
}

function refuseTooManyColumns(count: number): void {
  if (count <= MAX_COLUMNS) return;
  throw new RowprintError("limit", `The source has more than ${MAX_COLUMNS} columns`, {
    hint: "If its keys are data, such as ids, save it as a list of records instead.",
  });
}

const isUntyped = (field: Field) => field.kind !== "typed";

/** The first pass over a batch whose names and types are known only from its data. */
export async function surveyBatch(db: Session, batch: Batch): Promise<FieldSurvey[]> {
  const keys = batch.format === "json" ? await jsonKeys(db, batch, MAX_COLUMNS + 1) : [];
  const { from, fields } = await relationOf(db, batch, { keys });
  refuseTooManyColumns(fields.length);
  const profiles = await profileFields(db, from, fields.filter(isUntyped));
  return fields.map((field) => ({
    name: field.name,
    profile: profiles.get(field.name) ?? NO_VALUES,
    ...(field.kind === "typed" && { typed: { type: field.type, nativeType: field.nativeType } }),
  }));
}

/** The profile of the values that a column of the target already holds. */
export async function profileStored(db: Session, rows: Sql, name: string): Promise<Profile> {
  const from = `(select cast(${quoteName(name)} as text) as stored from ${rows})`;
  const profiles = await profileFields(db, from, [{ kind: "text", name, text: "stored" }]);
  return profiles.get(name) ?? NO_VALUES;
}

function mergeTyped(a: FieldSurvey["typed"], b: FieldSurvey["typed"]): FieldSurvey["typed"] {
  if (!a || !b || a.type === b.type) return a ?? b;
  const type = commonType(a.type, b.type);
  if (type) return { type, nativeType: type };
  return { type: "text", nativeType: `${a.nativeType} or ${b.nativeType}`, storedAsText: true };
}

/** One survey a field, in order of first appearance. */
export function mergeSurveys(surveys: FieldSurvey[]): FieldSurvey[] {
  const merged = new Map<string, FieldSurvey>();
  for (const { name, typed, profile } of surveys) {
    const earlier = merged.get(name);
    merged.set(name, {
      name,
      typed: mergeTyped(earlier?.typed, typed),
      profile: mergeProfiles(earlier?.profile ?? NO_VALUES, profile),
    });
  }
  refuseTooManyColumns(merged.size);
  return [...merged.values()];
}

/** The type that the field would get in a new table; undefined while it has held only NULL. */
export function naturalType({ typed, profile }: FieldSurvey): ColumnType | undefined {
  const inferred = inferType(profile);
  if (!typed || !inferred) return typed?.type ?? inferred;
  return commonType(typed.type, inferred) ?? "text";
}
