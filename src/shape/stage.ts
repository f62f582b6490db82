import { noRows, type Rows, writeRows } from "../engine/rows.ts";
import type { Session } from "../engine/session.ts";
import { quoteName, quoteText, type Sql } from "../engine/sql.ts";
import { messageOf, RowprintError } from "../model/errors.ts";
import type { Timestamp } from "../model/time.ts";
import type { Batch } from "../sources/batch.ts";
import type { SourceColumn } from "../sources/source.ts";
import { convert } from "./convert.ts";
import { type Cursor, isFromBound } from "./cursor.ts";
import { badRow, columnFaults, type Fault, MEND_THE_RECORD, type SinkLimit } from "./faults.ts";
import type { Relation } from "./field.ts";
import type { Layout, LayoutColumn } from "./layout.ts";
import { snakeCase } from "./names.ts";
import { relationOf } from "./relation.ts";
import { keyedRowId, keyId, keylessRowId, type RowIdSource } from "./row-id.ts";
import { instant, type LoadStamp, loadStamps, type Stamps } from "./stamps.ts";

/** All that turns any batch of a load into staged rows. Plain data. */
export interface Recipe {
  layout: Layout;
  /** The columns of COPY batches. */
  sourceColumns: SourceColumn[] | undefined;
  source: RowIdSource;
  stamp: LoadStamp;
  /** The conditions that the source did not apply itself. */
  filter: string | undefined;
  bound: { cursor: Cursor; from: string } | undefined;
}

const FAULT_SIGNAL = "rowprint found a row that cannot be loaded";

/** Ids and origin, as SQL over the relation. */
function rowStamps({ fields, place }: Relation, { layout, source }: Recipe): Stamps {
  const byName = new Map(fields.map((field) => [field.name, field]));
  const isKeyed = layout.key.length > 0;
  const parts = (isKeyed ? layout.key : layout.columns).map((column) => ({
    name: place ? snakeCase(column.source) || column.source : column.source,
    field: byName.get(column.source),
  }));
  const rowId = isKeyed ? keyedRowId(source, parts) : keylessRowId(source, parts, place);
  const usesKeyId = layout.technical.some(({ role }) => role === "key_id");
  const meta = place
    ? `json_merge_patch('{}', json_object('file', nullif(${place.file}, ''), 'line', ${place.line}, 'record', ${place.record}))`
    : quoteText(JSON.stringify({ schema: source.schema, table: source.table }));
  return {
    row_id: rowId,
    key_id: keyId(parts, isKeyed),
    root_row_id: usesKeyId ? keyId(parts, isKeyed) : rowId,
    meta,
  };
}

/** Lets a filter name a column as the source does too, and name one that this load lacks. */
function filterAliases(columns: LayoutColumn[], { names, technical }: Layout): Sql[] {
  const taken = new Set([...columns, ...technical].map(({ name }) => name.toLowerCase()));
  const candidates: [name: string, value: Sql][] = columns.flatMap(({ source }, index) =>
    [source, snakeCase(source)].map((name): [string, Sql] => [name, `c${index}`]),
  );
  candidates.push(...names.flat().map((name): [string, Sql] => [name, "null"]));
  return candidates.flatMap(([name, value]) => {
    if (name === "" || taken.has(name.toLowerCase())) return [];
    taken.add(name.toLowerCase());
    return [`${value} as ${quoteName(name)}`];
  });
}

