import { randomUUID } from "node:crypto";
import { link, mkdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { syncPath } from "../../engine/durable.ts";
import { noRows, selectRows, writeRows } from "../../engine/rows.ts";
import type { Session } from "../../engine/session.ts";
import { nameList, readParquet, type Sql } from "../../engine/sql.ts";
import type { Column } from "../../model/types.ts";
import { linkOrCopy } from "../../storage/local.ts";
import { isS3 } from "../../storage/location.ts";
import { writePartitioned, writeSized } from "../sized-files.ts";
import { folderOf, type Level, type LiveFile } from "./partitions.ts";
import type { TableFiles } from "./table-folder.ts";

type Partition = LiveFile["partition"];

/** Puts the files of one version of a table in a folder that no reader can reach yet. */
export class FileWriter {
  readonly #db: Session;
  readonly #folder: string;
  readonly #columns: Column[];
  readonly #levels: Level[];
  readonly #files: TableFiles["files"] = [];
  readonly #folders = new Set<string>();

  /** The folder's parent is named after the version, as are new files, so that no name is used twice. */
  constructor(db: Session, folder: string, columns: Column[], levels: Level[]) {
    this.#db = db;
    this.#folder = folder;
    this.#columns = columns;
    this.#levels = levels;
  }

  async start(): Promise<void> {
    await rm(this.#folder, { recursive: true, force: true });
    await this.#pathOf("file");
  }

  async #pathOf(name: string): Promise<string> {
    const path = join(this.#folder, name);
    if (!this.#folders.has(dirname(path))) await mkdir(dirname(path), { recursive: true });
    for (let folder = dirname(path); folder.startsWith(this.#folder); folder = dirname(folder))
      this.#folders.add(folder);
    return path;
  }

  /** A file of the version before. On S3 it stays where it is. */
  async keep({ path, name, rows, partition }: LiveFile): Promise<void> {
    if (!isS3(path)) await link(path, await this.#pathOf(name));
    this.#files.push({ name, rows, partition });
  }

  async #add(partition: Partition, place: (path: string) => Promise<unknown>): Promise<void> {
    const own = `${basename(dirname(this.#folder))}-${String(this.#files.length).padStart(5, "0")}.parquet`;
    const name = [...(partition.length > 0 ? folderOf(this.#levels, partition) : []), own].join(
      "/",
    );
    const path = await this.#pathOf(name);
    await place(path);
    await syncPath(path);
    this.#files.push({
      name,
      partition,
      rows: await this.#db.count(`select count(*) from ${readParquet([path])}`),
    });
  }

  /** A staged file that has just the table's columns, which is not partitioned. */
  take(staged: string): Promise<void> {
    return this.#add([], (path) => linkOrCopy(staged, path));
  }

  async write(rows: Sql): Promise<void> {
    const folder = join(this.#folder, ".drafts");
    const drafts = { db: this.#db, newPath: () => join(folder, randomUUID()) };
    const stored = this.#columns
      .map(({ name }) => name)
      .filter((name) => !this.#levels.some(({ column }) => column?.name === name));
    await mkdir(folder);
    const files =
      this.#levels.length > 0
        ? await writePartitioned(
            drafts,
            rows,
            stored,
            this.#levels.map(({ value }) => value),
          )
        : (await writeSized(drafts, `select ${nameList(stored)} from ${rows}`)).map((path) => ({
            path,
            values: [],
          }));
    for (const file of files) await this.#add(file.values, (path) => rename(file.path, path));
    await rm(folder, { recursive: true });
  }

  async finish(): Promise<TableFiles["files"]> {
    // An empty table still shows its columns to a glob.
    if (this.#files.length === 0)
      await this.#add([], (path) =>
        writeRows(this.#db, `from ${selectRows(noRows(this.#columns))}`, this.#columns, path),
      );
    for (const folder of [...this.#folders, dirname(this.#folder), dirname(dirname(this.#folder))])
      await syncPath(folder);
    return this.#files;
  }
}
