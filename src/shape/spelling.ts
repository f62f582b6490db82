import { type ColumnType, isInstant, isNumeric } from "../model/types.ts";
import type { Notation } from "../sources/batch.ts";
import {
  FORM,
  inferType,
  mergeProfiles,
  NUMBERS,
  type Profile,
  type Reading,
  underReading,
} from "./inference.ts";
import { DATE_FAMILY, type Family, HINT, NUMBER_FAMILY } from "./readings.ts";
import type { FieldSurvey } from "./survey.ts";

/** Saved for a column that is text only because its spelling could not be told. */
export const UNCLEAR = "unclear";
/** Saved for a column that has had values in both readings. */
const MIXED = "mixed";

/** How a column's numbers or dates are read. Plain data. */
export interface Spelling {
  /** None where the values are read as they stand; two where each value must settle it alone. */
  readings: Reading[];
  /** Of the values, so read. */
  profile: Profile;
  /** For the next load. */
  saved?: string;
  /** How it was read, where that is worth telling. */
  note?: string;
  /** Why the column is text, and the way out. */
  doubt?: string;
}

export interface SpellingInput {
  /** The type that the column has or is declared to have. */
  type: ColumnType | undefined;
  saved: string | undefined;
  /** Earlier loads' values stay in the column. */
  keepsValues: boolean;
  /** What the table's other columns use. */
  usualSeparator: Reading | undefined;
}

const DOUBTS = {
  number: `its numbers could have a decimal point or a decimal comma. Set source.options.decimal_separator to "." or ","`,
  date: "day and month cannot be told apart in its dates. Set source.options.date_format, such as DD/MM/YYYY or MM/DD/YYYY",
  year: "its dates have two-digit years. Set source.options.date_format, such as DD/MM/YY or MM/DD/YY",
};

const READINGS = {
  point: "a decimal point",
  comma: "a decimal comma",
  day_first: "the day before the month",
  month_first: "the month before the day",
};

const shownBy = ({ hints }: Profile, { readings }: Family) =>
  readings.filter((reading) => hints & HINT[reading]);

/** The decimal separator of a table's columns of numbers, if they agree. */
export function usualSeparator(fields: FieldSurvey[]): Reading | undefined {
  const shown = fields.flatMap(({ profile, notation }) =>
    shownBy(profile, NUMBER_FAMILY).filter(
      (reading) =>
        // A workbook's number cells have a point whatever its text cells have.
        !(notation?.origin === "workbook" && reading === "point") &&
        isNumeric(inferType(underReading(profile, reading)) ?? "text"),
    ),
  );
  return new Set(shown).size === 1 ? shown[0] : undefined;
}

function familyOf(profile: Profile, type: ColumnType | undefined): Family | undefined {
  const { hints, forms } = profile;
  if (type) return isNumeric(type) ? NUMBER_FAMILY : isInstant(type) ? DATE_FAMILY : undefined;
  // Under the format YYYYMMDD, a few ids in a column may look like dates.
  const isOnlyChance = forms & NUMBERS && inferType(underReading(profile, "day_first")) === "text";
  if (hints & HINT.speltDate && !isOnlyChance) return DATE_FAMILY;
  return hints & HINT.speltNumber || forms & NUMBERS ? NUMBER_FAMILY : undefined;
}

function fromOptions(family: Family, notation: Notation): Reading | undefined {
  const { decimalSeparator, dateFormat = "" } = notation;
  if (family === NUMBER_FAMILY)
    return decimalSeparator && (decimalSeparator === "," ? "comma" : "point");
  // A format with the year first, or with names of months, says nothing of 01/02/2030.
  const first = /^(?:%[aA]|[^%])*%([dm])[^%]*%[dm]/.exec(dateFormat)?.[1];
  return first === undefined ? undefined : first === "d" ? "day_first" : "month_first";
}

