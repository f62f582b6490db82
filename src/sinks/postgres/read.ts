import type { Sql } from "../../engine/sql.ts";
import type { TableName } from "../../model/dataset.ts";
import { isInstant, isNumeric } from "../../model/types.ts";
import { identifier, literal } from "../../sources/postgres/sql-text.ts";
import type { SourceColumn } from "../../sources/source.ts";
import type { Narrowing } from "../../strategies/strategy.ts";
import { columnsOf, qualified } from "./tables.ts";
import { copyIn, copyOut, type Link } from "./transfer.ts";
import { typeName } from "./types.ts";

function fromBound(
  columns: SourceColumn[],
  { column, value }: NonNullable<Narrowing["from"]>,
): string {
  const { type = "text", nativeType } = columns.find(({ name }) => name === column) ?? {};
  const comparesAlike =
    (isNumeric(type) && nativeType !== "money" && type !== "float") ||
    (isInstant(type) && !value.includes("BC"));
  if (!comparesAlike) return "";
  const bound = `${literal(value)}${isInstant(type) || /^-?\d{1,4}$/.test(value) ? "" : /^-?\d{1,18}$/.test(value) ? "::bigint" : "::numeric"}`;
  return `where t.${identifier(column)} >= ${bound} or t.${identifier(column)} is null`;
}

/** Brings the rows that are asked for into the engine. */
export async function readTable(
  link: Link,
  table: TableName,
  { columns: wanted, keys, from }: Narrowing,
  into?: Sql,
): Promise<Sql> {
  const { connection } = link;
  const all = (await columnsOf(connection, table)).map(({ source }) => source);
  const chosen = all.filter(({ name }) => wanted?.includes(name) ?? true);
  const columns = (chosen.length > 0 ? chosen : all).map((column) => ({
    ...column,
    sql: `t.${identifier(column.name)}`,
  }));
  const stored = `from ${qualified(table)} t`;
  if (!keys) return copyOut(link, columns, `${stored} ${from ? fromBound(all, from) : ""}`, into);

  const definitions = keys.columns.map(({ name, type }) => `${identifier(name)} ${typeName(type)}`);
  await connection.run(`create temp table rowprint_keys (${definitions.join(", ")})`);
  await copyIn(link, "pg_temp.rowprint_keys", keys.columns, [keys.rows]);
  await connection.run("analyze pg_temp.rowprint_keys");
  const matches = keys.columns.map(({ name, type }) => {
    const own = all.find((column) => column.name === name);
    const isSpelt = (type === "text" && own?.type === "text") || own?.nativeType === "money";
    // Such a key is equal in spellings that the engine would take for different, so it gets its own back.
    for (const column of columns)
      if (column.name === name && type === "text") column.sql = `k.${identifier(name)}`;
    return `t.${identifier(name)} = k.${identifier(name)}${isSpelt ? `::${own?.nativeType.replace(/^character varying\(\d+\)$/, "text")}` : ""}`;
  });
  const rows = await copyOut(
    link,
    columns,
    `${stored} join pg_temp.rowprint_keys k on ${matches.join(" and ")}`,
    into,
  );
  await connection.run("drop table pg_temp.rowprint_keys");
  return rows;
}
