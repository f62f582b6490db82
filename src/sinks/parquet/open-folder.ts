import { existsSync } from "node:fs";
import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { glob } from "tinyglobby";
import { crashPoint } from "../../engine/crash-point.ts";
import { listFolder } from "../../engine/durable.ts";
import type { Session } from "../../engine/session.ts";
import { literalPath, type Sql, textList } from "../../engine/sql.ts";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import type { Load } from "../../model/load.ts";
import { NO_STATE, type TableState } from "../../model/table-state.ts";
import type { StoredTable, Target } from "../../model/target.ts";
import { type Column, parseType } from "../../model/types.ts";
import { changesColumns, evolvedColumns } from "../../shape/evolution.ts";
import { engineQueries, type Queries } from "../queries.ts";
import {
  type Commit,
  type LoadOfTable,
  type OpenSink,
  type TableChange,
  targetChanged,
} from "../sink.ts";
import { type CommitRecord, type TableFiles, TableFolder } from "./table-folder.ts";
import { type Contents, joinable, readSaved, writeVersion } from "./version.ts";
import { exposeFolder } from "./views.ts";

function filesNamed(record: CommitRecord | undefined, { name }: TableName): TableFiles | undefined {
  return record?.tables.find((table) => table.name === name);
}

function storedTable(record: CommitRecord | undefined, table: TableName): StoredTable {
  const { columns = [], files = [] } = filesNamed(record, table) ?? {};
  return {
    table,
    columns: columns.map(({ name, type }) => ({ name, type, nativeType: type })),
    hasRows: files.some(({ rows }) => rows > 0),
  };
}

function changesAnything({ changes, evolution }: TableChange): boolean {
  const { replace, insert, mark, update, delete: removed } = changes;
  return (
    replace ||
    changesColumns(evolution) ||
    [insert, mark, update, removed].some(({ count }) => count > 0)
  );
}

export class OpenFolder implements OpenSink {
  readonly db: Session;
  readonly #root: string;
  readonly #partitionBy: string[];
  readonly #mayWrite: boolean;
  readonly #warn: (message: string) => void;

  constructor(
    db: Session,
    { root, partitionBy }: { root: string; partitionBy: string[] },
    mayWrite: boolean,
    warn: (message: string) => void,
  ) {
    this.db = db;
    this.#root = root;
    this.#partitionBy = partitionBy;
    this.#mayWrite = mayWrite;
    this.#warn = warn;
  }

