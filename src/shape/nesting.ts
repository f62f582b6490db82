import type { Sql } from "../engine/sql.ts";
import type { Field, JsonField, Relation } from "./field.ts";
import {
  COLUMN_TAG,
  isList,
  isObject,
  jsonField,
  memberField,
  tagNumbers,
  withMembers,
} from "./json-field.ts";
import { memberName } from "./names.ts";

/** How the rows of one table in one batch nest. The survey finds it, and staging follows it. */
export interface Outline {
  /** Fields whose objects and lists go elsewhere, so that only their scalars stay. */
  nested: string[];
  /** Objects whose members become fields of this table, outermost first. */
  objects: { field: string; keys: string[] }[];
  children: { field: string; keys: string[]; outline: Outline }[];
}

export const FLAT: Outline = { nested: [], objects: [], children: [] };

export function jsonFieldNamed({ fields }: Relation, name: string): JsonField {
  const field = fields.find((each) => each.name === name);
  if (field?.kind !== "json")
    throw new Error(`The outline names ${name}, which is not a JSON field`);
  return field;
}

/** Makes typed JSON columns among these fields readable as the fields of a record are. */
export function withJsonColumns(relation: Relation, names: readonly string[]): Relation {
  const columns: Sql[] = [];
  const faults = [...relation.faults];
  const fields = relation.fields.map((field, index) => {
    if (field.kind !== "typed" || !names.includes(field.name)) return field;
    columns.push(`${tagNumbers(field)} as j${index}`);
    faults.push({
      when: `${field.value} is null and ${field.text} is not null`,
      reason: `its column ${field.name} is not valid JSON`,
    });
    return jsonField(field.name, `j${index}`, COLUMN_TAG);
  });
  if (columns.length === 0) return relation;
  return {
    ...relation,
    fields,
    faults,
    from: `(select *, ${columns.join(", ")} from ${relation.from})`,
  };
}

/** Records were checked as they were spooled, but a database's JSON may repeat a key. */
function repeatedKeys(object: Sql, { tag }: JsonField): Relation["faults"] {
  const when = `list_transform([json_keys(${object})], lambda keys: len(keys) <> list_unique(keys))[1]`;
  return tag === COLUMN_TAG ? [{ when, reason: "an object in it has the same key twice" }] : [];
}

function objectIn({ tagged }: JsonField): Sql {
  return `case when ${isObject(tagged)} then ${tagged} end`;
}

/** Adds the members of a field's objects as fields. */
function withObject(relation: Relation, field: JsonField, keys: string[]): Relation {
  const prefix = `m${relation.fields.length}_`;
  const members = keys.map((key, index) =>
    memberField(memberName(field.name, key), prefix + index, field.tag, field.notation),
  );
  return {
    ...relation,
    from: withMembers(relation.from, objectIn(field), keys, prefix, field.tag),
    fields: [...relation.fields, ...members],
    faults: [...relation.faults, ...repeatedKeys(objectIn(field), field)],
  };
}

/**
 * A subquery with a row for each element of the lists in `json`, and for each object if those
 * become tables too. It has `list_index`, the `carried` columns, and `element`, which is always an
 * object: anything else is wrapped as its member `value`.
 */
export function elementsOf(
  from: Sql,
  json: Sql,
  objects: "tables" | "columns",
  carried: Sql[] = [],
): Sql {
  const kept = carried.map((column) => `${column}, `).join("");
  const items = `select ${kept} ${isList(json)} as is_list,
      case when ${isList(json)} then json_extract(${json}, '$[*]')::text[] else [${json}] end as items
    from ${from} where ${isList(json)} ${objects === "tables" ? `or ${isObject(json)}` : ""}`;
  return `(select ${kept} case when is_list then position - 1 end as list_index, not ${isObject("item")} as is_bare,
      case when ${isObject("item")} then item else concat('{"value":', coalesce(item, 'null'), '}') end as element
    from (select ${kept} is_list, unnest(items) as item, generate_subscripts(items, 1) as position from (${items})))`;
}

/** The rows of the child table of `parent`, from its `elementsOf`. */
export function childRelation(elements: Sql, parent: JsonField, keys: string[]): Relation {
  return {
    from: withMembers(elements, "element", keys, "f", parent.tag),
    fields: keys.map((key, index) => memberField(key, `f${index}`, parent.tag, parent.notation)),
    faults: repeatedKeys("element", parent),
  };
}

/** The field as its own table's column sees it. */
function scalarPart(field: JsonField): JsonField {
  const scalar = `case when not ${field.isNested} then ${field.tagged} end`;
  const text = `case when not ${field.isNested} then ${field.text} end`;
  return { ...jsonField(field.name, scalar, field.tag, field.notation), text };
}

/** The relation with the fields that the outline gives it; `columns` are their scalar parts. */
export function unfold(
  relation: Relation,
  { nested, objects }: Outline,
): Relation & { columns: Field[] } {
  const unfolded = objects.reduce(
    (sofar, { field, keys }) => withObject(sofar, jsonFieldNamed(sofar, field), keys),
    withJsonColumns(relation, nested),
  );
  const columns = unfolded.fields.map((field) =>
    field.kind === "json" && nested.includes(field.name) ? scalarPart(field) : field,
  );
  return { ...unfolded, columns };
}
