import type { Session } from "../../../engine/session.ts";
import {
  literalPath,
  quoteName,
  quoteText,
  readParquet,
  type Sql,
  textList,
} from "../../../engine/sql.ts";
import { formatTable } from "../../../model/dataset.ts";
import { RowprintError } from "../../../model/errors.ts";
import { groupBy } from "../../../model/lists.ts";
import type { Entry } from "../format/manifest.ts";
import type { Field } from "../format/metadata.ts";
import { currentSchema, fieldOf } from "../format/schemas.ts";
import { engineType } from "../format/types.ts";
import { columnsOf } from "../properties.ts";
import type { Contents } from "../table.ts";
import { FILE_PATH, indexDeletes, isData, isGlobal, partitionKey, POSITION } from "./deletes.ts";

const NAME_MAPPING = "schema.name-mapping.default";

const column = ({ id }: Field) => `f${id}`;

function unreadable({ name }: Contents, what: string): RowprintError {
  return new RowprintError("sink", `${formatTable(name)} has ${what}, which rowprint cannot read`, {
    hint: "Rewrite the table's files as Parquet with another engine, as Spark's rewrite_data_files does.",
  });
}

/** These fields of the files, as `f1`, `f2` and so on, with `#file`, an index into `entries`, and `#pos`. */
async function readById(
  db: Session,
  contents: Contents,
  entries: Entry[],
  fields: Field[],
): Promise<Sql> {
  const other = entries.find(({ file }) => file.format.toLowerCase() !== "parquet");
  if (other) throw unreadable(contents, `the ${other.file.format} file ${other.file.location}`);
  const paths = await contents.files.localPaths(entries.map(({ file }) => file.location));
  // Only a table with a name mapping may have imported files, whose columns would all be read as NULL.
  if (NAME_MAPPING in contents.metadata.properties) {
    const imported = await db.text(
      `select file_name from parquet_schema(${textList(paths.map(literalPath))}) group by all having count(field_id) = 0`,
    );
    if (imported)
      throw unreadable(
        contents,
        `a file without field ids, ${entries[paths.indexOf(imported)]?.file.location}`,
      );
  }
  const schema = fields.map(
    (field) =>
      `${field.id}: {name: '${column(field)}', type: ${quoteText(engineType(field.type))}, default_value: null}`,
  );
  return `(select *, file_index::integer as "#file", file_row_number as "#pos" from ${readParquet(paths, [`schema = map {${schema.join(", ")}}`])})`;
}

/** A table of facts about each file, to join on `#file`. */
function factsOf(entries: Entry[]): Sql {
  const rows = entries.map(
    ({ file, sequence }, index) =>
      `(${index}, ${quoteText(file.location)}, ${sequence}::bigint, ${isGlobal(file) ? "null::text" : `'${partitionKey(file)}'`})`,
  );
  return `(values ${rows.join(", ")}) facts("#file", "#location", "#sequence", "#partition")`;
}

/** What these position delete files remove from the data files, as `#file` and `#pos`. */
export async function readPositions(
  db: Session,
  contents: Contents,
  data: Entry[],
  deletes: Entry[],
): Promise<Sql> {
  const rows = await readById(db, contents, deletes, [FILE_PATH, POSITION]);
  return `(select facts."#file", ${column(POSITION)} as "#pos" from ${rows} join ${factsOf(data)} on ${column(FILE_PATH)} = "#location")`;
}

function equalityFields(contents: Contents, { file }: Entry): Field[] {
  const { metadata } = contents;
  return (file.equalityIds ?? []).map((id) => {
    const field = fieldOf(metadata, id);
    if (field && metadata.schemas.some(({ fields }) => fields.some((it) => it.id === id)))
      return field;
    throw unreadable(contents, "equality deletes on a nested field");
  });
}

async function withoutEqual(
  db: Session,
  contents: Contents,
  deletes: [Entry, ...Entry[]],
): Promise<Sql> {
  const fields = equalityFields(contents, deletes[0]);
  const rows = await readById(db, contents, deletes, fields);
  const keys = fields.map(column);
  return `anti join (select ${keys.join(", ")}, "#partition" as scope, max("#sequence") as until
      from ${rows} join ${factsOf(deletes)} using ("#file") group by all) gone
    on ${keys.map((key) => `gone.${key} is not distinct from data.${key}`).join(" and ")}
      and gone.until > facts."#sequence" and coalesce(gone.scope = facts."#partition", true)`;
}

/** DuckDB ignores case, and would take one column for the other. */
function requireDistinctNames({ name: table }: Contents, fields: Field[]): void {
  const names = groupBy(["#file", "#pos", ...fields.map(({ name }) => name)], (name) =>
    name.toLowerCase(),
  );
  const alike = [...names.values()].find(({ length }) => length > 1);
  if (!alike) return;
  throw new RowprintError(
    "sink",
    `${formatTable(table)} has a column ${alike[1]}, which rowprint cannot tell from ${alike[0] === alike[1] ? "one of its own" : alike[0]}`,
    {
      hint: "Rename it with another engine. Its values follow its field id.",
    },
  );
}

/** The live rows of these data files, with `#file`, an index into `data`, and `#pos`. */
export async function scan(
  db: Session,
  contents: Contents,
  data = contents.entries.filter(isData),
): Promise<Sql> {
  const { fields } = currentSchema(contents.metadata);
  const columns = columnsOf(contents.metadata);
  requireDistinctNames(contents, fields);
  const shown = (value: (field: Field) => Sql) =>
    fields.map(
      (field, index) =>
        `cast(${value(field)} as ${columns[index]?.type ?? engineType(field.type)}) as ${quoteName(field.name)}`,
    );
  if (data.length === 0)
    return `(select ${[...shown(() => "null"), `0 as "#file", 0::bigint as "#pos"`].join(", ")} limit 0)`;

  const deletesOf = indexDeletes(contents.entries);
  const deletes = new Set<Entry>();
  for (const entry of data) for (const each of deletesOf(entry)) deletes.add(each);
  const positions = [...deletes].filter(({ file }) => file.content === "positions");
  const equalities = [...deletes].filter(({ file }) => file.content === "equality");
  const needed = new Map(
    [...fields, ...equalities.flatMap((it) => equalityFields(contents, it))].map((it) => [
      it.id,
      it,
    ]),
  );
  let rows = await readById(db, contents, data, [...needed.values()]);
  if (positions.length > 0)
    rows = `(from ${rows} anti join ${await readPositions(db, contents, data, positions)} using ("#file", "#pos"))`;
  for (const [first, ...rest] of groupBy(equalities, ({ file }) =>
    String(file.equalityIds),
  ).values()) {
    if (first)
      rows = `(select data.* from ${rows} data join ${factsOf(data)} using ("#file") ${await withoutEqual(db, contents, [first, ...rest])})`;
  }
  return `(select ${shown(column).join(", ")}, "#file", "#pos" from ${rows})`;
}

/** As `scan`, with the table's own columns alone. */
export async function readRows(db: Session, contents: Contents, data?: Entry[]): Promise<Sql> {
  return `(select * exclude ("#file", "#pos") from ${await scan(db, contents, data)})`;
}
