import type { Session } from "../../engine/session.ts";
import { literalPath, quoteName, type Sql, textList } from "../../engine/sql.ts";
import type { TableName } from "../../model/dataset.ts";
import { newId } from "../../model/ids.ts";
import { LOAD_FIELDS } from "../../model/load.ts";
import { LEDGER_SCHEMA } from "../sink.ts";
import { type CommitRecord, TableFolder } from "./table-folder.ts";
import { readSaved } from "./version.ts";

/** Gives the session a view of each table, and of the ledger. A `pending` version is shown as if committed. */
export async function exposeFolder(
  db: Session,
  root: string,
  ledgerTable: string,
  pending?: { folder: TableFolder; record: CommitRecord },
): Promise<void> {
  // Views in the session's temporary catalog cannot have schemas.
  const catalog = `folder_${newId()}`;
  await db.run(`attach ':memory:' as ${catalog}; use ${catalog}`);
  db.afterwards(`use memory; detach ${catalog}`);
  const addView = async ({ schema, name }: TableName, query: Sql) => {
    if (schema) await db.run(`create schema if not exists ${quoteName(schema)}`);
    await db.run(`create view if not exists ${quoteName(schema || "main", name)} as ${query}`);
  };
  const addViews = async (folder: TableFolder, record: CommitRecord) => {
    for (const table of record.tables) {
      const rows = readSaved(folder.filesOf(record, table), table);
      await addView(
        { ...folder.table, name: table.name },
        `select * exclude ("#file") from ${rows}`,
      );
    }
  };

  if (pending) await addViews(pending.folder, pending.record);
  const records: string[] = [];
  for (const folder of await TableFolder.list(root)) {
    const record = await folder.latest();
    if (record) await addViews(folder, record);
    records.push(...(await folder.recordPaths()));
  }
  if (records.length === 0) return;
  const fields = Object.entries(LOAD_FIELDS).map(([name, type]) => `${name} ${type}`);
  await addView(
    { schema: LEDGER_SCHEMA, name: ledgerTable },
    `select unnest(load) from read_json(${textList(records.map(literalPath))},
       columns = {load: 'struct(${fields.join(", ")})'}, hive_partitioning = false, maximum_object_size = ${2 ** 28})
     where load is not null`,
  );
}
