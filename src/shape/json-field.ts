import type { Session } from "../engine/session.ts";
import { type Sql, textList } from "../engine/sql.ts";
import type { Notation } from "../sources/batch.ts";
import type { JsonField, TypedField } from "./field.ts";

/** `tagged` is evaluated several times, so it should be a column. JSON's null must be NULL in it. */
export function jsonField(name: string, tagged: Sql, tag: string, notation?: Notation): JsonField {
  const isQuoted = `starts_with(${tagged}, '"')`;
  const isNumber = `starts_with(${tagged}, '"${tag}')`;
  const json = `case when contains(${tagged}, '${tag}')
    then regexp_replace(${tagged}, '"${tag}([^"]*)"', '\\1', 'g') else ${tagged} end`;
  const string = `case when contains(${tagged}, '\\') then ${tagged} ->> '$' else replace(${tagged}, '"', '') end`;
  return {
    kind: "json",
    name,
    notation,
    tag,
    tagged,
    json,
    text: `case when ${isQuoted} and not ${isNumber} then ${string} else ${json} end`,
    isString: `(${isQuoted} and not ${isNumber})`,
    isNested: `(${isObject(tagged)} or ${isList(tagged)})`,
  };
}

export const isObject = (json: Sql): Sql => `starts_with(${json}, '{')`;
export const isList = (json: Sql): Sql => `starts_with(${json}, '[')`;

/** A member that `withMembers` has added. */
export function memberField(
  name: string,
  column: string,
  tag: string,
  notation?: Notation,
): JsonField {
  return { ...jsonField(name, column, tag, notation), text: `${column}_text` };
}

/**
 * A subquery that adds the members of a JSON object as columns: `prefix` and the key's index. Their
 * texts are worked out in one place, since wide tables take long to plan otherwise.
 */
export function withMembers(
  from: Sql,
  object: Sql,
  keys: readonly string[],
  prefix: string,
  tag: string,
): Sql {
  if (keys.length === 0) return from;
  const pointers = keys.map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`);
  const members = keys.flatMap((_, index) => [
    `nullif(members[${index + 1}]::text, 'null') as ${prefix}${index}`,
    `texts[${index + 1}] as ${prefix}${index}_text`,
  ]);
  // Whichever list no one reads is never worked out.
  const texts = `json_extract_string(${object}, ${textList(pointers)})`;
  const untagged = `list_transform(texts, lambda text: regexp_replace(text, '^${tag}|"${tag}([^"]*)"', '\\1', 'g'))`;
  const lists = `select *, json_extract(${object}, ${textList(pointers)}) as members, ${texts} as texts from ${from}`;
  return `(select * exclude (members, texts), ${members.join(", ")}
    from (select * replace (case when contains(${object}, '${tag}') then ${untagged} else texts end as texts) from (${lists})))`;
}

/** The keys of these JSON objects, in order of appearance; one more than `most` if there are more. */
export async function distinctKeys(
  db: Session,
  from: Sql,
  object: Sql,
  most: number,
): Promise<string[]> {
  const rows = await db.texts(
    `select to_json(key) from (
       select first_row, unnest(keys) as key, generate_subscripts(keys, 1) as position from (
         select keys, min(row) as first_row
         from (select json_keys(${object}) as keys, row_number() over () as row from ${from}) group by keys))
     group by key order by min((first_row << 24) + position) limit ${most + 1}`,
  );
  // Quoted, since the driver would strip a byte order mark from the start of a key.
  return rows.map(([key]) => String(JSON.parse(key ?? '""')));
}

/** No data is likely to hold this. A batch of JSON records brings a tag of its own. */
export const COLUMN_TAG = "rowprintqzjxnumber";

/** Long, tiny, in exponent form, with a trailing zero, or minus zero. It may also match in a string. */
const FRAGILE_NUMBER = String.raw`\d[\d.]{15,}|\d[eE]|\.\d*0\b|0\.0000|-0\b`;
const JSON_TOKEN = String.raw`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*|[^"\d-]+`;

/** A typed JSON column's value, compact and with `COLUMN_TAG` on its fragile numbers. */
export function tagNumbers({ value }: Pick<TypedField, "value">): Sql {
  const text = `cast(${value} as text)`;
  const tokens = `list_transform(regexp_extract_all(${text}, '${JSON_TOKEN}'), lambda token:
    case when regexp_matches(token, '^-?\\d') then '"${COLUMN_TAG}' || token || '"' else token end)`;
  const tagged = `case when regexp_matches(${text}, '${FRAGILE_NUMBER}') then array_to_string(${tokens}, '') else ${text} end`;
  return `nullif(json(${tagged})::text, 'null')`;
}
