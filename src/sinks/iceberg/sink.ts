import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Dataset, TableName } from "../../model/dataset.ts";
import { findColumn, type StoredTable } from "../../model/target.ts";
import type { Column } from "../../model/types.ts";
import type { StagedFormat } from "../../shape/recipe.ts";
import { limit } from "../parquet-limit.ts";
import type { OpenSink, Sink, SinkContext } from "../sink.ts";
import type { Catalog } from "./catalog/catalog.ts";
import type { Ages } from "./expiry.ts";
import { fieldIdsOption, fieldType, storedType } from "./format/types.ts";
import { type Access, OpenCatalog } from "./open-catalog.ts";
import { Overtaken, Tables } from "./tables.ts";
import { DEFAULT_NAMESPACE } from "./views.ts";
import { backOff } from "./write/commit.ts";
import type { DeleteMode } from "./write/row-changes.ts";
import { newFields } from "./write/schema-change.ts";

const ATTEMPTS = 12;

export interface IcebergSettings {
  id: string;
  catalog: Catalog;
  deletes: DeleteMode;
  partitionBy: string[] | undefined;
  ages: Ages;
}

/** For the few steps that write files outside a load. */
function scratchFolder(): Disposable & { newPath: () => string } {
  const folder = join(tmpdir(), `rowprint-iceberg-${randomUUID()}`);
  return {
    newPath() {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      return join(folder, randomUUID());
    },
    [Symbol.dispose]: () => rmSync(folder, { recursive: true, force: true }),
  };
}

export class IcebergSink implements Sink {
  readonly id: string;
  readonly defaultSchema = DEFAULT_NAMESPACE;
  /** A name may become a folder's, with a suffix. */
  readonly maxNameBytes = 200;
  readonly dialect = "duckdb";
  readonly keepsLedger = false;
  readonly takesOverTables = true;
  readonly storedType = storedType;
  readonly limit = limit;
  readonly #settings: IcebergSettings;
  readonly #context: SinkContext;
  readonly #doubts: Access["doubts"] = new Map();

  constructor(settings: IcebergSettings, context: SinkContext) {
    this.id = settings.id;
    this.#settings = settings;
    this.#context = context;
  }

  dataset({ schema, name }: TableName): Dataset {
    return { namespace: this.id, name: `${schema}.${name}` };
  }

  /** With the ids that the columns have, or that a new table will give them. */
  stagedFormat({ columns: stored }: StoredTable, staged: Column[]): StagedFormat {
    const fields = newFields(staged, 0).map((field, index) => {
      const [id = field.id, element = 0] = findColumn(stored, field.name)?.fieldIds ?? [];
      const type = staged[index]?.type ?? "text";
      return element > 0
        ? { ...field, id, type: fieldType(type, () => element) }
        : { ...field, id };
    });
    const isKnown = stored.length === 0 || staged.every(({ name }) => findColumn(stored, name));
    return { jsonAsText: true, options: isKnown ? [fieldIdsOption(fields)] : [] };
  }

  /** Nothing is locked. Work that another writer overtakes is run again, on the tables as they are then. */
  async use<T>(
    access: "read" | "write",
    work: (open: OpenSink) => Promise<T>,
    signal: AbortSignal = new AbortController().signal,
  ): Promise<T> {
    const { catalog, deletes, partitionBy, ages } = this.#settings;
    const { engine, warn } = this.#context;
    const mayWrite = access === "write";
    using scratch = scratchFolder();
    for (let failures = 1; ; failures++) {
      const done = await engine.session(async (db) => {
        await using tables = new Tables(db, catalog, signal);
        const planning = { tables, newPath: scratch.newPath, deletes, partitionBy };
        try {
          return {
            result: await work(
              new OpenCatalog({ planning, mayWrite, ages, doubts: this.#doubts, warn }),
            ),
          };
        } catch (error) {
          const mayRepeat = mayWrite && !tables.mayHaveCommitted && failures < ATTEMPTS;
          if (mayRepeat && (error instanceof Overtaken || (await tables.explains(error))))
            return undefined;
          throw error;
        }
      }, signal);
      if (done) return done.result;
      await backOff(failures, signal);
    }
  }
}
