import { type Rows, concatRows, selectRows, writeRows } from "../engine/rows.ts";
import type { Session } from "../engine/session.ts";
import { quoteName, quoteText, readParquet, type Sql } from "../engine/sql.ts";
import type { Role, TechnicalColumn } from "../model/technical.ts";
import type { Timestamp } from "../model/time.ts";
import { repeatedRowId } from "./row-id.ts";

export type Operation = "read" | "insert" | "update" | "delete";

const OPERATION_LETTERS: Record<Operation, string> = {
  read: "r",
  insert: "c",
  update: "u",
  delete: "d",
};

/** What all rows of a load share. */
export interface LoadStamp {
  runId: string;
  loadId: string;
  loadedAt: Timestamp;
  operation: Operation;
}

export type Stamps = Partial<Record<Role, Sql>>;

export function instant(time: Timestamp): Sql {
  return `cast(${quoteText(time)} as timestamptz)`;
}

export function operationStamps(operation: Operation): Stamps {
  return { op: quoteText(operation), op_letter: quoteText(OPERATION_LETTERS[operation]) };
}

export function loadStamps({ runId, loadId, loadedAt, operation }: LoadStamp): Stamps {
  return {
    run_id: quoteText(runId),
    load_id: quoteText(loadId),
    loaded_at: instant(loadedAt),
    first_loaded_at: instant(loadedAt),
    deleted_marker: "false",
    ...operationStamps(operation),
  };
}

/** A select list of all columns, with these stamps in place of the rows' own. */
export function restamped(technical: TechnicalColumn[], stamps: Stamps): Sql {
  const replacements = technical.flatMap(({ role, name }) => {
    const stamp = stamps[role];
    return stamp === undefined ? [] : [`${stamp} as ${quoteName(name)}`];
  });
  return replacements.length > 0 ? `* replace (${replacements.join(", ")})` : "*";
}

/** Gives each of a keyless table's identical rows an id of its own, by counting those before it. */
export async function numberIdenticalRows(
  db: Session,
  rows: Rows,
  technical: TechnicalColumn[],
  newPath: () => string,
): Promise<Rows> {
  const idColumn = technical.find(({ role }) => role === "row_id" || role === "root_row_id");
  if (!idColumn || rows.count === 0) return rows;
  const id = quoteName(idColumn.name);
  const all = readParquet(rows.files, ["filename = '#file'"]);
  const repeats = await db.count(
    `create or replace temp table repeats as
     select "#file", ${id} as "#id",
            sum(count(*)) over (partition by ${id} order by "#file") - count(*) as "#in_earlier_files"
     from ${all} where ${id} in (select ${id} from ${all} group by all having count(*) > 1)
     group by "#file", ${id}`,
  );
  if (repeats === 0) return rows;

  const affected = new Set((await db.texts(`select distinct "#file" from repeats`)).flat());
  const before = `coalesce("#in_earlier_files" + row_number() over (partition by ${id}) - 1, 0)`;
  const numbered = repeatedRowId(id, `"#before"`);
  const parts: Rows[] = [];
  for (const file of rows.files) {
    const part = { ...rows, files: [file] };
    const query = `select ${restamped(technical, { row_id: numbered, root_row_id: numbered })} from (
      select *, ${before} as "#before" from ${selectRows(part)}
      left join (from repeats where "#file" = ${quoteText(file)}) on "#id" = ${id})`;
    parts.push(affected.has(file) ? await writeRows(db, query, rows.columns, newPath()) : part);
  }
  return { ...concatRows(rows.columns, parts), count: rows.count };
}
