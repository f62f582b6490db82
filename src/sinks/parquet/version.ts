import { copyFile, link, mkdir, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { syncPath } from "../../engine/durable.ts";
import { noRows, type Rows, selectRows, writeRows } from "../../engine/rows.ts";
import type { Session } from "../../engine/session.ts";
import { nameList, quoteName, readParquet, sameKey, type Sql } from "../../engine/sql.ts";
import { hasCode } from "../../model/errors.ts";
import { findColumn, type TargetColumn } from "../../model/target.ts";
import type { Column } from "../../model/types.ts";
import { asColumns, changesColumns } from "../../shape/evolution.ts";
import type { ChangeSet } from "../../strategies/strategy.ts";
import type { TableChange } from "../sink.ts";
import type { TableFiles } from "./table-folder.ts";

type DataFile = TableFiles["files"][number];

/** What the table holds before the commit: files of ours, or rows of an adopted folder. */
export type Contents = { files: { path: string; rows: number }[] } | { adopted: Sql };

function withChanges(
  rows: Sql,
  columns: Column[],
  { key, update, delete: removed }: ChangeSet,
): Sql {
  const kept =
    removed.count > 0
      ? `(from ${rows} anti join ${selectRows(removed)} using (${nameList(key)}))`
      : rows;
  if (update.count === 0) return `from ${kept}`;
  const list = columns.map(({ name }) => {
    const column = quoteName(name);
    const value = findColumn(update.columns, name)
      ? `case when "#updated" then s.${column} else t.${column} end`
      : `t.${column}`;
    return `${value} as ${column}`;
  });
  return `select ${list.join(", ")} from (select *, row_number() over () as "#order" from ${kept}) t
    left join (select *, true as "#updated" from ${selectRows(update)}) s on ${sameKey(key, "s", "t")}
    order by "#order"`;
}

async function touchedFiles(
  db: Session,
  paths: string[],
  { key, update, delete: removed }: ChangeSet,
): Promise<Set<string | null>> {
  const keys = [update, removed]
    .filter(({ count }) => count > 0)
    .map((rows) => `select ${nameList(key)} from ${selectRows(rows)}`);
  if (keys.length === 0 || paths.length === 0) return new Set();
  const touched = await db.texts(
    `select distinct "#file" from ${readParquet(paths, ["filename = '#file'"])}
     semi join (${keys.join(" union all ")}) using (${nameList(key)})`,
  );
  return new Set(touched.flat());
}

/** Builds one version of a table in a folder that no reader can reach yet. */
export class VersionWriter {
  readonly #db: Session;
  readonly #folder: string;
  readonly #columns: Column[];
  readonly #files: DataFile[] = [];
  #created = 0;

  /** The folder's parent is named after the load, as are new files, so that no name is used twice. */
  constructor(db: Session, folder: string, columns: Column[]) {
    this.#db = db;
    this.#folder = folder;
    this.#columns = columns;
  }

  async write(contents: Contents, change: TableChange): Promise<DataFile[]> {
    await rm(this.#folder, { recursive: true, force: true });
    await mkdir(this.#folder, { recursive: true });
    if (!change.changes.replace) await this.#carryOver(contents, change);
    await this.#insert(change.changes.insert);
    // An empty table still shows its columns to a glob.
    if (this.#files.length === 0)
      await this.#addQuery(`from ${selectRows(noRows(this.#columns))}`, { evenIfEmpty: true });
    await syncPath(this.#folder);
    await syncPath(dirname(this.#folder));
    await syncPath(dirname(dirname(this.#folder)));
    return this.#files;
  }

  async #carryOver(contents: Contents, { target, evolution, changes }: TableChange): Promise<void> {
    const rewrite = (rows: Sql, stored: TargetColumn[]) =>
      this.#addQuery(withChanges(asColumns(rows, stored, this.#columns), this.#columns, changes));
    if ("adopted" in contents) return rewrite(contents.adopted, target.columns);

    const files = contents.files.filter(({ rows }) => rows > 0);
    const paths = files.map(({ path }) => path);
    // Most readers take the columns from the first file, so every file must have them all.
    const touched = changesColumns(evolution)
      ? new Set(paths)
      : await touchedFiles(this.#db, paths, changes);
    for (const { path, rows } of files) {
      if (touched.has(path)) {
        await rewrite(readParquet([path]), target.columns);
      } else {
        await link(path, join(this.#folder, basename(path)));
        this.#files.push({ name: basename(path), rows });
      }
    }
  }

  async #insert(rows: Rows): Promise<void> {
    const isReady = !rows.hasOtherColumns && isDeepStrictEqual(rows.columns, this.#columns);
    for (const file of rows.count > 0 ? rows.files : []) {
      if (isReady) await this.#addFile(file);
      else
        await this.#addQuery(`from ${asColumns(readParquet([file]), rows.columns, this.#columns)}`);
    }
  }

  #newPath(): string {
    return join(
      this.#folder,
      `${basename(dirname(this.#folder))}-${String(this.#created++).padStart(5, "0")}.parquet`,
    );
  }

  async #addFile(staged: string): Promise<void> {
    const path = this.#newPath();
    try {
      await link(staged, path);
    } catch (error) {
      if (!hasCode(error, "EXDEV")) throw error;
      await copyFile(staged, path);
    }
    await this.#keep(path, await this.#db.count(`select count(*) from ${readParquet([path])}`));
  }

  async #addQuery(query: Sql, { evenIfEmpty = false } = {}): Promise<void> {
    const path = this.#newPath();
    const { count } = await writeRows(this.#db, query, this.#columns, path);
    if (count > 0 || evenIfEmpty) await this.#keep(path, count);
    else await rm(path);
  }

  async #keep(path: string, rows: number): Promise<void> {
    await syncPath(path);
    this.#files.push({ name: basename(path), rows });
  }
}
