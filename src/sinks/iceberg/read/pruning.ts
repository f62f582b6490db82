import type { Session } from "../../../engine/session.ts";
import { quoteName, quoteText, type Sql } from "../../../engine/sql.ts";
import { findColumn } from "../../../model/target.ts";
import type { Column } from "../../../model/types.ts";
import type { Narrowing } from "../../../strategies/strategy.ts";
import type { Entry } from "../format/manifest.ts";
import { currentSchema } from "../format/schemas.ts";
import { columnType, engineType } from "../format/types.ts";
import {
  compareValues,
  fromBytes,
  hasReliableBounds,
  parseValue,
  type Value,
  valueText,
} from "../format/values.ts";
import type { Contents } from "../table.ts";
import { isData } from "./deletes.ts";

/** Keys are summed up as this many ranges, so that a few far apart do not span every file. */
const RANGES = 256;

interface Bounded {
  id: number;
  type: string;
}

function boundedField({ metadata }: Contents, name: string): Bounded | undefined {
  const { id, type } = findColumn(currentSchema(metadata).fields, name) ?? {};
  return id !== undefined && typeof type === "string" && hasReliableBounds(type)
    ? { id, type }
    : undefined;
}

function boundsOf({ file }: Entry, { id, type }: Bounded): [lower?: Value, upper?: Value] {
  const { lower, upper } = file.columns.get(id) ?? {};
  return [lower && fromBytes(lower, type), upper && fromBytes(upper, type)];
}

async function withKeys(
  db: Session,
  contents: Contents,
  data: Entry[],
  rows: Sql,
  { name, type }: Column,
) {
  const field = boundedField(contents, name);
  if (!field || columnType(field.type) !== type) return data;
  const key = quoteName(name);
  const texts = await db.texts(
    `select ${valueText(`min(${key})`, field.type)}, ${valueText(`max(${key})`, field.type)}
     from (select ${key}, ntile(${RANGES}) over (order by ${key}) as "#range" from ${rows} where ${key} is not null) group by "#range"`,
  );
  const ranges = texts.map((range) => range.map((text) => parseValue(text ?? "", field.type)));
  return data.filter((entry) => {
    const [lower, upper] = boundsOf(entry, field);
    const isBelow = (a: Value | undefined, b: Value | undefined) =>
      a !== undefined && b !== undefined && compareValues(a, b) < 0;
    return ranges.some(([from, to]) => !isBelow(upper, from) && !isBelow(to, lower));
  });
}

async function fromValue(
  db: Session,
  contents: Contents,
  data: Entry[],
  { column, value }: NonNullable<Narrowing["from"]>,
) {
  const field = boundedField(contents, column);
  // A cursor in a text column may be compared as a number or a time.
  if (!field || field.type === "string") return data;
  const text = await db.text(
    `select ${valueText(`try_cast(${quoteText(value)} as ${engineType(field.type)})`, field.type)}`,
  );
  if (text === null) return data;
  const from = parseValue(text, field.type);
  return data.filter((entry) => {
    const [, upper] = boundsOf(entry, field);
    return (
      upper === undefined ||
      entry.file.columns.get(field.id)?.nulls !== 0n ||
      compareValues(upper, from) >= 0
    );
  });
}

/** The data files whose bounds allow a row that is needed. */
export async function filesFor(
  db: Session,
  contents: Contents,
  { keys, from }: Narrowing = {},
): Promise<Entry[]> {
  let data = contents.entries.filter(isData);
  if (from && data.length > 1) data = await fromValue(db, contents, data, from);
  for (const column of keys?.columns ?? [])
    if (keys && data.length > 1) data = await withKeys(db, contents, data, keys.rows, column);
  return data;
}
