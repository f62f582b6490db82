import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import { formatTable, type TableName } from "../../../model/dataset.ts";
import { messageOf, RowprintError } from "../../../model/errors.ts";
import { sha256 } from "../../../model/ids.ts";
import { isS3 } from "../../../storage/location.ts";
import { Files, plainLocation } from "../files.ts";
import {
  type Field,
  formatJson,
  type Metadata,
  parseMetadataFile,
  type Properties,
} from "../format/metadata.ts";
import { applyUpdates, newMetadata } from "../format/updates.ts";
import {
  type Catalog,
  type CatalogTable,
  type CommitOutcome,
  parseTable,
  type TableCommit,
} from "./catalog.ts";

const CATALOG_NAME = "rowprint";
const CATALOG_FILE = "catalog.db";
const BUSY_TIMEOUT_MS = 10_000;
/** The folder of the catalog that made the table. */
const HOME = "rowprint.home";

/** The layout that PyIceberg's SqlCatalog and Java's JdbcCatalog share. */
const TABLES = `
  create table if not exists iceberg_tables (
    catalog_name varchar(255) not null, table_namespace varchar(255) not null, table_name varchar(255) not null,
    metadata_location varchar(1000), previous_metadata_location varchar(1000), iceberg_type varchar(5),
    primary key (catalog_name, table_namespace, table_name));
  create table if not exists iceberg_namespace_properties (
    catalog_name varchar(255) not null, namespace varchar(255) not null,
    property_key varchar(255) not null, property_value varchar(1000),
    primary key (catalog_name, namespace, property_key))`;

interface Row {
  table_namespace: string;
  table_name: string;
  metadata_location: string;
  /** Older catalogs lack the column. */
  iceberg_type?: string | null;
}

/** Engines disagree on what a location's other characters mean. */
function folderName(name: string): string {
  const safe = name.replaceAll(/[^\w-]/g, "_");
  return safe === name && name !== "" ? name : `${safe}-${sha256(name).slice(0, 8)}`;
}

const isWithin = (folder: string, location: string) =>
  plainLocation(location).startsWith(`${folder}/`);

/** The next metadata file, and the older ones that are no longer needed once it holds. */
function nextVersion({ table, updates }: TableCommit, home: string) {
  const { metadata: before, metadataLocation: previous } = table;
  const updated = applyUpdates(before, updates);
  const properties =
    HOME in updated.properties ? { ...updated.properties, [HOME]: home } : updated.properties;
  const log = previous
    ? [
        ...before["metadata-log"],
        { "metadata-file": previous, "timestamp-ms": before["last-updated-ms"] },
      ]
    : [];
  const kept = Math.max(1, Number(properties["write.metadata.previous-versions-max"]) || 100);
  const dropped = log.splice(0, log.length - kept).map((entry) => entry["metadata-file"]);
  const number = Number(/\/(\d+)-[^/]*$/.exec(previous ?? "")?.[1] ?? -1) + 1;
  return {
    table,
    metadata: { ...updated, properties, "metadata-log": log } satisfies Metadata,
    location: `${before.location}/metadata/${String(number).padStart(5, "0")}-${randomUUID()}.metadata.json`,
    unneeded: properties["write.metadata.delete-after-commit.enabled"] === "true" ? dropped : [],
  };
}

function makeFolder(path: string): void {
  try {
    mkdirSync(path, { recursive: true });
  } catch (cause) {
    throw new RowprintError("sink", `${path} cannot be made: ${messageOf(cause)}`, {
      hint: "Check that sink.warehouse, or else sink.path, is a folder in which you may write.",
      cause,
    });
  }
  // The Parquet sink swaps that folder away, with all that is in it.
  if (realpathSync(path).includes("/.versions/"))
    throw new RowprintError("sink", `${path} is a table of the Parquet sink`, {
      hint: "Give the Iceberg sink another path, or another table.",
    });
}

/** False if another commit came first. */
function point(
  db: DatabaseSyncInstance,
  { name, metadataLocation }: CatalogTable,
  location: string,
): boolean {
  const key = [CATALOG_NAME, name.schema, name.name];
  if (metadataLocation) {
    const update = db.prepare(
      `update iceberg_tables set previous_metadata_location = metadata_location, metadata_location = ?
       where catalog_name = ? and table_namespace = ? and table_name = ? and metadata_location = ?`,
    );
    return update.run(location, ...key, metadataLocation).changes === 1;
  }
  db.prepare(
    `insert or ignore into iceberg_namespace_properties values (?, ?, 'exists', 'true')`,
  ).run(CATALOG_NAME, name.schema);
  const insert = db.prepare(
    `insert or ignore into iceberg_tables (catalog_name, table_namespace, table_name, metadata_location) values (?, ?, ?, ?)`,
  );
  return insert.run(...key, location).changes === 1;
}

/** A SQLite file that points at each table's metadata. */
export class SqlCatalog implements Catalog {
  readonly id: string;
  readonly isAtomic = true;
  readonly #folder: string;
  readonly #warehouse: string | undefined;
  /** A metadata file never changes, and a long history takes time to parse. */
  readonly #latest = new Map<string, CatalogTable>();

