import { type Document, Long, ObjectId } from "mongodb";
import { formatTable } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import { parseInstant } from "../../model/time.ts";
import { type ColumnType, isNumeric } from "../../model/types.ts";
import type { ReadRequest } from "../source.ts";
import { isNumber, memberOf, membersOf, sendable, TYPE, type Value } from "./bson.ts";
import { kindOf } from "./chunks.ts";
import { lettersOf } from "./document-json.ts";
import type { View } from "./view.ts";

// The pipeline applies the exact bounds. These conditions only leave out what is surely beyond them.

/** A query would take any other name for a path or an operator. */
const isPlainName = (field: string) => /^[^$.][^.]*$/.test(field);

/** BSON values at or a little beyond a bound, downwards for -1 and upwards for 1. */
function valuesNear(text: string, type: ColumnType | undefined, side: -1 | 1, view: View) {
  if (type === "timestamptz") {
    const instant = parseInstant(text);
    return instant ? [new Date(Date.parse(instant) + Math.max(side, 0))] : [];
  }
  if (type && isNumeric(type)) {
    const whole = /^-?\d{1,18}(?=(\.\d*)?$)/.exec(text)?.[0];
    return whole ? [Long.fromBigInt(BigInt(whole) + BigInt(side))] : [];
  }
  if (type !== "text") return [];
  if (/^[\da-f]{24}$/.test(text)) return [new ObjectId(text)];
  return view.collection.hasCollation ? [] : [text];
}

/** Keeps NULL, a missing field and values of any other kind. */
function without(field: string, comparison: Document): Document {
  return { [field]: { $not: comparison } };
}

/** What the server can apply of the request's cursor and range. */
export function boundConditions(view: View, { cursor, range, targetTypes }: ReadRequest) {
  const bounds = [
    cursor && ([cursor.column, cursor.from, -1] as const),
    range && ([range.column, range.from, -1] as const),
    range && ([range.column, range.to, 1] as const),
  ].filter((bound) => bound !== undefined);
  const types = new Map(targetTypes);
  return bounds
    .filter(([field]) => isPlainName(field))
    .flatMap(([field, text, side]) =>
      valuesNear(text, types.get(field), side, view).map((value) =>
        without(field, side < 0 ? { $lt: value } : { $gt: value }),
      ),
    );
}

async function extreme(view: View, field: string, order: -1 | 1, filter: Document = {}) {
  const [row] = await view.find({ filter, sort: new Map([[field, order]]), limit: 1 });
  return memberOf(row, field);
}

/** The field that the manifest means, which may spell it as the target does. */
export async function cursorField(view: View, written: string): Promise<string> {
  const order = view.collection.type === "collection" ? { sort: { _id: -1 } } : {};
  const recent = await view.find({ ...order, limit: 20 });
  const names = recent.flatMap((row) => membersOf(row).map(([name]) => name));
  if (names.includes(written)) return written;
  return names.find((name) => lettersOf(name) === lettersOf(written)) ?? written;
}

/** Numbers in a column of text would sort 10 before 9, and rows would be missed. */
export async function requireOrderedIds(view: View, type: ColumnType | undefined): Promise<void> {
  const [lowest, highest] = [await extreme(view, "_id", 1), await extreme(view, "_id", -1)];
  if (!lowest || !highest) return;
  const isOrdered = (id: Value) =>
    isNumber(id)
      ? type !== "text" && (id.type === TYPE.int || id.type === TYPE.long)
      : id.type === TYPE.objectId || id.type === TYPE.string || id.type === TYPE.date;
  if (kindOf(lowest) === kindOf(highest) && isOrdered(lowest) && isOrdered(highest)) return;
  throw new RowprintError(
    "source",
    `_id cannot be the cursor of ${formatTable(view.collection)}: its values are not all integers, all ObjectIds, all dates or all strings`,
    { hint: "Choose another incremental_column, or use incremental_strategy: cdc." },
  );
}

/**
 * Leaves what is written during the read to the next one. Otherwise a late chunk could raise the
 * cursor past a change that an early chunk has missed.
 */
export async function ceilingConditions(view: View, field: string, filter: Document) {
  const highest = isPlainName(field) ? await extreme(view, field, -1, filter) : undefined;
  const isScalar = highest && highest.type !== TYPE.array && highest.type !== TYPE.regex;
  const value = isScalar ? sendable(highest) : undefined;
  return value === undefined ? [] : [without(field, { $gt: value })];
}
