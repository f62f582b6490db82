import type { Session } from "../../engine/session.ts";
import { literalPath, quoteName, quoteText, type Sql, textList } from "../../engine/sql.ts";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { newId } from "../../model/ids.ts";
import { LOAD_FIELDS } from "../../model/load.ts";
import { inParallel } from "../../storage/parallel.ts";
import { LEDGER_SCHEMA } from "../sink.ts";
import type { CommitRecord, Lake, TableFolder } from "./table-folder.ts";
import { readSaved } from "./version.ts";

const PARALLEL_TABLES = 16;

interface Version {
  folder: TableFolder;
  record: CommitRecord;
}

interface View {
  table: TableName;
  columns: { name: string; type: string }[];
  query(): Promise<Sql>;
}

function tableViews({ folder, record }: Version): View[] {
  return record.tables.map((saved) => ({
    table: { ...folder.table, name: saved.name },
    columns: saved.columns,
    async query() {
      const files = await folder.readable(await folder.files(record, saved));
      return `select * exclude ("#file") from ${readSaved(files, saved)}`;
    },
  }));
}

function ledgerView(name: string, versions: Version[]): View {
  const columns = Object.entries(LOAD_FIELDS).map(([field, type]) => ({ name: field, type }));
  const fields = columns.map((column) => `${column.name} ${column.type}`);
  return {
    table: { schema: LEDGER_SCHEMA, name },
    columns,
    async query() {
      const files: string[][] = [];
      for (const { folder } of versions) files.push(await folder.ledgerFiles());
      return `select unnest(load) from read_json(${textList(files.flat().map(literalPath))},
         columns = {load: 'struct(${fields.join(", ")})'}, hive_partitioning = false, maximum_object_size = ${2 ** 28})
       where load is not null`;
    },
  };
}

/** Has the table's columns, and fails rather than pass for an empty table. */
function standIn({ table, columns }: View): Sql {
  const list = columns.map(({ name, type }) => `cast(null as ${type}) as ${quoteName(name)}`);
  const problem = `${formatTable(table)} is on S3, and is fetched only for a query that spells out its name`;
  return `select ${list.join(", ")} where error(${quoteText(problem)})`;
}

/** A session's view of each table, and of the ledger. */
export class Views {
  readonly #db: Session;
  /** Those that are stand-ins, since their files have not been downloaded. */
  readonly #unfilled = new Set<View>();

  private constructor(db: Session) {
    this.#db = db;
  }

  /** A `pending` version is shown as if committed. */
  static async open(db: Session, lake: Lake, ledgerTable: string, pending?: Version) {
    // Views in the session's temporary catalog cannot have schemas.
    const catalog = `folder_${newId()}`;
    await db.run(`attach ':memory:' as ${catalog}; use ${catalog}`);
    db.afterwards(`use memory; detach ${catalog}`);
    const found = await inParallel(await lake.folders(), PARALLEL_TABLES, async (folder) => {
      const record = await folder.latest();
      return record ? [{ folder, record }] : [];
    });
    const versions = found.flat();
    const all = [...(pending ? [pending] : []), ...versions].flatMap(tableViews);
    if (versions.length > 0) all.push(ledgerView(ledgerTable, versions));

    const views = new Views(db);
    const taken = new Set<string>();
    for (const view of all) {
      // As DuckDB compares names.
      const name = nameOf(view).replaceAll(/[A-Z]/g, (letter) => letter.toLowerCase());
      if (taken.has(name)) continue;
      taken.add(name);
      const { schema } = view.table;
      if (schema) await db.run(`create schema if not exists ${quoteName(schema)}`);
      if (lake.isRemote) views.#unfilled.add(view);
      await views.#define(view, lake.isRemote ? standIn(view) : await view.query());
    }
    return views;
  }

  /** Makes these tables readable. */
  async fill(willRead: (name: string) => boolean): Promise<void> {
    for (const view of this.#unfilled) {
      if (!willRead(view.table.name)) continue;
      await this.#define(view, await view.query());
      this.#unfilled.delete(view);
    }
  }

  async #define(view: View, query: Sql): Promise<void> {
    await this.#db.run(`create or replace view ${nameOf(view)} as ${query}`);
  }
}

function nameOf({ table }: View): Sql {
  return quoteName(table.schema || "main", table.name);
}
