import { lstat, mkdir, readFile, readlink, rename, rm, rmdir, symlink } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { unescape as decodePercents } from "node:querystring";
import { z } from "zod";
import { createFile, ifPresent, listFolder, replaceFile, syncPath } from "../../engine/durable.ts";
import type { TableName } from "../../model/dataset.ts";
import { hasCode } from "../../model/errors.ts";
import { newId } from "../../model/ids.ts";
import type { Load } from "../../model/load.ts";
import { StoredType, TableState, unreadableState } from "../../model/table-state.ts";
import { LoadRecord } from "../load-record.ts";
import { targetChanged } from "../sink.ts";
import type { LiveFile } from "./partitions.ts";

export const METADATA_FOLDER = "_rowprint";

const TableFiles = z.object({
  name: z.string(),
  columns: z.array(z.object({ name: z.string(), type: StoredType })),
  partition_by: z.array(z.string()).default([]),
  /** Each name is a path below the table's folder, and `partition` has the values of its folders. */
  files: z.array(
    z.object({
      name: z.string(),
      rows: z.int(),
      partition: z.array(z.string().nullable()).default([]),
    }),
  ),
});
export type TableFiles = z.infer<typeof TableFiles>;

const CommitRecord = z.object({
  /** Null where only a position moved. */
  load: LoadRecord.nullable(),
  state: TableState,
  /** The table and its children, as far as they exist. */
  tables: z.array(TableFiles),
  /** The folder under `.versions` that holds exactly their files; null while there is no table. */
  version_folder: z.string().nullable(),
  /** The one before, while a reader that is listing it could mistake a part for the whole. */
  previous_folder: z.string().nullable(),
});
export type CommitRecord = z.infer<typeof CommitRecord>;

const CURRENT = ".current";
const RECORD_NAME = /^\d{10}\.json$/;

function percentEncoded(text: string, unsafe: RegExp): string {
  return text.replaceAll(
    unsafe,
    (char) => `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`,
  );
}

