import type { Session } from "../../engine/session.ts";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { messageOf, RowprintError } from "../../model/errors.ts";
import type { Catalog, CatalogTable } from "./catalog/catalog.ts";
import { Files } from "./files.ts";
import type { Field } from "./format/metadata.ts";
import { NEW_TABLE } from "./properties.ts";
import { Table } from "./table.ts";

/** What a step worked out no longer fits the table, so the step is run again. */
export class Overtaken extends RowprintError {
  constructor(table: TableName) {
    super("target_changed", `Another writer changed ${formatTable(table)} while this load ran`, {
      hint: "Run again, when fewer programs write to it.",
    });
  }
}

/** As DuckDB and the storages word it. DuckDB's errors have no code. */
const MISSING_FILE = /is missing|does not exist|No files found|No such file/;

const keyOf = ({ schema, name }: TableName) => JSON.stringify([schema, name]);

/** A catalog's tables for one step. Each stays as it was first seen, until it is reloaded. */
export class Tables implements AsyncDisposable {
  readonly db: Session;
  readonly catalog: Catalog;
  readonly signal: AbortSignal;
  /** A commit holds, or may, so the step must not be run again. */
  mayHaveCommitted = false;
  readonly #seen = new Map<string, Table | undefined>();
  readonly #files: Files[] = [];

  constructor(db: Session, catalog: Catalog, signal: AbortSignal) {
    this.db = db;
    this.catalog = catalog;
    this.signal = signal;
  }

  newFiles(loaded?: CatalogTable): Files {
    const files = new Files({ signal: this.signal, s3: loaded?.s3 });
    this.#files.push(files);
    return files;
  }

  async reload(names: TableName[]): Promise<(Table | undefined)[]> {
    const found = await this.catalog.load(names, this.signal);
    return names.map((name, index) => {
      const loaded = found[index];
      const table = loaded && new Table(loaded, this.newFiles(loaded));
      this.#seen.set(keyOf(name), table);
      return table;
    });
  }

  async all(names: TableName[]): Promise<(Table | undefined)[]> {
    const unseen = names.filter((name) => !this.#seen.has(keyOf(name)));
    if (unseen.length > 0) await this.reload(unseen);
    return names.map((name) => this.#seen.get(keyOf(name)));
  }

  async get(name: TableName): Promise<Table | undefined> {
    return (await this.all([name]))[0];
  }

  /** After a commit to them. */
  forget(names: TableName[]): void {
    for (const name of names) this.#seen.delete(keyOf(name));
  }

  async create(name: TableName, fields: Field[]): Promise<Table> {
    const loaded = await this.catalog.create(name, fields, NEW_TABLE, this.signal);
    return new Table(loaded, this.newFiles(loaded));
  }

  /** Whether a file went missing while its table moved on, as when snapshots expire under a reader. */
  async explains(error: unknown): Promise<boolean> {
    if (!MISSING_FILE.test(messageOf(error))) return false;
    const seen = [...this.#seen.values()].filter((table) => table !== undefined);
    const now = await this.catalog.load(
      seen.map(({ name }) => name),
      this.signal,
    );
    return seen.some(
      ({ loaded }, index) => loaded.metadataLocation !== now[index]?.metadataLocation,
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const files of this.#files) await files[Symbol.asyncDispose]();
  }
}
