import type { TableName } from "../../model/dataset.ts";
import { describeTables, type Relation, type TableShape } from "./catalog.ts";
import type { Connection } from "./connection.ts";
import { identifier } from "./sql-text.ts";

/** A table, or one of its partitions or inheritance children. */
interface Member {
  oid: number;
  kind: Relation["kind"];
  /** Changes when the rows are rewritten. */
  fileNumber: number;
  isHeap: boolean;
  pages: number;
  toastBytes: number;
}

export interface Table extends TableShape {
  /** Its quoted name. */
  sql: string;
  /** Itself first, then its descendants as the snapshot sees them. */
  members: Member[];
  /** Whether all its rows are in local heaps, and the user may read their system columns. */
  isPlain: boolean;
}

const MEMBERS_SQL = `
  with recursive tree(oid) as (
    select $1::regclass::oid
    union select inhrelid from pg_inherits join tree on inhparent = tree.oid)
  select c.oid, c.relkind as kind, c.relfilenode as "fileNumber",
    c.relkind in ('r', 'm') and coalesce(m.amname, 'heap') = 'heap' as "isHeap",
    coalesce(pg_relation_size(c.oid) / current_setting('block_size')::int, 0)::float8 as pages,
    coalesce(pg_relation_size(nullif(c.reltoastrelid, 0)), 0)::float8 as "toastBytes"
  from tree join pg_class c using (oid) left join pg_am m on m.oid = c.relam
  order by c.oid <> $1::regclass, c.oid`;

export async function inspectTable(connection: Connection, name: TableName): Promise<Table> {
  const sql = identifier(name.schema, name.name);
  const { oid, isReadable } = await connection.row<{ oid: number; isReadable: boolean }>(
    `select $1::regclass::oid, has_table_privilege($1::regclass, 'select') as "isReadable"`,
    [sql],
  );
  const members = await connection.rows<Member>(MEMBERS_SQL, [sql]);
  const shapeOf = await describeTables(connection, [oid]);
  const isPlain = isReadable && members.every(({ kind, isHeap }) => isHeap || kind === "p");
  return { ...shapeOf(oid), sql, members, isPlain };
}

/**
 * No lock of ours stops ATTACH PARTITION or INHERIT, and the planner sees them whatever the
 * snapshot. Without this, later chunks would read a table that earlier ones did not.
 */
export function membersOnly({ members, isPlain }: Table): string | undefined {
  if (!isPlain || (members.length === 1 && members[0]?.kind !== "p")) return undefined;
  return `tableoid = any('{${members.map(({ oid }) => oid).join(",")}}'::oid[])`;
}

const LOCKED_TABLES = `
  from pg_locks l left join pg_class c on c.oid = l.relation
  where l.pid = pg_backend_pid() and l.locktype = 'relation'`;

/**
 * Whether a table that this session has locked was truncated or rewritten after the snapshot was
 * taken, which makes it look empty. `pg_class` is read under the snapshot, and
 * `pg_relation_filenode` is not.
 */
export async function missedRewrite(connection: Connection): Promise<boolean> {
  const rewritten = await connection.rows(`
    select ${LOCKED_TABLES} and c.relkind in ('r', 'm')
      and c.relfilenode not in (0, pg_relation_filenode(c.oid))`);
  return rewritten.length > 0;
}

/** Whether this session has locked a relation that is newer than its snapshot, so looks empty. */
export async function missedCreation(connection: Connection): Promise<boolean> {
  return (await connection.rows(`select ${LOCKED_TABLES} and c.oid is null`)).length > 0;
}

/** Whether any table that this session has locked has row-level security switched on. */
export async function touchesRowSecurity(connection: Connection): Promise<boolean> {
  return (await connection.rows(`select ${LOCKED_TABLES} and c.relrowsecurity`)).length > 0;
}
