import type { TableName } from "../../model/dataset.ts";
import { isTable, type TableColumn, type TableShape } from "./catalog.ts";
import type { Connection } from "./connection.ts";
import { allOf, identifier, tableSql } from "./sql-text.ts";

const CHUNKS_PER_TABLE = 16;
const CHUNK_ROWS = { least: 100_000, most: 1_000_000 };
/** Where EXPLAIN has its estimate of the rows to be examined. */
const EXPLAINED_ROWS = 9;

/** SQL that prints a key, and the literal that reads as exactly that key; none if there is no such pair. */
function spellingOf({ name, type, charset }: TableColumn) {
  const key = identifier(name);
  if (/int$|^decimal$/.test(type.name)) return { printed: key, literal: (text: string) => text };
  if (/char$|binary$/.test(type.name)) {
    return {
      printed: `hex(${key})`,
      literal: (hex: string) => `_${charset || "binary"} x'${hex}'`,
    };
  }
  return undefined;
}

/**
 * Conditions that between them hold every row once: ranges of the primary key's first column,
 * counted off along the key. `where` is what the read asks for.
 */
export async function splitTable(
  connection: Connection,
  read: { table: TableName; shape: TableShape; where: string; chunkRows?: number },
): Promise<string[]> {
  const { table, shape, where } = read;
  const column = shape.columns.find(({ name }) => name === shape.primaryKey[0]);
  const spelling = column && spellingOf(column);
  // Other engines have no snapshots, so only one statement sees one state.
  if (!spelling || shape.engine !== "InnoDB") return ["true"];

  const from = tableSql(table);
  const plan = await connection.row(
    `explain format = traditional select 1 from ${from} where ${where}`,
  );
  const rows = Number(plan[EXPLAINED_ROWS]);
  const share = Math.ceil(rows / CHUNKS_PER_TABLE);
  const chunkRows = read.chunkRows ?? Math.min(Math.max(share, CHUNK_ROWS.least), CHUNK_ROWS.most);
  if (read.chunkRows === undefined && rows <= chunkRows) return ["true"];
  // An index of prefixes cannot be walked in order.
  const [prefix] = await connection.row(`
    select sub_part from information_schema.statistics
    where ${isTable(table)} and index_name = 'PRIMARY' and seq_in_index = 1`);
  if (prefix) return ["true"];

  const key = identifier(column.name);
  const chunks: string[] = [];
  for (let lower: string | undefined; ;) {
    const [next] = await connection.row(`
      select ${spelling.printed} from ${from} where ${lower ? `${key} > ${lower}` : "true"}
      order by ${key} limit 1 offset ${lower ? chunkRows - 1 : chunkRows}`);
    const upper = next === undefined ? undefined : spelling.literal(next);
    chunks.push(allOf([lower && `${key} >= ${lower}`, upper && `${key} < ${upper}`]));
    if (!upper) return chunks;
    lower = upper;
  }
}
