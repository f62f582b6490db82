import { type Column, type ColumnType, elementType } from "../model/types.ts";
import type { Session } from "./session.ts";
import { quoteName, quoteText, readParquet, type Sql } from "./sql.ts";

/** Rows in order, in Parquet files that each have these columns. Plain data. */
export interface Rows {
  files: string[];
  columns: Column[];
  count: number;
  /** The files have working columns too, which no reader may see. */
  hasOtherColumns?: boolean;
}

/** The type in which Parquet holds a value whole: it has no offset on a time, or µs in an interval. */
export function parquetType(type: ColumnType): ColumnType {
  const element = elementType(type);
  if (!["interval", "timetz"].includes(element ?? type)) return type;
  return element ? "text[]" : "text";
}

export function noRows(columns: Column[]): Rows {
  return { files: [], columns, count: 0 };
}

export function concatRows(columns: Column[], parts: Rows[]): Rows {
  return {
    columns,
    files: parts.flatMap((part) => (part.count > 0 ? part.files : [])),
    count: parts.reduce((sum, part) => sum + part.count, 0),
  };
}

/** The rows as a subquery. */
export function selectRows({ files, columns }: Rows): Sql {
  const list = columns.map(({ name, type }) => {
    const value = files.length > 0 ? quoteName(name) : "null";
    return `cast(${value} as ${type}) as ${quoteName(name)}`;
  });
  return `(select ${list.join(", ")} ${files.length > 0 ? `from ${readParquet(files)}` : "limit 0"})`;
}

/** A small dictionary limit gives up early on columns of unique values, such as row ids. */
export const PARQUET_OPTIONS =
  "format parquet, compression snappy, dictionary_size_limit 4096, write_bloom_filter false";

/** Writes these columns of a query to one file, even if there are no rows. */
export async function writeRows(
  db: Session,
  query: Sql,
  columns: Column[],
  path: string,
  options: Sql[] = [],
): Promise<Rows> {
  const list = columns.map(
    ({ name, type }) => `cast(${quoteName(name)} as ${parquetType(type)}) as ${quoteName(name)}`,
  );
  const count = await db.count(
    `copy (select ${list.join(", ")} from (${query})) to ${quoteText(path)} (${[PARQUET_OPTIONS, ...options].join(", ")})`,
  );
  return { files: [path], columns, count };
}