/** A query of the staged columns, with `#fault`, the index of the row's first fault, and its place. */
function shaped(relation: Relation, recipe: Recipe, readAt: Timestamp, sinkLimit: SinkLimit) {
  const { layout, filter } = recipe;
  const fields = new Map(relation.fields.map((field) => [field.name, field]));
  const columns = filter ? [...layout.columns, ...layout.unloaded] : layout.columns;
  const values = columns.map((column, index) => {
    const field = fields.get(column.source);
    return `cast(${field ? convert(field, column) : "null"} as ${column.type}) as c${index}`;
  });
  const faults: Fault[] = [
    ...relation.faults.map((fault) => ({ ...fault, hint: MEND_THE_RECORD })),
    ...layout.columns.flatMap((column, index) =>
      columnFaults(column, fields.get(column.source), `c${index}`, { layout, sinkLimit }),
    ),
  ];
  const stamps = {
    ...loadStamps(recipe.stamp),
    ...rowStamps(relation, recipe),
    extracted_at: instant(readAt),
  };
  const key = layout.key.map(
    ({ source }) => `${quoteText(`${source}=`)} || ${fields.get(source)?.text ?? "null"}`,
  );
  const outputs = [
    ...columns.map(({ name }, index) => `c${index} as ${quoteName(name)}`),
    ...layout.technical.map(({ role, name }) => `${stamps[role] ?? "null"} as ${quoteName(name)}`),
    ...(filter ? filterAliases(columns, layout) : []),
    `case when false then 0 ${faults.map(({ when }, index) => `when ${when} then ${index}`).join(" ")} end as "#fault"`,
    `${relation.place?.file ?? "null"} as "#file"`,
    `${relation.place?.line ?? "null"} as "#line"`,
    `${relation.place?.record ?? "null"} as "#record"`,
    `left(concat_ws(', ', null, ${[...key, "null"].join(", ")}), 200) as "#key"`,
  ];
  return {
    faults,
    query: `select ${outputs.join(", ")} from (select *, ${values.join(", ")} from ${relation.from})`,
  };
}

/** True, false, or NULL where it depends on a value that is missing or at fault. */
function isWanted({ filter, bound }: Recipe): Sql {
  return `((${filter ?? "true"}\n) and ${bound ? isFromBound(bound.cursor, bound.from) : "true"})`;
}

async function checkFilter(db: Session, query: Sql, filter: string): Promise<void> {
  try {
    await db.describe(`from (${query}) where (${filter}\n)`);
  } catch (cause) {
    throw new RowprintError(
      "source",
      `source.options.filter is not a valid condition: ${messageOf(cause).split("\n")[0]}`,
      {
        hint: "Write it in DuckDB's SQL, over the source's columns: amount > 0 and status <> 'test'.",
        cause,
      },
    );
  }
}

/** Types, checks, filters and stamps a batch in one pass, into one Parquet file. */
export async function stageBatch(
  db: Session,
  { batch, readAt }: { batch: Batch; readAt: Timestamp },
  recipe: Recipe,
  { path, sinkLimit }: { path: string; sinkLimit: SinkLimit },
): Promise<Rows> {
  const { layout, filter, bound } = recipe;
  const spooledRows = batch.format === "parquet" ? undefined : batch.rows;
  if (spooledRows === 0) return noRows(layout.staged);
  if (layout.columns.length === 0) {
    throw new RowprintError("bad_data", "The source's records have no fields", {
      hint: "Check that this is the right source.",
    });
  }
  const keys = [...layout.columns, ...(filter ? layout.unloaded : [])].map(({ source }) => source);
  const relation = await relationOf(db, batch, { columns: recipe.sourceColumns, keys });
  const { query, faults } = shaped(relation, recipe, readAt, sinkLimit);
  if (filter) await checkFilter(db, query, filter);
  const wanted = isWanted(recipe);
  try {
    // Faults are rare, so the one pass stops at the first, and only then is the row looked for.
    const kept = `from (${query}) where case when not ${wanted} then false
      when "#fault" is not null then error('${FAULT_SIGNAL}') else ${wanted} end`;
    const rows = await writeRows(db, kept, layout.staged, path);
    if (spooledRows !== undefined && !filter && !bound && rows.count !== spooledRows) {
      throw new RowprintError(
        "internal",
        `${spooledRows} rows were read, but ${rows.count} were staged`,
      );
    }
    return rows;
  } catch (error) {
    if (!messageOf(error).includes(FAULT_SIGNAL)) throw error;
    const [[index, file, line, record, key] = []] = await db.texts(
      `select "#fault", "#file", "#line", "#record", "#key" from (${query})
       where "#fault" is not null and ${wanted} is not false limit 1`,
    );
    const fault = index ? faults[Number(index)] : undefined;
    throw fault ? badRow({ file, line, record, key }, fault) : error;
  }
}
