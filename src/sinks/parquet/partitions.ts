import { quoteName, quoteText, readParquet, type Sql } from "../../engine/sql.ts";
import { RowprintError } from "../../model/errors.ts";
import { findColumn } from "../../model/target.ts";
import { type Column, elementType, isInstant, isInteger } from "../../model/types.ts";
import { snakeCase } from "../../shape/names.ts";
import { parsePartitionField, type PartitionField } from "../partitioning.ts";

const NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__";
const LONGEST_FOLDER_BYTES = 255;
const TIME_FORMATS = new Map([
  ["year", "%Y"],
  ["month", "%Y-%m"],
  ["day", "%Y-%m-%d"],
  ["hour", "%Y-%m-%d-%H"],
]);

/** One level of folders, as in `name=value`. */
export interface Level {
  name: string;
  value: Sql;
  /** The column that the folders stand for, and that the files therefore lack. */
  column?: Column;
}

/** A data file, and the values of the folders above it. */
export interface LiveFile {
  path: string;
  bytes: number;
  name: string;
  rows: number;
  partition: (string | null)[];
}

function valueOf({ transform, width }: PartitionField, { name, type }: Column): Sql | undefined {
  const column = quoteName(name);
  const format = TIME_FORMATS.get(transform);
  if (format) return isInstant(type) ? `strftime(${column}, '${format}')` : undefined;
  if (elementType(type) || type === "json" || type === "blob") return undefined;
  if (transform === "identity") return `${column}::text`;
  if (transform === "bucket")
    return `(('0x' || left(md5(${column}::text), 8))::bigint % ${width})::text`;
  if (type === "text") return `left(${column}, ${width})`;
  return isInteger(type)
    ? `(${column}::hugeint - (${column} % ${width} + ${width}) % ${width})::text`
    : undefined;
}

export function levelsOf(partitionBy: string[], columns: Column[]): Level[] {
  const refuse = (problem: string) =>
    new RowprintError("sink", `sink.options.partition_by ${problem}`, {
      hint: "Name columns of the table: a date or timestamp for year, month, day and hour, and text or an integer for truncate.",
    });
  const taken = columns.map(({ name }) => name.toLowerCase());
  const levels = partitionBy.map((written): Level => {
    const field = parsePartitionField(written);
    const column =
      findColumn(columns, field.column) ?? findColumn(columns, snakeCase(field.column));
    const value = column && valueOf(field, column);
    if (!column) throw refuse(`names the column ${field.column}, which the table does not have`);
    if (!value) throw refuse(`has ${written}, but ${column.name} is ${column.type}`);
    if (field.transform === "identity") return { name: column.name, value, column };
    const name = `${column.name}_${field.transform}`;
    if (taken.includes(name.toLowerCase()))
      throw refuse(`has ${written}, whose folders would be named like the column ${name}`);
    return { name, value };
  });
  if (new Set(levels.map(({ name }) => name)).size < levels.length)
    throw refuse("has an entry twice");
  if (levels.filter(({ column }) => column).length === columns.length && levels.length > 0)
    throw refuse("leaves no column for the files");
  return levels;
}

export function folderOf(levels: Level[], values: (string | null)[]): string[] {
  // DuckDB takes `*` for a pattern, and a plain `null` for NULL.
  const encoded = (text: string) =>
    encodeURIComponent(text).replaceAll(
      /\*|^n(?=ull$)/gi,
      (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`,
    );
  return levels.map(({ name }, index) => {
    const value = values[index] ?? null;
    if (value === NULL_FOLDER) {
      throw new RowprintError("bad_data", `Readers would take the ${name} "${value}" for NULL`, {
        hint: `Partition by "bucket(16, ${name})" instead, or change the value.`,
      });
    }
    const folder = `${encoded(name)}=${value === null ? NULL_FOLDER : encoded(value)}`;
    if (folder.length <= LONGEST_FOLDER_BYTES) return folder;
    throw new RowprintError("limit", `A value of ${name} is too long for a folder's name`, {
      hint: `Partition by "bucket(16, ${name})" or "truncate(8, ${name})" instead.`,
    });
  });
}

/** The files' rows, with the columns that their folders stand for, and `#file`. */
export function readFiles(files: LiveFile[], columns: Column[], levels: Level[]): Sql {
  const read = readParquet(
    files.map(({ path }) => path),
    ["filename = '#file'"],
  );
  if (!levels.some(({ column }) => column) || files.every(({ rows }) => rows === 0)) return read;
  const list = columns.map(({ name, type }) => {
    const level = levels.findIndex(({ column }) => column?.name === name);
    return level < 0
      ? quoteName(name)
      : `cast("#folders"[${level + 1}] as ${type}) as ${quoteName(name)}`;
  });
  const folders = files.map(
    ({ path, partition }) =>
      `(${quoteText(path)}, [${partition.map((value) => (value === null ? "null" : quoteText(value))).join(", ")}]::text[])`,
  );
  return `(select ${list.join(", ")}, "#file" from ${read} join (values ${folders.join(", ")}) t("#file", "#folders") using ("#file"))`;
}
