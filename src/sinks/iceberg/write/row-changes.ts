import { stat } from "node:fs/promises";
import { PARQUET_OPTIONS } from "../../../engine/rows.ts";
import { nameList, quoteText, type Sql } from "../../../engine/sql.ts";
import { formatTable } from "../../../model/dataset.ts";
import { RowprintError } from "../../../model/errors.ts";
import { groupBy } from "../../../model/lists.ts";
import { findColumn } from "../../../model/target.ts";
import type { Column } from "../../../model/types.ts";
import { asColumns } from "../../../shape/evolution.ts";
import type { ChangeSet } from "../../../strategies/strategy.ts";
import { changedKeys, withChanges } from "../../changed-rows.ts";
import type { ContentFile, Entry } from "../format/manifest.ts";
import { fieldIdsOption } from "../format/types.ts";
import { columnsOf } from "../properties.ts";
import {
  FILE_PATH,
  indexDeletes,
  isData,
  partitionKey,
  POSITION,
  soleTarget,
} from "../read/deletes.ts";
import { filesFor } from "../read/pruning.ts";
import { readPositions, scan } from "../read/scan.ts";
import type { Contents } from "../table.ts";
import type { FileWriter } from "./file-writer.ts";

const CRUMB_BYTES = 256 * 2 ** 10;
const CRUMBS_TO_JOIN = 32;
/** Keeps one load from rewriting much of a table that has gone long without upkeep. */
const MOST_CRUMBS = 1024;

export type DeleteMode = "position" | "equality" | "copy_on_write";

export interface FileChanges {
  added: ContentFile[];
  removed: Entry[];
}

/** Those rows of some data files that have a changed key are in the temporary table `hits`. */
interface Hits {
  writer: FileWriter;
  contents: Contents;
  data: Entry[];
  /** Each file that has one, by its index in `data`. */
  touched: [index: number, entry: Entry][];
}

/** A row can be written again only if rowprint can write all of its columns. */
function requireWritable({ name, metadata }: Contents): void {
  const column = columnsOf(metadata).find(({ type }) => !type);
  if (!column) return;
  throw new RowprintError(
    "sink",
    `Column ${column.name} of ${formatTable(name)} has a type that rowprint does not write (a struct, a map or fixed bytes), so it cannot rewrite the table's rows`,
    { hint: "Only append to this table, or load into another." },
  );
}

/** Writes these data files' rows again, as the changes leave them. */
export async function rewrite(
  writer: FileWriter,
  contents: Contents,
  data: Entry[],
  changes: ChangeSet,
): Promise<FileChanges> {
  if (data.length === 0) return { added: [], removed: [] };
  requireWritable(contents);
  const rows = asColumns(
    await scan(writer.drafts.db, contents, data),
    columnsOf(contents.metadata),
    writer.columns,
  );
  return { added: await writer.write(withChanges(rows, writer.columns, changes)), removed: data };
}

async function writePositions(
  { drafts }: FileWriter,
  index: number,
  { file }: Entry,
): Promise<ContentFile> {
  const path = drafts.newPath();
  const records = await drafts.db.count(
    `copy (select ${quoteText(file.location)} as file_path, "#pos" as pos from temp.positions where "#file" = ${index} order by pos)
     to ${quoteText(path)} (${PARQUET_OPTIONS}, ${fieldIdsOption([FILE_PATH, POSITION])})`,
  );
  const bound = Buffer.from(file.location);
  return {
    content: "positions",
    location: path,
    format: "PARQUET",
    specId: file.specId,
    partition: file.partition,
    records,
    bytes: (await stat(path)).size,
    columns: new Map([
      [FILE_PATH.id, { values: BigInt(records), nulls: 0n, lower: bound, upper: bound }],
    ]),
    referenced: file.location,
  };
}

/** A data file keeps one delete file, which takes in the one before, and goes once it has no row left. */
async function deleteByPosition({ writer, contents, data, touched }: Hits): Promise<FileChanges> {
  const { db } = writer.drafts;
  const deletesOf = indexDeletes(contents.entries);
  const removed = touched.flatMap(([, entry]) =>
    deletesOf(entry).filter(({ file }) => soleTarget(file)),
  );
  const earlier =
    removed.length > 0 ? `union from ${await readPositions(db, contents, data, removed)}` : "";
  await db.run(
    `create or replace temp table positions as select "#file", "#pos" from temp.hits ${earlier} order by all`,
  );
  const counts = await db.texts(`select "#file", count(*) from temp.positions group by all`);
  const gone = new Map(counts.map(([index, count]) => [Number(index), Number(count)]));
  const added: ContentFile[] = [];
  for (const [index, entry] of touched) {
    if (gone.get(index) === entry.file.records) removed.push(entry);
    else added.push(await writePositions(writer, index, entry));
  }
  return { added, removed };
}

function asEqualityDeletes(files: ContentFile[]): FileChanges {
  const added = files.map((file) => ({
    ...file,
    content: "equality" as const,
    equalityIds: [...file.columns.keys()],
  }));
  return { added, removed: [] };
}