/** What `1.234` and `1,234` mean where nothing else in their column tells. */
function fromSurroundings(
  { hints }: Profile,
  { origin }: Notation,
  earlier: Reading | undefined,
  usual: Reading | undefined,
): Reading | undefined {
  if (earlier) return usual && usual !== earlier ? undefined : earlier;
  // Semicolons, and numbers typed into a workbook as text, are signs of another locale.
  if (hints & HINT.speltNumber || origin) return usual;
  return usual === "comma" ? undefined : "point";
}

/** One reading if it is settled; both if it is not. */
function settle(
  family: Family,
  profile: Profile,
  notation: Notation,
  input: SpellingInput,
): Pick<Spelling, "readings" | "saved"> {
  const only = (reading: Reading) => ({ readings: [reading], saved: reading });
  const option = fromOptions(family, notation);
  if (option)
    return profile.hints & (HINT[option] | family.ambiguous)
      ? only(option)
      : { readings: [option] };
  const earlier = family.readings.find((reading) => reading === input.saved);
  const shown = shownBy(profile, family);
  const contradicts = input.saved === MIXED || shown.some((each) => earlier && each !== earlier);
  // What one kind of file shows does not settle the numbers of another kind.
  const known = shown[0] ?? (earlier === input.usualSeparator ? undefined : earlier);
  const against = known === "point" ? HINT.leansToComma : known === "comma" ? HINT.leansToPoint : 0;
  if (shown.length > 1 || profile.hints & against || (contradicts && input.keepsValues))
    return { readings: family.readings, saved: MIXED };
  if (shown[0]) return only(shown[0]);
  if (!(profile.hints & family.ambiguous)) return { readings: [family.readings[0]] };
  const likely =
    family === NUMBER_FAMILY
      ? fromSurroundings(profile, notation, earlier, input.usualSeparator)
      : earlier;
  // What the values did not show is not saved.
  return { readings: likely ? [likely] : family.readings };
}

export function chooseSpelling({ profile, notation }: FieldSurvey, input: SpellingInput): Spelling {
  const asWritten = { readings: [], profile };
  const unclear = (doubt: string): Spelling =>
    profile.hints & HINT.words || profile.forms & FORM.nested
      ? asWritten
      : { readings: [], profile: withText(profile), saved: UNCLEAR, doubt };
  if (!notation) return asWritten;
  if (!input.type && profile.hints & HINT.shortYear) return unclear(DOUBTS.year);
  const family = familyOf(profile, input.type);
  if (!family) return asWritten;

  const { readings, saved } = settle(family, profile, notation, input);
  const [first = "point", second] = readings;
  const read = underReading(profile, first);
  if (second) {
    if (!input.type) return unclear(family === NUMBER_FAMILY ? DOUBTS.number : DOUBTS.date);
    return {
      readings,
      saved,
      profile: withText(mergeProfiles(read, underReading(profile, second))),
    };
  }
  const isRespelt = profile.readings?.[first] !== undefined || first === "comma";
  const isPlain =
    family === NUMBER_FAMILY &&
    first === "point" &&
    !(profile.hints & (HINT.speltNumber | HINT.code));
  const hasOrder = profile.hints & (family.ambiguous | HINT[first] | HINT.code);
  const signs = profile.hints & HINT.code ? ", and brackets or a closing minus as negative" : "";
  const note = isRespelt && hasOrder && !isPlain ? READINGS[first] + signs : undefined;
  return { readings: isRespelt ? readings : [], saved, note, profile: read };
}

function withText(profile: Profile): Profile {
  return { ...profile, forms: profile.forms | FORM.text };
}

/** Why a new column is text, where its user probably expects another type. */
export function whyText({ forms, hints, typedLead }: Profile): string | undefined {
  if (hints & HINT.withUnit && !(hints & HINT.words))
    return "its numbers have currency or percent signs, which a number would lose";
  if (typedLead <= 0 || !(forms & FORM.text) || hints & HINT.leadingZero) return undefined;
  return "most of its values have a type, but some do not fit it. To quarantine those rows instead, declare the type under `columns`";
}