  constructor(folder: string, warehouse: string | undefined) {
    this.id = join(folder, CATALOG_FILE);
    this.#folder = folder;
    this.#warehouse = warehouse;
  }

  #open<T>(work: (db: DatabaseSyncInstance) => T): T {
    try {
      mkdirSync(this.#folder, { recursive: true });
      const db = new DatabaseSync(this.id, { timeout: BUSY_TIMEOUT_MS });
      try {
        return work(db);
      } finally {
        db.close();
      }
    } catch (cause) {
      throw new RowprintError(
        "sink",
        `The Iceberg catalog ${this.id} cannot be used: ${messageOf(cause)}`,
        {
          hint: "Check that sink.path is a folder in which you may write, and that no program holds the file.",
          cause,
        },
      );
    }
  }

  #rows(): Row[] {
    if (!existsSync(this.id)) return [];
    const rows = this.#open((db) =>
      db.prepare("select 1 from sqlite_master where name = 'iceberg_tables'").get()
        ? (db
            .prepare("select * from iceberg_tables where catalog_name = ?")
            .all(CATALOG_NAME) as Row[])
        : [],
    );
    return rows.filter(({ iceberg_type }) => iceberg_type !== "VIEW");
  }

  list(namespaces: string[] | undefined): Promise<TableName[]> {
    const names = this.#rows().map((row) => ({
      schema: row.table_namespace,
      name: row.table_name,
    }));
    return Promise.resolve(names.filter(({ schema }) => namespaces?.includes(schema) ?? true));
  }

  async load(names: TableName[], signal: AbortSignal): Promise<(CatalogTable | undefined)[]> {
    const rows = this.#rows();
    await using files = new Files({ signal });
    return await Promise.all(
      names.map(async (name) => {
        const row = rows.find(
          (it) => it.table_namespace === name.schema && it.table_name === name.name,
        );
        return row && (await this.#read(files, name, row.metadata_location));
      }),
    );
  }

  async #read(files: Files, name: TableName, location: string): Promise<CatalogTable> {
    const known = this.#latest.get(JSON.stringify(name));
    if (known?.metadataLocation === location) return known;
    const table = await files
      .read(location, (content) => parseTable(parseMetadataFile(location, content)))
      .catch((error: unknown) => {
        const isInside = isWithin(realpathSync(this.#folder), location);
        throw isInside || isS3(location) || this.#warehouse ? error : this.#moved(name, location);
      });
    const home = table.properties[HOME];
    if (home && !(existsSync(home) && realpathSync(home) === realpathSync(this.#folder))) {
      // A catalog may move away from tables that are elsewhere, but two must not share them.
      if (isWithin(home, location) || existsSync(join(home, CATALOG_FILE)))
        throw this.#moved(name, home);
    }
    return this.#remember({ ...table, name, metadataLocation: location });
  }

  #remember(table: CatalogTable): CatalogTable {
    this.#latest.set(JSON.stringify(table.name), table);
    return table;
  }

  /** A copy would go on writing to the original's files, and removing them. */
  #moved(name: TableName, place: string): RowprintError {
    return new RowprintError(
      "state",
      `The catalog ${this.id} was moved or copied, and ${formatTable(name)} is still at ${place}`,
      {
        hint: "Iceberg stores whole paths. Put the folder back, or load into an empty one.",
      },
    );
  }

  create(name: TableName, fields: Field[], given: Properties): Promise<CatalogTable> {
    const home = this.#open(() => realpathSync(this.#folder));
    const root = this.#warehouse ?? home;
    if (!isS3(root)) makeFolder(join(root, folderName(name.schema), folderName(name.name)));
    // As a URL, a path would end at either character.
    const base = isS3(root) || /[?#]/.test(root) ? root : `file://${root}`;
    const location = [base, folderName(name.schema), folderName(name.name)].join("/");
    const properties = { ...given, [HOME]: home };
    const metadata = newMetadata(location, fields, properties);
    return Promise.resolve({
      name,
      formatVersion: 2,
      properties,
      metadata,
      metadataLocation: undefined,
    });
  }

  async commit(commits: TableCommit[], signal: AbortSignal): Promise<CommitOutcome> {
    await using files = new Files({ signal });
    const versions = commits.map((commit) => nextVersion(commit, realpathSync(this.#folder)));
    for (const { location, metadata } of versions)
      await files.write(location, Buffer.from(formatJson(metadata)));
    const isFirst = this.#open((db) => {
      db.exec(`begin immediate; ${TABLES}`);
      const isUnmoved = versions.every(({ table, location }) => point(db, table, location));
      db.exec(isUnmoved ? "commit" : "rollback");
      return isUnmoved;
    });
    for (const { table, metadata, location } of isFirst ? versions : [])
      this.#remember({
        ...table,
        metadata,
        properties: metadata.properties,
        metadataLocation: location,
      });
    // What is left here is an orphan, which `maintain` removes.
    await files
      .remove(versions.flatMap((it) => (isFirst ? it.unneeded : it.location)))
      .catch(() => {});
    return { kind: isFirst ? "committed" : "conflict" };
  }
}
