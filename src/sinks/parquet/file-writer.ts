import { link, mkdir, readdir, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { syncPath } from "../../engine/durable.ts";
import { noRows, PARQUET_OPTIONS, selectRows, writeRows } from "../../engine/rows.ts";
import type { Session } from "../../engine/session.ts";
import { nameList, quoteText, readParquet, type Sql } from "../../engine/sql.ts";
import { formatCount } from "../../model/counts.ts";
import { RowprintError } from "../../model/errors.ts";
import type { Column } from "../../model/types.ts";
import { linkOrCopy } from "../../storage/local.ts";
import { isS3 } from "../../storage/location.ts";
import { folderOf, type Level, type LiveFile } from "./partitions.ts";
import type { TableFiles } from "./table-folder.ts";

export const FULL_FILE_BYTES = 128 * 2 ** 20;
const MOST_PARTITIONS = 10_000;
const PARTITION = "rowprint_partition_number";

type Partition = LiveFile["partition"];

/** In the order in which DuckDB numbered them. */
async function filesIn(folder: string): Promise<string[]> {
  return (await readdir(folder))
    .toSorted((a, b) => a.length - b.length || a.localeCompare(b))
    .map((name) => join(folder, name));
}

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
    const draft = join(this.#folder, ".draft");
    const stored = this.#columns.filter(
      ({ name }) => !this.#levels.some(({ column }) => column?.name === name),
    );
    const list = nameList(stored.map(({ name }) => name));
    if (this.#levels.length === 0) return this.#writeSized(`select ${list} from ${rows}`, []);

    const partitions = await this.#findPartitions(rows);
    await this.#db.run(
      `copy (select ${list}, ${PARTITION} from unpartitioned join partitions using ("#folders") order by ${PARTITION}, unpartitioned.rowid)
       to ${quoteText(draft)} (${PARQUET_OPTIONS}, partition_by (${PARTITION}))`,
    );
    for (const [number, partition] of partitions.entries()) {
      for (const file of await filesIn(join(draft, `${PARTITION}=${number}`))) {
        // DuckDB cannot both partition and limit the size of files.
        if ((await stat(file)).size > 2 * FULL_FILE_BYTES)
          await this.#writeSized(`from ${readParquet([file])}`, partition);
        else await this.#add(partition, (path) => rename(file, path));
      }
    }
    await rm(draft, { recursive: true, force: true });
  }

  async #writeSized(query: Sql, partition: Partition): Promise<void> {
    const draft = join(this.#folder, ".sized");
    const count = await this.#db.count(
      `copy (${query}) to ${quoteText(draft)} (${PARQUET_OPTIONS}, file_size_bytes ${FULL_FILE_BYTES})`,
    );
    for (const file of count > 0 ? await filesIn(draft) : [])
      await this.#add(partition, (path) => rename(file, path));
    await rm(draft, { recursive: true, force: true });
  }

  /** Fills the temporary tables `unpartitioned` and `partitions`. */
  async #findPartitions(rows: Sql): Promise<Partition[]> {
    const values = this.#levels.map(({ value }) => value).join(", ");
    await this.#db.run(
      `create or replace temp table unpartitioned as select *, to_json([${values}])::text as "#folders" from ${rows}`,
    );
    const count = await this.#db.count(
      `create or replace temp table partitions as
       select *, row_number() over (order by "#folders") - 1 as ${PARTITION} from (select distinct "#folders" from unpartitioned)`,
    );
    if (count > MOST_PARTITIONS) {
      throw new RowprintError(
        "limit",
        `This load would write ${formatCount(count)} partitions, and the most is ${formatCount(MOST_PARTITIONS)}`,
        {
          hint: 'Make sink.options.partition_by coarser, as with month(COLUMN) or "bucket(16, COLUMN)".',
        },
      );
    }
    const texts = await this.#db.texts(`select "#folders" from partitions order by ${PARTITION}`);
    return texts.map(([json]) => JSON.parse(json ?? "") as Partition);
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
