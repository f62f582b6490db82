import { keyField } from "../sources/batch.ts";
import type { Field, Relation } from "./field.ts";

/**
 * Makes JSON records a table's rows: they have no place, and their `keyField`s are not their own.
 * That of a masked field is dropped, since it holds the value in the clear.
 */
export function asDocuments(relation: Relation, isMasked: (name: string) => boolean): Relation {
  const subjects = new Map(relation.fields.map(({ name }) => [keyField(name), name]));
  const exactKeys = new Map<string, Field>();
  for (const field of relation.fields) {
    const subject = subjects.get(field.name);
    if (subject !== undefined && !isMasked(subject)) exactKeys.set(subject, field);
  }
  const fields = relation.fields.filter(({ name }) => !subjects.has(name));
  return { ...relation, fields, exactKeys, place: undefined };
}