/** Each key is deleted in the partition that its row is in now. */
async function deleteByKey({ writer, touched }: Hits, key: string[]): Promise<FileChanges> {
  const groups = [...groupBy(touched, ([, { file }]) => partitionKey(file)).values()];
  const numbers = groups.flatMap((group, number) =>
    group.map(([index]) => `(${index}, ${number})`),
  );
  const keys = `(select distinct ${nameList(key)}, "#group" from temp.hits join (values ${numbers.join(", ")}) t("#file", "#group") using ("#file"))`;
  const placeOf = ([number]: (string | null)[]) =>
    groups[Number(number)]?.[0]?.[1].file ?? { specId: 0, partition: [] };
  return asEqualityDeletes(
    await writer.writeBy([`"#group"::text`], placeOf, keys, writer.fieldsNamed(key), [`"#group"`]),
  );
}

/** The stored columns that a changed row keeps, and so the only ones that must be read. */
function keptColumns({ columns }: FileWriter, { key, mark, update }: ChangeSet) {
  const isKept = (name: string) =>
    mark.count > 0 || (update.count > 0 && !findColumn(update.columns, name));
  return columns.filter(({ name }) => key.includes(name) || isKept(name));
}

async function findHits(
  { writer, contents, data }: Omit<Hits, "touched">,
  columns: Column[],
  keys: Sql,
  key: string[],
): Promise<Hits> {
  const { db } = writer.drafts;
  const marks = [
    { name: "#file", type: "integer" },
    { name: "#pos", type: "bigint" },
  ] as const;
  const rows = asColumns(
    await scan(db, contents, data),
    [...columnsOf(contents.metadata), ...marks],
    [...columns, ...marks],
  );
  await db.run(
    `create or replace temp table hits as from ${rows} semi join ${keys} using (${nameList(key)})`,
  );
  const found = await db.texts(`select distinct "#file" from temp.hits`);
  const indexes = new Set(found.map(([index]) => Number(index)));
  return {
    writer,
    contents,
    data,
    touched: [...data.entries()].filter(([index]) => indexes.has(index)),
  };
}

/** Iceberg deletes by no float and no list. */
function canDeleteByKey(writer: FileWriter, key: string[]): boolean {
  return writer
    .fieldsNamed(key)
    .every(({ type }) => typeof type === "string" && type !== "float" && type !== "double");
}

async function changeFiles(hits: Hits, changes: ChangeSet, mode: DeleteMode): Promise<FileChanges> {
  const { writer, contents } = hits;
  const touched = hits.touched.map(([, entry]) => entry);
  if (mode === "copy_on_write" || touched.length === 0)
    return rewrite(writer, contents, touched, changes);

  const isByKey = mode === "equality" && canDeleteByKey(writer, changes.key);
  const deletes = isByKey ? await deleteByKey(hits, changes.key) : await deleteByPosition(hits);
  if (changes.mark.count + changes.update.count === 0) return deletes;
  requireWritable(contents);
  const stored = asColumns("temp.hits", keptColumns(writer, changes), writer.columns);
  const rewritten = await writer.write(withChanges(stored, writer.columns, changes));
  return { ...deletes, added: [...deletes.added, ...rewritten] };
}

/** Bounds do not prune the files of scattered changes, so each load would open all that came before. */
function crumbsAmong({ metadata }: Contents, data: Entry[]): Entry[] {
  if (columnsOf(metadata).some(({ type }) => !type)) return [];
  const small = data.filter(({ file }) => file.bytes < CRUMB_BYTES);
  return [...groupBy(small, ({ file }) => partitionKey(file)).values()]
    .filter(({ length }) => length >= CRUMBS_TO_JOIN)
    .flat()
    .slice(0, MOST_CRUMBS)
    .toSorted((a, b) => a.sequence - b.sequence);
}

/** Applies a change set's deletes, marks and updates, and joins the tiny files that it has to read anyway. */
export async function changeRows(
  writer: FileWriter,
  contents: Contents,
  changes: ChangeSet,
  mode: DeleteMode,
): Promise<FileChanges> {
  const keys = changedKeys(changes);
  if (!keys || !contents.entries.some(isData)) return { added: [], removed: [] };
  const columns = writer.columns.filter(({ name }) => changes.key.includes(name));
  const data = await filesFor(writer.drafts.db, contents, { keys: { rows: keys, columns } });
  const crumbs = new Set(crumbsAmong(contents, data));
  const joined = await rewrite(writer, contents, [...crumbs], changes);
  const wanted = mode === "copy_on_write" ? columns : keptColumns(writer, changes);
  const others = data.filter((entry) => !crumbs.has(entry));
  const hits = await findHits({ writer, contents, data: others }, wanted, keys, changes.key);
  const { added, removed } = await changeFiles(hits, changes, mode);
  return { added: [...joined.added, ...added], removed: [...joined.removed, ...removed] };
}
