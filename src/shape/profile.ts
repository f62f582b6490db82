import type { Session } from "../engine/session.ts";
import { quoteName, type Sql, textList } from "../engine/sql.ts";
import { bareText, FORM, formOf, NO_VALUES, type Profile, profileAggregates } from "./inference.ts";
import {
  DATE_FAMILY,
  type Family,
  HINT,
  hintOf,
  mustTry,
  NUMBER_FAMILY,
  readAs,
} from "./readings.ts";
import { KEY_AS_JSON, parseKey, stack, type UntypedField, type Values } from "./values.ts";

const withText = ({ from, field }: Values): Sql =>
  `(select key, v, ${bareText(field)} as t from ${from} where v is not null)`;

/** Each key's profiles, from one or more `profileAggregates`. */
async function profilesFrom(
  db: Session,
  aggregates: Sql[],
  from: Sql,
): Promise<Map<string, Profile[]>> {
  const rows = await db.texts(
    `select ${KEY_AS_JSON}, ${aggregates.join(", ")} from ${from} group by key`,
  );
  return new Map(
    rows.map(([key, ...numbers]) => [
      parseKey(key),
      Array.from({ length: numbers.length / 5 }, (_, index) => {
        const [forms = 0, wholeDigits = 0, scaleDigits = 0, hints = 0, typedLead = 0] = numbers
          .slice(index * 5)
          .map(Number);
        return { forms, wholeDigits, scaleDigits, hints, typedLead };
      }),
    ]),
  );
}

/** The second pass: a profile for each of the family's readings. */
function profileReadings(db: Session, values: Values, keys: string[], family: Family) {
  const { field } = values;
  const { readings, forms, ambiguous } = family;
  const texts = readings.map(
    (each, at) => `coalesce(${readAs(each, "t", field.notation)}, '?') as t${at}`,
  );
  const formAt = (at: number) =>
    `${formOf({ kind: "text", name: "", text: "t" }, `t${at}`)} as form${at}`;
  const [hasFirst, hasSecond] = [`form0 & ${forms} > 0`, `form1 & ${forms} > 0`];
  const hint = `case when ${hasFirst} and ${hasSecond} then if(t0 = t1, 0, ${ambiguous})
    when ${hasFirst} then ${HINT[readings[0]]} when ${hasSecond} then ${HINT[readings[1]]} else 0 end`;
  const aggregates = [0, 1].flatMap((at) => profileAggregates(`form${at}`, `t${at}`, hint));
  const read = `select key, ${texts.join(", ")} from ${withText(values)} where key in ${textList(keys)}`;
  return profilesFrom(db, aggregates, `(select *, ${formAt(0)}, ${formAt(1)} from (${read}))`);
}

function withReadings(
  plain: Profile,
  field: UntypedField,
  family: Family,
  found: Profile[],
): Profile {
  const readings = { ...plain.readings };
  for (const [at, reading] of family.readings.entries()) {
    const read = found[at] ?? NO_VALUES;
    // Whatever is outside the family is text here, except that JSON's objects and lists stay JSON.
    const others = read.forms & ~(family.forms | (field.kind === "text" ? FORM.blank : 0));
    const forms = (read.forms ^ others) | (plain.forms & FORM.nested) | (others ? FORM.text : 0);
    readings[reading] = { ...read, forms };
  }
  const hints = plain.hints | (found[0]?.hints ?? 0);
  const isInDoubt = (hints & (HINT.twoNumbers | HINT.point | HINT.comma)) === HINT.twoNumbers;
  const origin = field.notation?.origin;
  const lean = origin === "workbook" ? 0 : origin ? HINT.leansToComma : HINT.leansToPoint;
  return { ...plain, readings, hints: hints | (isInDoubt ? lean : 0) };
}

/** Reads every value. A key that has only NULL gets no profile. */
export async function profileValues(db: Session, values: Values): Promise<Map<string, Profile>> {
  const { field } = values;
  const plain = await profilesFrom(
    db,
    profileAggregates("form", "t", hintOf(field, "form", "t")),
    `(select *, ${formOf(field, "t")} as form from ${withText(values)})`,
  );
  const profiles = new Map([...plain].map(([key, [profile = NO_VALUES]]) => [key, profile]));
  for (const family of [NUMBER_FAMILY, DATE_FAMILY]) {
    const spelt = [...profiles].filter(([, profile]) => mustTry(family, profile));
    if (spelt.length === 0) continue;
    const found = await profileReadings(
      db,
      values,
      spelt.map(([key]) => key),
      family,
    );
    for (const [key, profile] of spelt)
      profiles.set(key, withReadings(profile, field, family, found.get(key) ?? []));
  }
  return profiles;
}

/** The profile of the values that a column of the target already holds. */
export async function profileStored(db: Session, rows: Sql, name: string): Promise<Profile> {
  const text = `cast(${quoteName(name)} as text)`;
  const profiles = await profileValues(db, stack(rows, [{ kind: "text", name, text }]));
  return profiles.get(name) ?? NO_VALUES;
}
