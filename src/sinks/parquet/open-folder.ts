import { existsSync } from "node:fs";
import { glob } from "tinyglobby";
import { crashPoint } from "../../engine/crash-point.ts";
import { listFolder } from "../../engine/durable.ts";
import type { Session } from "../../engine/session.ts";
import { literalPath, quoteName, readParquet, type Sql, textList } from "../../engine/sql.ts";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import { newId } from "../../model/ids.ts";
import { type Load, LOAD_FIELDS } from "../../model/load.ts";
import { NO_STATE } from "../../model/table-state.ts";
import type { Target } from "../../model/target.ts";
import { type Column, parseType } from "../../model/types.ts";
import { changesColumns, evolvedColumns } from "../../shape/evolution.ts";
import { type Commit, LEDGER_SCHEMA, type OpenSink, targetChanged } from "../sink.ts";
import { type CommitRecord, TableFolder } from "./table-folder.ts";
import { type Contents, VersionWriter } from "./version.ts";

export class OpenFolder implements OpenSink {
  readonly db: Session;
  readonly #root: string;
  readonly #mayWrite: boolean;
  readonly #warn: (message: string) => void;

  constructor(db: Session, root: string, mayWrite: boolean, warn: (message: string) => void) {
    this.db = db;
    this.#root = root;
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
    if (record?.version_folder) {
      const columns = record.columns.map(({ name, type }) => ({ name, type, nativeType: type }));
      return {
        table,
        columns,
        hasRows: record.files.some(({ rows }) => rows > 0),
        state: record.state,
      };
    }
    await this.#refuseNesting(table);
    const rows = await this.#foreignRows(folder);
    const found = rows ? await this.db.describe(`from ${rows}`) : [];
    const columns = found.map(({ name, nativeType }) => ({
      name,
      type: parseType(nativeType),
      nativeType,
    }));
    return { table, columns, hasRows: rows !== undefined, state: record?.state ?? NO_STATE };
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

  async #contents(folder: TableFolder, record: CommitRecord | undefined): Promise<Contents> {
    if (!record?.version_folder) {
      const adopted = await this.#foreignRows(folder);
      return adopted ? { adopted } : { files: [] };
    }
    const files = folder
      .filesOf(record)
      .map((path, index) => ({ path, rows: record.files[index]?.rows ?? 0 }));
    const missing = files.find(({ path }) => !existsSync(path));
    if (!missing) return { files };
    throw new RowprintError(
      "state",
      `A file of ${formatTable(folder.table)} is missing: ${missing.path}`,
      {
        hint: "Restore it, or load the table again with --full-refresh.",
      },
    );
  }

  async rows({ table }: Target): Promise<Sql> {
    const folder = new TableFolder(this.#root, table);
    const contents = await this.#contents(folder, await folder.latest());
    return "adopted" in contents
      ? contents.adopted
      : readParquet(contents.files.map(({ path }) => path));
  }

  async countRows(target: Target): Promise<number> {
    const record = await new TableFolder(this.#root, target.table).latest();
    if (record?.version_folder) return record.files.reduce((sum, { rows }) => sum + rows, 0);
    return target.hasRows ? this.db.count(`select count(*) from ${await this.rows(target)}`) : 0;
  }

  async commit(commit: Commit): Promise<void> {
    const { target, state, load } = commit;
    const folder = new TableFolder(this.#root, target.table);
    const current = await folder.latest();
    if ((current?.state.version ?? 0) !== target.state.version) throw targetChanged(target.table);
    const record = { load, state, ...(await this.#writeVersion(folder, current, commit)) };
    crashPoint("before_commit");
    await folder.addRecord(record);
    crashPoint("before_publish");
    await this.#publish(folder, record);
    await folder.tidy(record);
  }

  async #writeVersion(folder: TableFolder, current: CommitRecord | undefined, commit: Commit) {
    const { target, evolution, changes, load } = commit;
    const isOurs = Boolean(current?.version_folder);
    const changesRows =
      changes.replace ||
      [changes.insert, changes.update, changes.delete].some(({ count }) => count > 0);
    const columns = this.#columnsAfter(commit, isOurs);
    if (columns.length === 0 || (isOurs && !changesRows && !changesColumns(evolution))) {
      const { version_folder = null, previous_folder = null, files = [] } = current ?? {};
      return { columns, version_folder, previous_folder, files };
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
    const contents = changes.replace ? { files: [] } : await this.#contents(folder, current);
    const files = await new VersionWriter(this.db, folder.versionPath(load.load_id), columns).write(
      contents,
      commit,
    );
    const earlier = new Set(current?.files.map(({ name }) => name));
    const previous_folder = files.some(({ name }) => earlier.has(name))
      ? (current?.version_folder ?? null)
      : null;
    return { columns, version_folder: load.load_id, previous_folder, files };
  }

  #columnsAfter({ target, evolution, changes }: Commit, isOurs: boolean): Column[] {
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

  async findCommitted({ load_id, target_schema, target_table }: Load): Promise<Load | undefined> {
    const folder = new TableFolder(this.#root, { schema: target_schema, name: target_table });
    const latest = await folder.latest();
    // Its process may have died between the record and the link.
    if (latest && this.#mayWrite) await this.#publish(folder, latest);
    return folder.findLoad(load_id);
  }

  async exposeTables(ledgerTable: string): Promise<void> {
    // Views in the session's temporary catalog cannot have schemas.
    const catalog = `folder_${newId()}`;
    await this.db.run(`attach ':memory:' as ${catalog}; use ${catalog}`);
    this.db.afterwards(`use memory; detach ${catalog}`);
    const addView = async ({ schema, name }: TableName, query: Sql) => {
      if (schema) await this.db.run(`create schema if not exists ${quoteName(schema)}`);
      await this.db.run(
        `create view if not exists ${quoteName(schema || "main", name)} as ${query}`,
      );
    };
    const records: string[] = [];
    for (const folder of await TableFolder.list(this.#root)) {
      const record = await folder.latest();
      if (record?.version_folder)
        await addView(folder.table, `from ${readParquet(folder.filesOf(record))}`);
      records.push(...(await folder.recordPaths()));
    }
    if (records.length === 0) return;
    const fields = Object.entries(LOAD_FIELDS).map(([name, type]) => `${name} ${type}`);
    await addView(
      { schema: LEDGER_SCHEMA, name: ledgerTable },
      `select unnest(load) from read_json(${textList(records.map(literalPath))},
         columns = {load: 'struct(${fields.join(", ")})'}, hive_partitioning = false, maximum_object_size = ${2 ** 28})`,
    );
  }
}