/** A name as one step of a path, which no glob or Hive reader takes for anything else. */
function pathStep(name: string): string {
  return percentEncoded(name, /[/\\%*?[=\0]|^\.|^_(?=rowprint$)/g);
}

/**
 * A table and its children on disk. Numbered commit records say what they hold. Each version is a
 * folder of hard links to their files. Every table's path leads through one symbolic link to the
 * current version, so that they all change at once.
 */
export class TableFolder {
  readonly table: TableName;
  /** What readers glob. */
  readonly path: string;
  readonly #root: string;
  readonly #metadata: string;

  constructor(root: string, table: TableName) {
    const steps = [table.schema, table.name].filter(Boolean).map(pathStep);
    this.table = table;
    this.#root = root;
    this.path = join(root, ...steps);
    this.#metadata = join(
      root,
      METADATA_FOLDER,
      steps.map((step) => percentEncoded(step, /\./g)).join("."),
    );
  }

  static async list(root: string): Promise<TableFolder[]> {
    const entries = await listFolder(join(root, METADATA_FOLDER));
    return entries
      .filter((entry) => !entry.startsWith("."))
      .toSorted()
      .map((entry) => {
        const [name = "", schema = ""] = entry.split(".").map(decodeURIComponent).toReversed();
        return new TableFolder(root, { schema, name });
      });
  }

  #versionPath(...steps: string[]): string {
    return join(this.#metadata, ".versions", ...steps);
  }

  /** Where one version keeps the files of the table, or of the child, with this name. */
  filesPath(version: string, name: string): string {
    return this.#versionPath(version, pathStep(name));
  }

  filesOf({ version_folder }: CommitRecord, { name, files }: TableFiles): LiveFile[] {
    const folder = this.filesPath(version_folder ?? "", name);
    return files.map((file) => ({ ...file, path: join(folder, file.name) }));
  }

  /** The names that tables of this schema cannot take. */
  static async namesIn(root: string, schema: string): Promise<string[]> {
    return (await listFolder(join(root, pathStep(schema)))).map((name) => decodePercents(name));
  }

  #recordPath(version: number): string {
    return join(this.#metadata, `${String(version).padStart(10, "0")}.json`);
  }

  /** The commit records' paths, newest first. */
  async recordPaths(): Promise<string[]> {
    const names = (await listFolder(this.#metadata)).filter((name) => RECORD_NAME.test(name));
    return names
      .toSorted()
      .toReversed()
      .map((name) => join(this.#metadata, name));
  }

  async #read<T>(path: string, shape: z.ZodType<T>): Promise<T> {
    try {
      return shape.parse(JSON.parse(await readFile(path, "utf8")));
    } catch (cause) {
      throw unreadableState(this.table, path, cause);
    }
  }

  async latest(): Promise<CommitRecord | undefined> {
    const [path] = await this.recordPaths();
    return path === undefined ? undefined : this.#read(path, CommitRecord);
  }

  async findLoad(loadId: string): Promise<Load | undefined> {
    for (const path of await this.recordPaths()) {
      const { load } = await this.#read(path, CommitRecord.pick({ load: true }));
      if (load?.load_id === loadId) return load;
    }
    return undefined;
  }

  /** The commit itself. */
  async addRecord(record: CommitRecord): Promise<void> {
    await mkdir(this.#metadata, { recursive: true });
    try {
      await createFile(this.#recordPath(record.state.version), JSON.stringify(record));
    } catch (error) {
      throw hasCode(error, "EEXIST") ? targetChanged(this.table) : error;
    }
    await syncPath(dirname(this.#metadata));
  }

  /** Shows the latest version to readers. Gives the new place of a folder that stood in the way. */
  async publish({ version_folder, tables }: CommitRecord): Promise<string | undefined> {
    if (version_folder === null) return undefined;
    const current = join(this.#metadata, CURRENT);
    await this.#link(current, this.#versionPath(version_folder));
    let movedTo: string | undefined;
    for (const { name } of tables) {
      const { path } = new TableFolder(this.#root, { ...this.table, name });
      movedTo = (await this.#link(path, join(current, pathStep(name)))) ?? movedTo;
    }
    return movedTo;
  }

  async #link(path: string, to: string): Promise<string | undefined> {
    const parent = dirname(path);
    const destination = relative(parent, to);
    const present = await ifPresent(lstat(path));
    if (present?.isSymbolicLink() && (await readlink(path)) === destination) return undefined;

    const draft = this.#versionPath("link");
    await mkdir(parent, { recursive: true });
    await rm(draft, { force: true });
    await symlink(destination, draft);
    const movedTo = present?.isDirectory() ? await this.#moveAside(path) : undefined;
    await rename(draft, path);
    await syncPath(parent);
    return movedTo;
  }

  async #moveAside(path: string): Promise<string | undefined> {
    if ((await listFolder(path)).length === 0) {
      await rmdir(path);
      return undefined;
    }
    const place = join(this.#metadata, `.adopted-${newId()}`);
    await rename(path, place);
    return place;
  }

  /** Removes the files of a load that will not commit. */
  discard(loadId: string): Promise<void> {
    return rm(this.#versionPath(loadId), { recursive: true, force: true });
  }

  /** Removes what no reader can reach, and cuts an older record down to its ledger row. */
  async tidy({ version_folder, previous_folder, state }: CommitRecord): Promise<void> {
    for (const name of await listFolder(this.#versionPath())) {
      if (name !== version_folder && name !== previous_folder)
        await rm(this.#versionPath(name), { recursive: true, force: true });
    }
    if (state.version <= 2) return;
    const older = this.#recordPath(state.version - 2);
    await replaceFile(
      older,
      JSON.stringify(await this.#read(older, CommitRecord.pick({ load: true }))),
    );
  }
}
