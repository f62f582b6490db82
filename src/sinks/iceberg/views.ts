import { quoteName, quoteText, type Sql } from "../../engine/sql.ts";
import type { TableName } from "../../model/dataset.ts";
import { newId } from "../../model/ids.ts";
import { LOAD_FIELDS } from "../../model/load.ts";
import { LEDGER_SCHEMA } from "../sink.ts";
import { columnsOf, isDraft, loadsOf } from "./properties.ts";
import { readRows } from "./read/scan.ts";
import type { Contents, Table } from "./table.ts";
import type { Tables } from "./tables.ts";

export const DEFAULT_NAMESPACE = "default";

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

  async #load(isWanted: (name: string) => boolean): Promise<Table[]> {
    const { catalog, signal } = this.#tables;
    this.#names ??= await catalog.list(undefined, signal);
    const found = await this.#tables.all(this.#names.filter(({ name }) => isWanted(name)));
    return found.filter((table) => table !== undefined);
  }

  /** Gives the tables that it shows. */
  async show(willRead: (name: string) => boolean): Promise<Table[]> {
    const tables = (await this.#load(willRead)).filter(
      (table) => table.loaded.metadata && !isDraft(table) && columnsOf(table.metadata).length > 0,
    );
    for (const table of tables)
      await this.#add(table.name, async () => readRows(this.#tables.db, await table.contents()));
    if (willRead(this.#ledgerTable))
      await this.#add({ schema: LEDGER_SCHEMA, name: this.#ledgerTable }, () => this.#ledger());
    return tables;
  }

  /** For a query that names no table, and so may list them. A read of one fails rather than give no row. */
  async showColumns(): Promise<void> {
    for (const { name, loaded } of await this.#load(() => true)) {
      const columns = loaded.metadata ? columnsOf(loaded.metadata) : [];
      const list = columns.map(
        (it) =>
          `cast(error('Name the table in the query') as ${it.type ?? it.nativeType}) as ${quoteName(it.name)}`,
      );
      if (list.length > 0)
        await this.#add(name, () => Promise.resolve(`(select ${list.join(", ")})`));
    }
  }

  async #ledger(): Promise<Sql> {
    const loads = (await this.#load(() => true)).flatMap((table) => loadsOf(table));
    const structure = JSON.stringify([LOAD_FIELDS]);
    return `(select unnest(load) from (select unnest(from_json(${quoteText(JSON.stringify(loads))}, '${structure}')) as load))`;
  }
}
