import { quoteName, quoteText, type Sql } from "../../engine/sql.ts";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { explain, RowprintError } from "../../model/errors.ts";
import { newId } from "../../model/ids.ts";
import { LOAD_FIELDS } from "../../model/load.ts";
import { LEDGER_SCHEMA } from "../sink.ts";
import { columnsOf, isDraft, loadsOf } from "./properties.ts";
import { readRows } from "./read/scan.ts";
import type { Contents, Table } from "./table.ts";
import type { Tables } from "./tables.ts";

export const DEFAULT_NAMESPACE = "default";

/** DuckDB keeps these names for itself. */
const OWN_SCHEMA = /^(information_schema|pg_catalog)$/i;

/** The table's columns, where a read fails rather than give no row. */
function failing({ metadata }: Table, message: string): Sql {
  const list = columnsOf(metadata).map(
    (it) => `cast(null as ${it.type ?? it.nativeType}) as ${quoteName(it.name)}`,
  );
  return `(select ${list.join(", ")} where error(${quoteText(message)}))`;
}

/** Shows a catalog's tables to the session, as views. A name keeps the first view that it is given. */
export class Views {
  readonly #tables: Tables;
  readonly #ledgerTable: string;
  readonly #database = `lake_${newId()}`;
  readonly #shown = new Set<string>();
  #names: TableName[] | undefined;

  constructor(tables: Tables, ledgerTable: string) {
    this.#tables = tables;
    this.#ledgerTable = ledgerTable;
  }

  async open(): Promise<this> {
    const { db } = this.#tables;
    const schema = quoteName(this.#database, DEFAULT_NAMESPACE);
    // Views in the session's temporary catalog cannot have schemas.
    await db.run(`attach ':memory:' as ${this.#database}; create schema ${schema}; use ${schema}`);
    db.afterwards(`use memory; detach ${this.#database}`);
    return this;
  }

  async #add({ schema, name }: TableName, rows: () => Promise<Sql>): Promise<void> {
    const view = quoteName(this.#database, schema, name);
    if (this.#shown.has(view)) return;
    this.#shown.add(view);
    await this.#tables.db.run(
      `create schema if not exists ${quoteName(this.#database, schema)}; create view if not exists ${view} as from ${await rows()}`,
    );
  }

  /** A table as a commit under way will leave it. */
  async showPending(contents: Contents): Promise<void> {
    if (columnsOf(contents.metadata).length > 0)
      await this.#add(contents.name, () => readRows(this.#tables.db, contents));
  }

  async #load(isWanted: (name: TableName) => boolean): Promise<Table[]> {
    const { catalog, signal } = this.#tables;
    this.#names ??= await catalog.list(undefined, signal);
    const found = await this.#tables.all(this.#names.filter(isWanted));
    return found.filter((table) => table !== undefined);
  }

  async #showable(isWanted: (name: TableName) => boolean): Promise<Table[]> {
    const tables = await this.#load((name) => !OWN_SCHEMA.test(name.schema) && isWanted(name));
    return tables.filter(
      (table) => table.loaded.metadata && !isDraft(table) && columnsOf(table.metadata).length > 0,
    );
  }

  /** A word of a query may only look like a table's name, so one that cannot be read fails only if it is. */
  async #rows(table: Table): Promise<Sql> {
    const folded = formatTable(table.name).toLowerCase();
    const alike = this.#names?.map(formatTable).filter((it) => it.toLowerCase() === folded) ?? [];
    if (alike.length > 1)
      return failing(
        table,
        `The tables ${alike.join(" and ")} are one name to a query. Rename one`,
      );
    try {
      return await readRows(this.#tables.db, await table.contents());
    } catch (error) {
      if (!(error instanceof RowprintError && ["sink", "state"].includes(error.code))) throw error;
      return failing(table, explain(error));
    }
  }

  /** Gives the tables that it shows. */
  async show(
    willRead: (name: string) => boolean,
    isIn = (_schema: string) => true,
  ): Promise<Table[]> {
    const tables = await this.#showable(({ schema, name }) => willRead(name) && isIn(schema));
    for (const table of tables) await this.#add(table.name, () => this.#rows(table));
    if (willRead(this.#ledgerTable))
      await this.#add({ schema: LEDGER_SCHEMA, name: this.#ledgerTable }, () => this.#ledger());
    return tables;
  }

  /** For a query that names no table, and so may list them. */
  async showColumns(): Promise<void> {
    for (const table of await this.#showable(() => true))
      await this.#add(table.name, () =>
        Promise.resolve(failing(table, "Name the table in the query")),
      );
  }

  async #ledger(): Promise<Sql> {
    const loads = (await this.#load(() => true)).flatMap((table) => loadsOf(table));
    const structure = JSON.stringify([LOAD_FIELDS]);
    return `(select unnest(load) from (select unnest(from_json(${quoteText(JSON.stringify(loads))}, '${structure}')) as load))`;
  }
}
