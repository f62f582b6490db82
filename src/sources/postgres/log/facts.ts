import type { LoggedTable } from "../../change-log.ts";
import type { Connection } from "../connection.ts";
import { identifier } from "../sql-text.ts";
import type { Marks } from "./position.ts";

export interface Names {
  slot: string;
  publication: string;
  ownsSlot: boolean;
  ownsPublication: boolean;
}

export interface ServerFacts {
  version: number;
  user: string;
  database: string;
  walLevel: string;
  isStandby: boolean;
  mayReplicate: boolean;
  mayCreate: boolean;
  freeSlots: number;
  maxSlots: number;
  maxSenders: number;
  end: string | null;
  slot: {
    plugin: string | null;
    database: string | null;
    confirmed_flush_lsn: string | null;
    wal_status?: string | null;
  } | null;
  publication: {
    pubinsert: boolean;
    pubupdate: boolean;
    pubdelete: boolean;
    pubtruncate: boolean;
  } | null;
}

export function serverFacts(
  connection: Connection,
  { slot, publication }: Names,
): Promise<ServerFacts> {
  return connection.row<ServerFacts>(
    `select current_setting('server_version_num')::int as version, current_user as user, current_database() as database,
       current_setting('wal_level') as "walLevel", pg_is_in_recovery() as "isStandby",
       exists (select from pg_roles where rolname = session_user and (rolsuper or rolreplication)
         or rolname = 'rds_replication' and pg_has_role(oid, 'member')) as "mayReplicate",
       has_database_privilege(current_database(), 'create') as "mayCreate",
       current_setting('max_replication_slots')::int as "maxSlots", current_setting('max_wal_senders')::int as "maxSenders",
       current_setting('max_replication_slots')::int - (select count(*)::int from pg_replication_slots) as "freeSlots",
       case when not pg_is_in_recovery() then pg_current_wal_insert_lsn()::text end as end,
       (select to_jsonb(s) from pg_replication_slots s where slot_name = $1) as slot,
       (select to_jsonb(p) from pg_publication p where pubname = $2) as publication`,
    [slot, publication],
  );
}

/** A table that holds rows: the table itself, or each of its partitions. */
interface Leaf {
  oid: number;
  name: string;
  file: number;
  isLogged: boolean;
  /** The columns that a delete gives; null for all of them. */
  identity: string[] | null;
}

export interface TableFacts extends Pick<Marks, "columns" | "entry"> {
  oid: number;
  kind: string;
  isOwner: boolean;
  hasHeirs: boolean;
  ancestors: number[];
  generated: string[];
  leaves: Leaf[];
  uniques: { name: string; columns: string[]; isDeferrable: boolean }[];
  /** Its row in `pg_publication_tables`. */
  published: { attnames?: string[]; rowfilter?: string | null } | null;
}

export const sqlNameOf = ({ stream: { table } }: Pick<LoggedTable, "stream">) =>
  identifier(table?.schema ?? "", table?.name ?? "");

/** In the tables' order, and undefined for one that is gone. It needs PostgreSQL 13. */
export async function tableFacts(
  connection: Connection,
  tables: Pick<LoggedTable, "stream">[],
  { publication }: Names,
): Promise<(TableFacts | undefined)[]> {
  const found = await connection.rows<TableFacts & { place: number }>(
    `with published as materialized (select * from pg_publication_tables where pubname = $2)
     select place::int, c.oid, c.relkind as kind, pg_has_role(c.relowner, 'usage') as "isOwner",
       c.relkind = 'r' and exists (select from pg_inherits where inhparent = c.oid) as "hasHeirs",
       array(select relid::oid from pg_partition_ancestors(c.oid) where relid <> c.oid) as ancestors,
       array(select attname::text from pg_attribute where attrelid = c.oid and attgenerated <> '' and not attisdropped) as generated,
       (select coalesce(jsonb_object_agg(attname, array[attnum, xmin::text::bigint]), '{}') from pg_attribute
        where attrelid = c.oid and attnum > 0 and not attisdropped) as columns,
       (select r.oid from pg_publication_rel r join pg_publication p on p.oid = prpubid where pubname = $2 and prrelid = c.oid) as entry,
       (select coalesce(jsonb_agg(jsonb_build_object('name', conname, 'isDeferrable', condeferrable,
           'columns', array(select attname from pg_attribute where attrelid = c.oid and attnum = any (conkey)))), '[]')
        from pg_constraint where conrelid = c.oid and contype in ('p', 'u')) as uniques,
       (select to_jsonb(p) from published p where schemaname = n.nspname and tablename = c.relname) as published,
       (select coalesce(jsonb_agg(jsonb_build_object(
           'oid', l.oid::bigint, 'name', l.oid::regclass::text, 'file', l.relfilenode::bigint,
           'isLogged', l.relkind = 'r' and l.relpersistence = 'p',
           'identity', case when l.relreplident <> 'f' then array(
             select attname from pg_index i join pg_attribute a on attrelid = indrelid and attnum = any (indkey[: indnkeyatts - 1])
             where indrelid = l.oid and indimmediate and case l.relreplident when 'd' then indisprimary when 'i' then indisreplident end) end)), '[]')
        from pg_class l
        where l.oid in (select relid from pg_partition_tree(c.oid) where isleaf union select c.oid where c.relkind <> 'p')) as leaves
     from unnest($1::text[]) with ordinality given(name, place)
     join pg_class c on c.oid = to_regclass(given.name) join pg_namespace n on n.oid = c.relnamespace`,
    [tables.map(sqlNameOf), publication],
  );
  const byPlace = new Map(found.map((facts) => [facts.place, facts]));
  return tables.map((_, index) => byPlace.get(index + 1));
}
