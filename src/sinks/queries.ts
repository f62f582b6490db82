import { writeRows } from "../engine/rows.ts";
import { isOutOfMemory, type Session } from "../engine/session.ts";
import { quoteName, type Sql } from "../engine/sql.ts";
import { messageOf, RowprintError } from "../model/errors.ts";
import type { ColumnType } from "../model/types.ts";
import { typedField } from "../shape/parquet-relation.ts";
import type { Batch } from "../sources/batch.ts";
import type { SourceColumn } from "../sources/column.ts";
import type { SpoolFolder } from "../sources/spool-folder.ts";

/** Reading queries in the sink's own engine and dialect. Each is one SELECT that fits between parentheses. */
export interface Queries {
  /** Without running it. Names may repeat. */
  describe(query: string): Promise<SourceColumn[]>;
  /** Its rows, whose values are checked later. `columns` are as `describe` gave them. */
  spool(query: string, columns: SourceColumn[], folder: SpoolFolder): Promise<Batch[]>;
  /** Its rows as SQL that may follow `from` in the session, with the columns `c0`, `c1` and so on. */
  load(query: string): Promise<Sql>;
  typeName(type: ColumnType): string;
}

/** The engine refused a query. The session is still usable. */
export class QueryError extends RowprintError {
  /** Set if it would fail whatever the columns' types. */
  readonly fault: "syntax" | "name" | undefined;

  constructor(
    message: string,
    fault: QueryError["fault"],
    options: { hint?: string; cause?: unknown },
  ) {
    super("sink", message, options);
    this.fault = fault;
  }
}

export const byPosition = (count: number): string[] =>
  Array.from({ length: count }, (_, index) => `c${index}`);

/** The query as a table whose columns are `c0`, `c1` and so on. */
export const positional = (query: string, count: number) =>
  `(${query}\n) as "#query"(${byPosition(count).join(", ")})`;

const WRONG_NAME =
  /^Catalog Error: Table|^Binder Error: (Referenced|Ambiguous|Column .* (not found|does not exist)|.* does not have a column)/;

async function explained<T>(work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (cause) {
    if (cause instanceof RowprintError || isOutOfMemory(cause)) throw cause;
    // The lines from `LINE` on quote the query, which is not the one that the user wrote.
    const [first = "", ...rest] = (messageOf(cause).split(/\n+LINE \d+:/)[0] ?? "")
      .replaceAll(/\b(sink|folder)_\w{12,}\./g, "")
      .split("\n");
    const hint =
      rest
        .filter(Boolean)
        .slice(0, 3)
        .map((line) => line.trim())
        .join(" ") || undefined;
    const fault = first.startsWith("Parser Error")
      ? "syntax"
      : WRONG_NAME.test(first)
        ? "name"
        : undefined;
    throw new QueryError(first.replace(/^\w+ Error: /, ""), fault, { hint, cause });
  }
}

/** For a sink whose tables the session shows by their plain names. */
export function engineQueries(db: Session): Queries {
  const fieldsOf = async (query: string) =>
    (await explained(db.describe(query))).map(({ name, nativeType }, index) =>
      // The type of a sum of integers.
      typedField(
        name,
        nativeType === "HUGEINT"
          ? "DECIMAL(38,0)"
          : nativeType === '"NULL"'
            ? "VARCHAR"
            : nativeType,
        `c${index}`,
      ),
    );
  async function typed(query: string): Promise<Sql> {
    const fields = await fieldsOf(query);
    const list = fields.map(({ value, type }, index) => `cast(${value} as ${type}) as c${index}`);
    return `select ${list.join(", ")} from ${positional(query, fields.length)}`;
  }
  let loaded = 0;
  return {
    describe: async (query) =>
      (await fieldsOf(query)).map(({ name, type, nativeType, storedAsText }) => ({
        name,
        type,
        nativeType,
        storedAsText,
      })),
    async spool(query, columns, folder) {
      const stored = columns.map(({ type }, index) => ({ name: `c${index}`, type }));
      const path = folder.newPath();
      const { count } = await explained(
        writeRows(db, await typed(query), stored, path, ["use_tmp_file false"]),
      );
      return [{ format: "rows", path, rows: count }];
    },
    async load(query) {
      const table = quoteName("temp", `loaded_${++loaded}`);
      await explained(db.run(`create temp table ${table} as ${await typed(query)}`));
      return table;
    },
    typeName: (type) => type,
  };
}
