import { concatRows, noRows, type Rows, selectRows, writeRows } from "../engine/rows.ts";
import type { Session } from "../engine/session.ts";
import type { Sql } from "../engine/sql.ts";
import { messageOf, RowprintError } from "../model/errors.ts";
import type { Column } from "../model/types.ts";
import { CHANGE_COLUMNS } from "./change-fields.ts";
import type { SinkLimit } from "./faults.ts";
import { RECORD, type Recipe } from "./recipe.ts";
import { shapeTree } from "./record-tree.ts";
import { REJECTION_COLUMNS, rejectionsOf, typedKey } from "./rejections.ts";
import { isWanted, numberedRelation, type OpenBatch, rootTable } from "./root-table.ts";
import { IS_IRREGULAR, Shaper } from "./shaper.ts";
import type { TableLayout } from "./table-layout.ts";

/** Where every record of one or more batches went. Plain data. */
export interface StagedRecords {
  rows: Rows;
  /** One for each of the layout's children. */
  children: Rows[];
  /** Records that were rejected, and those among `rows` in which a value was changed or made NULL. */
  rejections: Rows;
  rejected: number;
}

interface Output {
  newPath: () => string;
  sinkLimit: SinkLimit;
}

const IRREGULAR_SIGNAL = "rowprint found a row that needs a closer look";

function stagedColumns(table: TableLayout, { layout, keepsRecord, isLog }: Recipe): Column[] {
  if (!keepsRecord || table.staged.length === 0) return table.staged;
  return [...table.staged, RECORD, ...(isLog && table === layout ? CHANGE_COLUMNS : [])];
}

export function concatRecords(recipe: Recipe, parts: Partial<StagedRecords>[]): StagedRecords {
  const { layout } = recipe;
  const all = (pick: (part: Partial<StagedRecords>) => Rows | undefined) =>
    parts.flatMap((part) => pick(part) ?? []);
  return {
    rows: concatRows(
      stagedColumns(layout, recipe),
      all(({ rows }) => rows),
    ),
    children: layout.children.map((child, index) =>
      concatRows(
        stagedColumns(child, recipe),
        all(({ children }) => children?.[index]),
      ),
    ),
    rejections: concatRows(
      REJECTION_COLUMNS,
      all(({ rejections }) => rejections),
    ),
    rejected: parts.reduce((sum, { rejected = 0 }) => sum + rejected, 0),
  };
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

/** Most batches are flat and wholly good, and take one streaming pass. Undefined if this one is not. */
async function stageRegular(
  db: Session,
  query: Sql,
  recipe: Recipe,
  path: string,
): Promise<Rows | undefined> {
  const wanted = isWanted(recipe);
  const kept = `from (${query}) where case when not ${wanted} then false
    when ${IS_IRREGULAR} then error('${IRREGULAR_SIGNAL}') else ${wanted} end`;
  const columns = stagedColumns(recipe.layout, recipe);
  const format = recipe.keepsRecord ? undefined : recipe.format;
  const written = columns.map((column): Column =>
    format?.jsonAsText && column.type === "json" ? { ...column, type: "text" } : column,
  );
  try {
    return { ...(await writeRows(db, kept, written, path, format?.options)), columns };
  } catch (error) {
    if (messageOf(error).includes(IRREGULAR_SIGNAL)) return undefined;
    throw error;
  }
}

/** A fault in any of a record's rows is the whole record's. */
async function stageTree(
  db: Session,
  batch: OpenBatch,
  recipe: Recipe,
  { newPath, sinkLimit }: Output,
): Promise<StagedRecords> {
  const { layout } = recipe;
  const shaper = new Shaper(recipe.enforcement, sinkLimit);
  const { root, children } = await shapeTree(db, batch, recipe, shaper, newPath);
  const irregular = [root, ...children.values()].map(
    (table) =>
      `select "#record", "#rejected", "#nulled" from ${selectRows(table)} where ${IS_IRREGULAR}`,
  );
  const verdicts = await db.count(
    `create temp table verdicts as select * from (
       select "#record", min("#rejected") as "#rejected", min("#nulled") as "#nulled"
       from (${irregular.join(" union all ")}) group by all)
     join (select "#record", "#key", "#is_wanted", ${typedKey(layout)} as "#typed_key" from ${selectRows(root)}) using ("#record")`,
  );
  const rejected = await db.count(`select count("#rejected") from verdicts`);

  const write = async (table: Rows | undefined, tableLayout: TableLayout) => {
    const columns = stagedColumns(tableLayout, recipe);
    if (!table) return noRows(columns);
    // Rows that keep `#record` are known to have working columns.
    if (rejected === 0 && recipe.keepsRecord) return { ...table, columns };
    const good = `from ${selectRows(table)} anti join (from verdicts where "#rejected" is not null) using ("#record")`;
    return writeRows(db, `${good} order by "#record"`, columns, newPath());
  };
  const rows = await write(root, layout);
  const childRows: Rows[] = [];
  for (const [index, child] of layout.children.entries())
    childRows.push(await write(children.get(index), child));
  const rejections =
    verdicts > 0
      ? await writeRows(
          db,
          rejectionsOf(batch, layout, "verdicts", shaper.faults),
          REJECTION_COLUMNS,
          newPath(),
        )
      : noRows(REJECTION_COLUMNS);
  return { rows, children: childRows, rejections, rejected };
}

/** Types, checks, filters, nests and stamps a batch that has rows, into Parquet files. */
export async function stageBatch(
  db: Session,
  batch: OpenBatch,
  recipe: Recipe,
  output: Output,
): Promise<StagedRecords> {
  if (recipe.layout.staged.length === 0) {
    throw new RowprintError("bad_data", "The source's records have no fields", {
      hint: "Check that this is the right source.",
    });
  }
  const { keepsRecord, repeats } = recipe;
  const relation = keepsRecord ? numberedRelation(batch) : batch.relation;
  const { table } = rootTable(relation, batch, recipe);
  const extras = keepsRecord ? [...table.extras, `"#record"`] : table.extras;
  const query = new Shaper(recipe.enforcement, output.sinkLimit).query({ ...table, extras });
  if (recipe.filter) await checkFilter(db, query, recipe.filter);
  const isFlat = batch.outline.children.length === 0 && !repeats;
  const rows = isFlat ? await stageRegular(db, query, recipe, output.newPath()) : undefined;
  return rows ? concatRecords(recipe, [{ rows }]) : stageTree(db, batch, recipe, output);
}