  async states() {
    const states = [];
    for (const folder of await TableFolder.list(this.#root)) {
      const record = await folder.latest();
      if (record) states.push({ table: folder.table, state: record.state });
    }
    return states;
  }

  async describe(table: TableName): Promise<Target> {
    const folder = new TableFolder(this.#root, table);
    const record = await folder.latest();
    const state = record?.state ?? NO_STATE;
    const children = state.children.map(({ name }) => storedTable(record, { ...table, name }));
    if (record?.version_folder) return { ...storedTable(record, table), state, children };
    await this.#refuseNesting(table);
    const rows = await this.#foreignRows(folder);
    const found = rows ? await this.db.describe(`from ${rows}`) : [];
    const columns = found.map(({ name, nativeType }) => ({
      name,
      type: parseType(nativeType),
      nativeType,
    }));
    return { table, columns, hasRows: rows !== undefined, state, children };
  }

  /** One table's glob must not match another's files. */
  async #refuseNesting(table: TableName): Promise<void> {
    const isInside = (inner: TableName, outer: TableName) =>
      outer.schema === "" && outer.name === inner.schema;
    const other = (await TableFolder.list(this.#root)).find(
      (each) => isInside(each.table, table) || isInside(table, each.table),
    );
    if (!other) return;
    throw new RowprintError(
      "sink",
      `The tables ${formatTable(table)} and ${formatTable(other.table)} would share a folder in ${this.#root}`,
      {
        hint: "Give sink.table a name that is not also a schema's.",
      },
    );
  }

  async #foreignRows(folder: TableFolder): Promise<Sql | undefined> {
    const paths = await glob("**/*.parquet", { cwd: folder.path, absolute: true });
    return paths.length > 0
      ? `read_parquet(${textList(paths.toSorted().map(literalPath))}, union_by_name = true)`
      : undefined;
  }

  async #contents(
    folder: TableFolder,
    record: CommitRecord | undefined,
    table: TableName,
  ): Promise<Contents> {
    if (!record?.version_folder) {
      const adopted = table.name === folder.table.name && (await this.#foreignRows(folder));
      return adopted ? { adopted } : { files: [] };
    }
    const saved = filesNamed(record, table);
    const files = saved ? folder.filesOf(record, saved) : [];
    const missing = files.find(({ path }) => !existsSync(path));
    if (!missing) return { files, saved };
    throw new RowprintError(
      "state",
      `A file of ${formatTable(table)} is missing: ${missing.path}`,
      {
        hint: "Restore it, or load the table again with --full-refresh.",
      },
    );
  }

  async rows(target: Target, { table }: StoredTable = target): Promise<Sql> {
    const folder = new TableFolder(this.#root, target.table);
    const contents = await this.#contents(folder, await folder.latest(), table);
    return "adopted" in contents
      ? contents.adopted
      : readSaved(contents.files, contents.saved ?? { columns: [], partition_by: [] });
  }

  async tableNames(schema: string): Promise<string[]> {
    // A table's link comes after its commit, and so may be missing.
    const saved = (await this.states()).filter(({ table }) => table.schema === schema);
    const names = saved.flatMap(({ table, state }) =>
      [table, ...state.children].map(({ name }) => name),
    );
    return [...names, ...(await TableFolder.namesIn(this.#root, schema))];
  }

  async countRows(target: Target): Promise<number> {
    const record = await new TableFolder(this.#root, target.table).latest();
    const saved = filesNamed(record, target.table);
    if (saved) return saved.files.reduce((sum, { rows }) => sum + rows, 0);
    return target.hasRows ? this.db.count(`select count(*) from ${await this.rows(target)}`) : 0;
  }

  async countFiles({ table }: Target) {
    const folder = new TableFolder(this.#root, table);
    const record = await folder.latest();
    const tables = record?.tables.map((saved) => folder.filesOf(record, saved)) ?? [];
    return { all: tables.flat().length, joinable: tables.flatMap(joinable).length };
  }

  async commit(commit: Commit): Promise<void> {
    const { target, state, load } = commit;
    const folder = new TableFolder(this.#root, target.table);
    const current = await folder.latest();
    if ((current?.state.version ?? 0) !== target.state.version) throw targetChanged(target.table);
    const record = { load, state, ...(await this.#writeVersion(folder, current, commit)) };
    if (commit.inspect) {
      await exposeFolder(this.db, this.#root, commit.ledgerTable, { folder, record });
      record.load = await commit.inspect.run().catch(async (error: unknown) => {
        await folder.discard(load.load_id);
        throw error;
      });
    }
    crashPoint("before_commit");
    await folder.addRecord(record);
    crashPoint("before_publish");
    await this.#publish(folder, record);
    await folder.tidy(record);
  }

  async saveStates(states: { table: TableName; state: TableState }[]): Promise<void> {
    for (const { table, state } of states) {
      const folder = new TableFolder(this.#root, table);
      const current = await folder.latest();
      if (current?.state.version !== state.version - 1) throw targetChanged(table);
      const record = { ...current, load: null, state };
      await folder.addRecord(record);
      await this.#publish(folder, record);
      await folder.tidy(record);
    }
  }

  async #writeVersion(folder: TableFolder, current: CommitRecord | undefined, commit: Commit) {
    const { target, load } = commit;
    const isOurs = Boolean(current?.version_folder);
    const changed = commit.tables
      .map((change) => ({ change, columns: this.#columnsAfter(change, isOurs) }))
      .filter(({ columns }) => columns.length > 0);
    const { compacts = false } = commit;
    const isAsPartitioned = isDeepStrictEqual(
      filesNamed(current, target.table)?.partition_by,
      this.#partitionBy,
    );
    if (
      changed.length === 0 ||
      (isOurs && !compacts && isAsPartitioned && !commit.tables.some(changesAnything))
    ) {
      const { version_folder = null, previous_folder = null, tables = [] } = current ?? {};
      return { version_folder, previous_folder, tables };
    }
    if (!isOurs && !commit.adopt && (await listFolder(folder.path)).length > 0) {
      throw new RowprintError(
        "sink",
        `${folder.path} already holds files that rowprint did not write`,
        {
          hint: `Choose another sink.table than ${formatTable(target.table)}, or set sink.options.adopt: true to take the folder over.`,
        },
      );
    }
    const tables: TableFiles[] = [];
    for (const { change, columns } of changed) {
      const { table } = change.target;
      const contents = change.changes.replace
        ? { files: [] }
        : await this.#contents(folder, current, table);
      const partition_by = table.name === target.table.name ? this.#partitionBy : [];
      const version = {
        folder: folder.filesPath(load.load_id, table.name),
        columns,
        partition_by,
        compacts,
      };
      tables.push({
        name: table.name,
        columns,
        partition_by,
        files: await writeVersion(this.db, contents, change, version),
      });
    }
    const keepsFiles = tables.some(({ files }) =>
      files.some(({ name }) => !basename(name).startsWith(load.load_id)),
    );
    const previous_folder = keepsFiles ? (current?.version_folder ?? null) : null;
    return { version_folder: load.load_id, previous_folder, tables };
  }

  #columnsAfter({ target, evolution, changes }: TableChange, isOurs: boolean): Column[] {
    if (!isOurs && changes.replace && changes.insert.columns.length > 0)
      return changes.insert.columns;
    return evolvedColumns(target.columns, evolution).map(({ name, type, nativeType }) => {
      if (type) return { name, type };
      throw new RowprintError(
        "sink",
        `Column ${name} of ${formatTable(target.table)} is ${nativeType}, which rowprint cannot write`,
        {
          hint: "Load into another table.",
        },
      );
    });
  }

  async #publish(folder: TableFolder, record: CommitRecord): Promise<void> {
    const movedTo = await folder.publish(record);
    if (movedTo)
      this.#warn(
        `The files that were in ${folder.path} are kept in ${movedTo}. Delete them when you no longer need them.`,
      );
  }

  async findCommitted({
    load_id,
    target_schema,
    target_table,
  }: LoadOfTable): Promise<Load | undefined> {
    const folder = new TableFolder(this.#root, { schema: target_schema, name: target_table });
    const latest = await folder.latest();
    // Its process may have died between the record and the link.
    if (latest && this.#mayWrite) await this.#publish(folder, latest);
    return folder.findLoad(load_id);
  }

  async queries(ledgerTable: string): Promise<Queries> {
    await this.exposeTables(ledgerTable);
    return engineQueries(this.db);
  }

  exposeTables(ledgerTable: string): Promise<void> {
    return exposeFolder(this.db, this.#root, ledgerTable);
  }
}
