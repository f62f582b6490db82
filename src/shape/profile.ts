import type { Session } from "../engine/session.ts";
import { quoteName, type Sql } from "../engine/sql.ts";
import type { JsonField, TextField } from "./field.ts";
import { bareText, FORM, formOf, NO_VALUES, type Profile, profileAggregates } from "./inference.ts";
import { type Family, familiesToTry, HINT, hintOf, readAs } from "./readings.ts";

/** The profile from the `index`th group of `profileAggregates` in a row. */
function profileAt(row: (string | null)[], index: number): Profile {
  const [forms = 0, wholeDigits = 0, scaleDigits = 0, hints = 0] = row
    .slice(index * 4, index * 4 + 4)
    .map(Number);
  return { forms, wholeDigits, scaleDigits, hints };
}

/** The second pass, over a field whose values are not all spelt as in SQL. */
async function withReadings(
  db: Session,
  from: Sql,
  field: TextField | JsonField,
  { readings: [first, second], forms, ambiguous }: Family,
  profile: Profile,
): Promise<Profile> {
  const texts = [first, second].map(
    (reading, index) => `coalesce(${readAs(reading, "written", field.notation)}, '?') as t${index}`,
  );
  const formAt = (index: number) =>
    `${formOf({ kind: "text", name: field.name, text: "written" }, `t${index}`)} as form${index}`;
  const [hasFirst, hasSecond] = [`form0 & ${forms} > 0`, `form1 & ${forms} > 0`];
  const hint = `case when ${hasFirst} and ${hasSecond} then if(t0 = t1, 0, ${ambiguous})
    when ${hasFirst} then ${HINT[first]} when ${hasSecond} then ${HINT[second]} else 0 end`;
  const aggregates = [0, 1].flatMap((index) =>
    profileAggregates(`form${index}`, `t${index}`, hint),
  );
  const [row = []] = await db.texts(
    `select ${aggregates.join(", ")} from (select *, ${formAt(0)}, ${formAt(1)} from (select ${texts.join(", ")}
       from (select distinct ${bareText(field)} as written from ${from}) where written is not null))`,
  );
  // Whatever is outside the family is text here, except that JSON's objects and lists stay JSON.
  const read = (index: number) => {
    const found = profileAt(row, index);
    const others = found.forms & ~(forms | (field.kind === "text" ? FORM.blank : 0));
    const kept = (found.forms ^ others) | (profile.forms & FORM.nested);
    return { ...found, forms: kept | (others ? FORM.text : 0) };
  };
  return {
    ...profile,
    hints: profile.hints | read(0).hints,
    readings: { ...profile.readings, [first]: read(0), [second]: read(1) },
  };
}

/** Reads every value of these fields, in one pass over `from` unless they are spelt unusually. */
export async function profileFields(
  db: Session,
  from: Sql,
  fields: (TextField | JsonField)[],
): Promise<Map<string, Profile>> {
  const profiles = new Map<string, Profile>();
  if (fields.length === 0) return profiles;
  const texts = fields.map((field, index) => `${bareText(field)} as t${index}`);
  const forms = fields.map(
    (field, index) => `t${index}, ${formOf(field, `t${index}`)} as form${index}`,
  );
  const aggregates = fields.flatMap((field, index) =>
    profileAggregates(`form${index}`, `t${index}`, hintOf(field, `form${index}`, `t${index}`)),
  );
  const [row = []] = await db.texts(
    `select ${aggregates.join(", ")} from (select ${forms.join(", ")} from (select *, ${texts.join(", ")} from ${from}))`,
  );
  for (const [index, field] of fields.entries()) {
    let profile = profileAt(row, index);
    for (const family of familiesToTry(profile))
      profile = await withReadings(db, from, field, family, profile);
    profiles.set(field.name, profile);
  }
  return profiles;
}

/** The profile of the values that a column of the target already holds. */
export async function profileStored(db: Session, rows: Sql, name: string): Promise<Profile> {
  const from = `(select cast(${quoteName(name)} as text) as stored from ${rows})`;
  const profiles = await profileFields(db, from, [{ kind: "text", name, text: "stored" }]);
  return profiles.get(name) ?? NO_VALUES;
}
