import type { Session } from "../engine/session.ts";
import { literalPath, quoteText, type Sql, textList } from "../engine/sql.ts";
import { digitsOf, isFloating, isInstant } from "../model/types.ts";
import type { Batch, CopyBatch, CsvBatch, JsonBatch } from "../sources/batch.ts";
import type { SourceColumn } from "../sources/source.ts";
import type { Field, JsonField, Place, Relation } from "./field.ts";
import { parquetRelation } from "./parquet-relation.ts";

const PLACE_COLUMNS = { file_number: "integer", line: "bigint", record: "bigint" };
const SMALLEST_LINE_LIMIT = 2 ** 20;

function readSpool(
  batch: CopyBatch | CsvBatch | JsonBatch,
  columns: Record<string, string>,
  dialect: Sql,
): Sql {
  const lineLimit = Math.max(batch.longestRecordBytes + 1024, SMALLEST_LINE_LIMIT);
  const types = Object.entries(columns).map(([name, type]) => `${name}: '${type}'`);
  return `read_csv(${quoteText(literalPath(batch.path))}, columns = {${types.join(", ")}}, ${dialect},
    auto_detect = false, header = false, hive_partitioning = false, compression = 'none', new_line = '\\n',
    max_line_size = ${lineLimit}, buffer_size = ${Math.max(2 * lineLimit, 4 * SMALLEST_LINE_LIMIT)})`;
}

function textColumns(count: number): Record<string, string> {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index}`, "text"]));
}

function placeIn(files: string[]): Place {
  return { file: `${textList(files)}[file_number + 1]`, line: "line", record: "record" };
}

const COPY_ESCAPES = { b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };

function unescapeCopy(text: Sql): Sql {
  // PostgreSQL text has no NUL, so one can stand for a backslash meanwhile.
  const controls = Object.entries(COPY_ESCAPES).reduce(
    (sql, [letter, code]) => `replace(${sql}, '\\${letter}', chr(${code}))`,
    `replace(${text}, '\\\\', chr(0))`,
  );
  return `case when contains(${text}, '\\') then replace(${controls}, chr(0), '\\') else ${text} end`;
}

function copyRelation(batch: CopyBatch, columns: SourceColumn[]): Relation {
  const spool = readSpool(
    batch,
    { lead: "text", ...textColumns(columns.length) },
    String.raw`delim = '\t', quote = '', escape = '', nullstr = '\N'`,
  );
  const texts = columns.map(({ type }, index) => {
    const isPlain =
      digitsOf(type) || isFloating(type) || isInstant(type) || ["boolean", "uuid"].includes(type);
    return `${isPlain ? `f${index}` : unescapeCopy(`f${index}`)} as f${index}`;
  });
  const fields = columns.map(({ name, type, nativeType, decode }, index): Field => {
    const text = `f${index}`;
    const value = decode?.replaceAll("$value", text) ?? `try_cast(${text} as ${type})`;
    return { kind: "typed", name, type, nativeType, text, value };
  });
  return { from: `(select ${texts.join(", ")} from ${spool})`, fields, faults: [] };
}

function csvRelation(batch: CsvBatch): Relation {
  const dialect = `delim = ${quoteText(batch.delimiter)}, quote = '"', escape = '"', allow_quoted_nulls = false`;
  return {
    from: readSpool(batch, { ...PLACE_COLUMNS, ...textColumns(batch.header.length) }, dialect),
    fields: batch.header.map((name, index) => ({ kind: "text", name, text: `f${index}` })),
    place: placeIn(batch.files),
    faults: [],
  };
}

function jsonSpool(batch: JsonBatch): Sql {
  return readSpool(
    batch,
    { ...PLACE_COLUMNS, document: "text" },
    String.raw`delim = '\t', quote = '', escape = ''`,
  );
}

function jsonField(name: string, json: Sql): JsonField {
  return {
    kind: "json",
    name,
    json,
    text: `case when starts_with(${json}, '"') then ${json} ->> '$' else ${json} end`,
    isString: `starts_with(${json}, '"')`,
    isNested: `(starts_with(${json}, '{') or starts_with(${json}, '['))`,
  };
}

function jsonRelation(batch: JsonBatch, names: string[]): Relation {
  const pointers = names.map((name) => `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`);
  const values = names.map((_, index) => {
    const json = `nullif(extracted[${index + 1}]::text, 'null')`;
    return `, case when contains(${json}, '${batch.numberTag}')
      then regexp_replace(${json}, '"${batch.numberTag}([^"]*)"', '\\1', 'g') else ${json} end as f${index}`;
  });
  const extracted =
    names.length > 0 ? `, json_extract(document, ${textList(pointers)}) as extracted` : "";
  return {
    from: `(select file_number, line, record, keys ${values.join("")}
      from (select *, json_keys(document) as keys ${extracted} from ${jsonSpool(batch)}))`,
    fields: names.map((name, index) => jsonField(name, `f${index}`)),
    place: placeIn(batch.files),
    faults: [{ when: "len(keys) <> list_unique(keys)", reason: "it has the same key twice" }],
  };
}

/** A JSON batch's top-level keys in order of appearance, up to `limit` of them. */
export async function jsonKeys(db: Session, batch: JsonBatch, limit: number): Promise<string[]> {
  const rows = await db.texts(
    `select to_json(key) from (
       select file_number, record, unnest(keys) as key, generate_subscripts(keys, 1) as at_index
       from (select file_number, record, json_keys(document) as keys from ${jsonSpool(batch)}))
     group by key order by min((file_number::hugeint << 96) + (record::hugeint << 32) + at_index)
     limit ${limit}`,
  );
  // Quoted, since the driver would strip a byte order mark from the start of a key.
  return rows.map(([key]) => String(JSON.parse(key ?? '""')));
}

/** What a batch does not say of itself. */
export interface BatchFields {
  /** The columns of a COPY batch. */
  columns?: SourceColumn[];
  /** The keys to take from a JSON batch. */
  keys?: string[];
}

export async function relationOf(
  db: Session,
  batch: Batch,
  { columns = [], keys = [] }: BatchFields,
): Promise<Relation> {
  switch (batch.format) {
    case "copy":
      return copyRelation(batch, columns);
    case "csv":
      return csvRelation(batch);
    case "json":
      return jsonRelation(batch, keys);
    case "parquet":
      return parquetRelation(db, batch);
  }
}
