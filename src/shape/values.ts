import type { Session } from "../engine/session.ts";
import { quoteText, type Sql, textList } from "../engine/sql.ts";
import type { JsonField, TextField } from "./field.ts";
import { isList, isObject, jsonField } from "./json-field.ts";
import { elementsOf } from "./nesting.ts";

export type UntypedField = TextField | JsonField;

/**
 * Many fields as one, so that the SQL that tests values is planned once and meets each value once.
 * `from` has a row for each distinct `key` and `v`, and `seen`, which orders them by first appearance.
 */
export interface Values {
  from: Sql;
  /** Reads `v`. */
  field: UntypedField;
}

/** The fields in groups that can be stacked. */
export function alikeGroups(fields: UntypedField[]): [UntypedField, ...UntypedField[]][] {
  const groups = new Map<string, [UntypedField, ...UntypedField[]]>();
  for (const field of fields) {
    const kind = JSON.stringify([field.kind === "json" && field.tag, field.notation]);
    if (!groups.get(kind)?.push(field)) groups.set(kind, [field]);
  }
  return [...groups.values()];
}

/** Keyed by the fields' names. Only JSON, which may have members, is given an order. */
export function stack(from: Sql, fields: [UntypedField, ...UntypedField[]]): Values {
  const [first] = fields;
  const isJson = first.kind === "json";
  const values = fields.map((field) =>
    field.kind === "json" ? field.tagged : (field.surveyed ?? field.text),
  );
  const pairs = `select unnest(${textList(fields.map(({ name }) => name))}) as key, unnest([${values.join(", ")}]) as v, "#seen" as seen
    from (select *, ${isJson ? "row_number() over () << 24" : "0"} as "#seen" from ${from})`;
  return {
    field: isJson ? jsonField("", "v", first.tag, first.notation) : { ...first, text: "v" },
    from: `(select key, v, min(seen) as seen, false as is_bare from (${pairs}) where v is not null group by key, v)`,
  };
}

function membersIn(values: Values, elements: Sql): Values {
  const pairs = `select unnest(keys) as key, nullif(unnest(members)::text, 'null') as v, is_bare,
      (seen >> 24 << 24) + generate_subscripts(keys, 1) as seen
    from (select seen, is_bare, json_keys(element) as keys, json_extract(element, '$.*') as members from ${elements})`;
  return {
    ...values,
    from: `(select key, v, min(seen) as seen, bool_or(is_bare) as is_bare from (${pairs}) group by key, v)`,
  };
}

const under = ({ from }: Values, key: string): Sql =>
  `(from ${from} where key = ${quoteText(key)})`;

/** The members of the objects under a key. */
export function objectMembers(values: Values, key: string): Values {
  const objects = `(select seen, false as is_bare, v as element from ${under(values, key)} where ${isObject("v")})`;
  return membersIn(values, objects);
}

/** The fields of the child table's rows under a key. */
export function childMembers(values: Values, key: string, objects: "tables" | "columns"): Values {
  return membersIn(values, elementsOf(under(values, key), "v", objects, ["seen"]));
}

/** Without the objects and lists under these keys. */
export function scalarsOf(values: Values, keys: string[]): Values {
  if (keys.length === 0) return values;
  const isNested = `(${isObject("v")} or ${isList("v")}) and key in ${textList(keys)}`;
  return { ...values, from: `(from ${values.from} where not (${isNested}))` };
}

/** The driver would strip a byte order mark from the start of a bare key, so it is sent as JSON. */
export const KEY_AS_JSON = "to_json(key)";
export const parseKey = (json: string | null | undefined): string =>
  String(JSON.parse(json ?? '""'));

/** What the JSON under each key holds, in order of appearance; one key more than `most` if there are more. */
export async function shapesOf(db: Session, { from }: Values, most: number) {
  const tests = [isObject("v"), isList("v"), `${isList("v")} and v <> '[]'`, "is_bare"];
  const rows = await db.texts(
    `select ${KEY_AS_JSON}, ${tests.map((test) => `bool_or(${test})`).join(", ")}
     from ${from} group by key order by min(seen), key limit ${most + 1}`,
  );
  return rows.map(([key, ...flags]) => {
    const [hasObjects, hasLists, hasElements, isBare] = flags.map((flag) => flag === "true");
    return { key: parseKey(key), hasObjects, hasLists, hasElements, isBare };
  });
}
