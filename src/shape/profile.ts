import type { Session } from "../engine/session.ts";
import { quoteName, type Sql } from "../engine/sql.ts";
import type { JsonField, TextField } from "./field.ts";
import { bareText, FORM, formOf, NO_VALUES, type Profile, profileAggregates } from "./inference.ts";
import { jsonField } from "./json-field.ts";
import {
  DATE_FAMILY,
  type Family,
  HINT,
  hintOf,
  mustTry,
  NUMBER_FAMILY,
  readAs,
} from "./readings.ts";

type Untyped = TextField | JsonField;

/**
 * Alike fields as one: a row for each distinct value, with `field`, the index, and `t`, its bare
 * text. So the SQL that tests values is planned once, however many fields there are.
 */
function stack(from: Sql, first: Untyped, fields: Untyped[]): { from: Sql; field: Untyped } {
  const values = fields.map((field) => (field.kind === "json" ? field.tagged : field.text));
  const field: Untyped =
    first.kind === "json" ? jsonField("", "v", first.tag, first.notation) : { ...first, text: "v" };
  const pairs = `select unnest(range(${fields.length})) as field, unnest([${values.join(", ")}]) as v from ${from}`;
  return {
    field,
    from: `(select *, ${bareText(field)} as t from (select distinct * from (${pairs}) where v is not null))`,
  };
}

/** Each field's profiles, from a query of `field` and one or more `profileAggregates`. */
async function profilesFrom(db: Session, query: Sql): Promise<Map<number, Profile[]>> {
  const rows = (await db.texts(`${query} group by field`)).map((row) => row.map(Number));
  return new Map(
    rows.map(([field = 0, ...numbers]) => [
      field,
      Array.from({ length: numbers.length / 4 }, (_, index) => {
        const [forms = 0, wholeDigits = 0, scaleDigits = 0, hints = 0] = numbers.slice(index * 4);
        return { forms, wholeDigits, scaleDigits, hints };
      }),
    ]),
  );
}

/** The second pass: a profile for each of the family's readings. */
function readingsQuery({ from, field }: ReturnType<typeof stack>, family: Family): Sql {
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
  return `select field, ${aggregates.join(", ")}
    from (select *, ${formAt(0)}, ${formAt(1)} from (select field, ${texts.join(", ")} from ${from}))`;
}

function withReadings(plain: Profile, field: Untyped, family: Family, found: Profile[]): Profile {
  const readings = { ...plain.readings };
  for (const [at, reading] of family.readings.entries()) {
    const read = found[at] ?? NO_VALUES;
    // Whatever is outside the family is text here, except that JSON's objects and lists stay JSON.
    const others = read.forms & ~(family.forms | (field.kind === "text" ? FORM.blank : 0));
    const forms = (read.forms ^ others) | (plain.forms & FORM.nested) | (others ? FORM.text : 0);
    readings[reading] = { ...read, forms };
  }
  return { ...plain, readings, hints: plain.hints | (found[0]?.hints ?? 0) };
}

async function profileAlike(db: Session, from: Sql, first: Untyped, fields: Untyped[]) {
  const all = stack(from, first, fields);
  const aggregates = profileAggregates("form", "t", hintOf(all.field, "form", "t"));
  const plain = await profilesFrom(
    db,
    `select field, ${aggregates.join(", ")} from (select *, ${formOf(all.field, "t")} as form from ${all.from})`,
  );
  const profiled = fields.map((field, index) => ({
    field,
    profile: plain.get(index)?.[0] ?? NO_VALUES,
  }));
  for (const family of [NUMBER_FAMILY, DATE_FAMILY]) {
    const spelt = profiled.filter(({ profile }) => mustTry(family, profile));
    if (spelt.length === 0) continue;
    const stacked = stack(
      from,
      first,
      spelt.map(({ field }) => field),
    );
    const found = await profilesFrom(db, readingsQuery(stacked, family));
    for (const [index, each] of spelt.entries())
      each.profile = withReadings(each.profile, each.field, family, found.get(index) ?? []);
  }
  return profiled;
}

/** Reads every value of these fields. */
export async function profileFields(
  db: Session,
  from: Sql,
  fields: Untyped[],
): Promise<Map<string, Profile>> {
  const kindOf = (field: Untyped) =>
    JSON.stringify([field.kind === "json" && field.tag, field.notation]);
  const profiles = new Map<string, Profile>();
  for (const first of new Map(fields.map((field) => [kindOf(field), field])).values()) {
    const alike = fields.filter((field) => kindOf(field) === kindOf(first));
    for (const { field, profile } of await profileAlike(db, from, first, alike))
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
