import { RowprintError } from "../model/errors.ts";
import { type ColumnType, isInstant, isInteger, isNumeric } from "../model/types.ts";
import { commonType, holds, sameFamily } from "../model/widening.ts";
import type { Conversion } from "./convert.ts";
import {
  allFit,
  decimalFor,
  inferType,
  mergeProfiles,
  type Profile,
  withinFamily,
} from "./inference.ts";
import { chooseSpelling, type SpellingInput, UNCLEAR, whyText } from "./spelling.ts";
import { type FieldSurvey, naturalType } from "./survey.ts";

/** A column that the target already has, and that holds values. */
export interface StoredColumn {
  name: string;
  type: ColumnType;
  /** Someone else's table keeps its types. */
  isFixed: boolean;
  /** The schema may only gain columns, unless the manifest declares another type. */
  keepsType: boolean;
  /** The `spelling` of the last load. */
  spelling: string | undefined;
  /** This load removes all of its values. */
  isReplaced: boolean;
  /** Reads the whole column, so it is asked for only when a type must change. */
  profile(): Promise<Profile>;
}

async function widenedByValues(values: Profile, stored: StoredColumn): Promise<ColumnType> {
  // Other types are alone in their family, so their stored values need not be read.
  if (!isNumeric(stored.type) && !isInstant(stored.type)) return stored.type;
  // Values of another family are rejected, and must not keep the rest out.
  const profile = withinFamily(values, stored.type);
  const natural = inferType(profile);
  if (!natural || allFit(profile, stored.type) || !sameFamily(stored.type, natural))
    return stored.type;
  if (stored.isReplaced) return natural;
  // A decimal column stays one, and never shrinks.
  const decimal = stored.type.startsWith("decimal") ? decimalFor(profile) : undefined;
  const wider =
    (decimal && commonType(stored.type, decimal)) ??
    inferType(mergeProfiles(await stored.profile(), profile));
  return wider && sameFamily(stored.type, wider) ? wider : stored.type;
}

async function declaredType(declared: ColumnType, stored: StoredColumn): Promise<ColumnType> {
  if (declared === stored.type) return declared;
  const isLossless = async () =>
    stored.isReplaced ||
    declared === "text" ||
    holds(declared, stored.type) ||
    (sameFamily(declared, stored.type) && allFit(await stored.profile(), declared));
  if (!stored.isFixed && (await isLossless())) return declared;
  throw new RowprintError(
    "sink",
    `Column ${stored.name} is ${stored.type} in the target, and cannot become the declared ${declared}`,
    {
      hint: stored.isFixed
        ? "rowprint did not create this table. Alter the column yourself, or declare the type that it has."
        : "Run with --full-refresh to load the table again with the new type.",
    },
  );
}

/**
 * The type of a field's column; undefined while nothing but NULL has been seen. A column with values
 * only ever widens within its family. Values that still do not fit are rejected row by row.
 */
async function chooseType(
  survey: FieldSurvey,
  declared: ColumnType | undefined,
  stored: StoredColumn | undefined,
): Promise<ColumnType | undefined> {
  const natural = naturalType(survey);
  if (!stored) return declared ?? natural;
  if (declared) return declaredType(declared, stored);
  if (!natural || stored.isFixed || stored.keepsType) return stored.type;
  if (!survey.typed) return widenedByValues(survey.profile, stored);
  return stored.isReplaced ? natural : (commonType(stored.type, natural) ?? stored.type);
}

/** How a field becomes a column. Plain data. */
export interface Typing extends Conversion {
  /** Only NULL has been seen, so `type` is a placeholder. */
  isUntyped: boolean;
  /** How the source spells this column's dates or numbers. It is saved for the next load. */
  spelling?: string;
  /** How it is read, if that is new. */
  note?: string;
  /** Why it is text. */
  warning?: string;
}

interface TypingInput extends Partial<Pick<SpellingInput, "usualSeparator">> {
  isKey?: boolean;
  /** A document's own id, which may be of any type. */
  isDocumentId?: boolean;
  declared?: ColumnType;
  stored?: StoredColumn;
  placeholder?: ColumnType;
}

/** As numbers, the keys `1.1` and `1.10` would be one row. */
function isTextKey(survey: FieldSurvey, profile: Profile): boolean {
  const type = inferType(profile) ?? "text";
  const isFraction = !isInteger(type) && (profile.scaleDigits > 0 || type === "double");
  return !survey.isOptional && !survey.typed && isNumeric(type) && isFraction;
}

/** Integers and dates keep their spelling as text, so stored ids still match those that are read. */
function mustBecomeText(profile: Profile, stored: StoredColumn | undefined): boolean {
  if (!stored || stored.isFixed || stored.keepsType) return false;
  const keepsSpelling = stored.isReplaced || isInteger(stored.type) || stored.type === "date";
  return keepsSpelling && stored.type !== "json" && !allFit(profile, stored.type);
}

export async function typeColumn(survey: FieldSurvey, input: TypingInput): Promise<Typing> {
  const { declared, usualSeparator, placeholder = "text" } = input;
  const wasUnclear = input.stored?.spelling === UNCLEAR && input.stored.type === "text";
  const stored = wasUnclear && input.stored?.isReplaced ? undefined : input.stored;
  const { readings, profile, saved, note, doubt } = chooseSpelling(survey, {
    type: declared ?? (wasUnclear ? undefined : stored?.type),
    saved: input.stored?.spelling,
    keepsValues: stored?.isReplaced === false,
    usualSeparator,
  });
  const staysText = input.isKey && !declared && !stored && isTextKey(survey, profile);
  const turnsText = input.isDocumentId && !declared && mustBecomeText(profile, stored);
  const chosen =
    staysText || turnsText ? "text" : await chooseType({ ...survey, profile }, declared, stored);
  const type = chosen ?? placeholder;
  const isNewText = chosen === "text" && !declared && !stored && survey.notation;
  const isStuck = wasUnclear && stored && !declared;
  const couldBeTyped = isStuck && (inferType(profile) ?? "text") !== "text";
  return {
    type,
    declared: declared !== undefined,
    readings: type === "text" || type === "json" ? [] : readings,
    allFit: allFit(profile, type),
    isUntyped: chosen === undefined,
    spelling: isStuck ? UNCLEAR : (saved ?? (wasUnclear ? "plain" : undefined)),
    note: type !== "text" && (!stored || (saved && saved !== stored.spelling)) ? note : undefined,
    warning: couldBeTyped
      ? "its earlier values were loaded as text. Run with --full-refresh to give it a type"
      : (doubt ?? (isNewText ? whyText({ ...profile, hints: survey.profile.hints }) : undefined)),
  };
}
