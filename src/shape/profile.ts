import type { Session } from "../engine/session.ts";
import { quoteName, type Sql } from "../engine/sql.ts";
import type { JsonField, TextField } from "./field.ts";
import { bareText, formOf, NO_VALUES, type Profile, profileAggregates } from "./inference.ts";

/** Reads every value of these fields, in one pass over `from`. */
export async function profileFields(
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

/** The profile of the values that a column of the target already holds. */
export async function profileStored(db: Session, rows: Sql, name: string): Promise<Profile> {
  const from = `(select cast(${quoteName(name)} as text) as stored from ${rows})`;
  const profiles = await profileFields(db, from, [{ kind: "text", name, text: "stored" }]);
  return profiles.get(name) ?? NO_VALUES;
}
