import { resolve } from "node:path";
import { canonical, fullName } from "../lineage/graph/names.ts";
import type { KnownTables } from "../lineage/known-tables.ts";
import type { KnownTable, NamePart } from "../lineage/sql/analysis.ts";
import { type Dialect, hasTrait } from "../lineage/sql/dialects.ts";
import { type Dataset, datasetKey, UNPLACED } from "../model/dataset.ts";

/** Where the SQL runs, as far as the user says. */
export interface Placement {
  /** Such as `postgres://db.example:5432`. */
  namespace?: string;
  database?: string;
  schema?: string;
}

const DEFAULT_SCHEMAS: Partial<Record<Dialect, string>> = {
  duckdb: "main",
  fabric: "dbo",
  postgres: "public",
  redshift: "public",
  snowflake: "public",
  tsql: "dbo",
};

const USUAL_SCHEMAS = new Set(Object.values(DEFAULT_SCHEMAS));

const FILE = /\/|\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx|gz)$/i;
const REMOTE_FILE = /^([a-z][a-z\d+]*:\/\/)(?:[^/]*@)?([^/?#]*)\/?([^?#]*)/i;

/** Takes a connection's URL for a namespace too: its path is the database, and its secrets go. */
function plain({ namespace, ...rest }: Placement): Placement {
  if (namespace === undefined) return rest;
  const file = /^duckdb:\/\/(.+)/s.exec(namespace)?.[1];
  if (file) return { namespace: `duckdb://${resolve(file)}`, ...rest };
  const address = namespace.replace(/(?<=:\/\/).*@/s, "").replace(/[?;].*/s, "");
  const split = canonical({ namespace: address, name: "" });
  return { namespace: split.namespace, database: split.name.slice(0, -1) || undefined, ...rest };
}

/** Says which dataset a name in SQL means, so that a table has one node whoever names it. */
export class Places {
  /** Names that fit several of the graph's tables, with those. */
  readonly #ambiguous = new Map<string, Dataset[]>();
  readonly #known: KnownTables;
  readonly #dialect: Dialect;
  readonly #placement: Placement;
  readonly #folder: string;
  /** The keys of tables that were named with a schema that is no default. */
  readonly #inNamedSchema = new Set<string>();
  readonly #setApart = new Map<string, string>();
  readonly #found = new Map<string, KnownTable>();

  /** The paths of data files start at `folder`. */
  constructor(known: KnownTables, dialect: Dialect, placement: Placement, folder: string) {
    this.#known = known;
    this.#dialect = dialect;
    this.#placement = plain(placement);
    this.#folder = folder;
  }

  table(path: NamePart[]): KnownTable {
    const [first] = path;
    if (first?.isQuoted && path.length === 1 && FILE.test(first.name)) return this.file(first.name);
    const parts = this.#completed(path);
    const table = this.named(this.#setApart.get(parts.join(".")) ?? parts.join("."));
    if (parts.length > 1 && !USUAL_SCHEMAS.has(parts.at(-2) ?? ""))
      this.#inNamedSchema.add(datasetKey(table.dataset));
    return table;
  }

  /**
   * In `CREATE VIEW orders AS … raw.orders`, both names fit one table, but the first is a new one.
   * Gives such a name a schema from now on, and says whether it did.
   */
  setApart(created: NamePart[]): boolean {
    const [name, more] = this.#completed(created);
    if (name === undefined || more !== undefined || this.#setApart.has(name)) return false;
    if (!this.#inNamedSchema.has(datasetKey(this.named(name).dataset))) return false;
    this.#setApart.set(name, `${DEFAULT_SCHEMAS[this.#dialect] ?? "default"}.${name}`);
    return true;
  }

  /** The graph's table whose name ends in this one, if there is just one; else a new one in `home`. */
  named(name: string, home = UNPLACED): KnownTable {
    const key = `${home} ${name}`;
    const table = this.#found.get(key) ?? this.#find(name, home);
    this.#found.set(key, table);
    return table;
  }

  /** A glob that no load has read as it is stands for its folder, as a Parquet table's does. */
  file(path: string): KnownTable {
    const [, scheme, host, key = ""] = REMOTE_FILE.exec(path) ?? [];
    const whole = canonical(
      scheme
        ? { namespace: scheme + host, name: key }
        : { namespace: "file", name: resolve(this.#folder, path) },
    );
    const folder = { ...whole, name: whole.name.replace(/\/[^/]*[*?].*$/s, "") };
    return this.#known.get(whole) ?? this.#known.get(folder) ?? { dataset: whole };
  }

  #completed(path: NamePart[]): string[] {
    const keepsCase = hasTrait(this.#dialect, "exactQuotes");
    const parts = path.map(({ name, isQuoted }) =>
      isQuoted && keepsCase ? name : name.toLowerCase(),
    );
    const { database, schema = database && DEFAULT_SCHEMAS[this.#dialect] } = this.#placement;
    const inSchema = parts.length === 1 && schema ? [schema, ...parts] : parts;
    const fullLength = hasTrait(this.#dialect, "withoutSchemas") ? 2 : 3;
    return database && inSchema.length < fullLength ? [database, ...inSchema] : inSchema;
  }

  #find(name: string, home: string): KnownTable {
    const { namespace } = this.#placement;
    const own = canonical({ namespace: namespace ?? home, name });
    const fitting = this.#known
      .matching(name)
      .filter(({ dataset }) => namespace === undefined || dataset.namespace === own.namespace);
    const exact = fitting.find(({ dataset }) => datasetKey(dataset) === datasetKey(own));
    const [only, another] = exact ? [exact] : fitting;
    if (only && !another) return only;
    if (another)
      this.#ambiguous.set(
        name,
        fitting.map(({ dataset }) => dataset),
      );
    return { dataset: own, columns: this.#known.get(own)?.columns };
  }

  /** One for each name whose place is in doubt. */
  warnings(fix: string): string[] {
    const ambiguous = [...this.#ambiguous].map(
      ([name, all]) =>
        `${name} could be any of ${all.slice(0, 5).map(fullName).join(", ")}, and so is joined to none.`,
    );
    const apart = [...this.#setApart].map(
      ([name, longer]) =>
        `${name} is created with no schema beside a table of that name, and is taken for ${longer}.`,
    );
    return [...ambiguous, ...apart].map((doubt) => `${doubt} ${fix}`);
  }
}
