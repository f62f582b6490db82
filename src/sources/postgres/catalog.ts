import type { TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import type { Connection } from "./connection.ts";
import { TypeCatalog } from "./type-catalog.ts";
import type { PgColumn } from "./types.ts";

export const RELATION_KINDS = {
  r: "table",
  p: "partitioned table",
  v: "view",
  m: "materialized view",
  f: "foreign table",
} as const;

export interface Relation extends TableName {
  oid: number;
  kind: keyof typeof RELATION_KINDS;
  isPartition: boolean;
  /** Its place in the search path, from 1; null if its schema is not in the path. */
  pathPosition: number | null;
  /** What it inherits from, or is a partition of. */
  parents: number[];
  columnCount: number;
  /** Null where the server has no statistics. */
  estimatedRows: number | null;
}

/** Everything in the database that has rows. */
export function listRelations(connection: Connection): Promise<Relation[]> {
  return connection.rows<Relation>(
    `select c.oid, n.nspname as schema, c.relname as name, c.relkind as kind,
       c.relispartition as "isPartition",
       array_position(current_schemas(true), n.nspname) as "pathPosition",
       array(select inhparent from pg_inherits where inhrelid = c.oid) as parents,
       (select count(*)::int from pg_attribute
        where attrelid = c.oid and attnum > 0 and not attisdropped) as "columnCount",
       case when c.reltuples > 0 then c.reltuples::float8 end as "estimatedRows"
     from pg_class c join pg_namespace n on n.oid = c.relnamespace
     where c.relkind::text = any($1) and c.relpersistence <> 't'
     order by n.nspname, c.relname`,
    [Object.keys(RELATION_KINDS)],
  );
}

interface TableColumn extends PgColumn {
  /** Differs for a column that was dropped and added again. */
  number: number;
  collation: number;
  isRequired: boolean;
  isGenerated: boolean;
}

export interface TableShape {
  columns: TableColumn[];
  primaryKey: string[];
}

interface ColumnRow extends Omit<TableColumn, "type"> {
  relation: number;
  typeOid: number;
  modifier: number;
  keyPosition: number | null;
}

// An inheritance parent's key says nothing of its children's rows, so it does not count.
const COLUMNS_SQL = `
  select a.attrelid as relation, a.attname as name, a.attnum as number, a.attcollation as collation,
    a.attnotnull as "isRequired", a.attgenerated <> '' as "isGenerated",
    a.atttypid as "typeOid", a.atttypmod as modifier,
    format_type(a.atttypid, a.atttypmod) as "nativeType",
    array_position(k.conkey, a.attnum) as "keyPosition"
  from pg_attribute a
  join pg_class c on c.oid = a.attrelid
  left join pg_constraint k on k.conrelid = c.oid and k.contype = 'p'
    and (c.relkind = 'p' or not exists (select from pg_inherits where inhparent = c.oid))
  where a.attrelid = any($1) and a.attnum > 0 and not a.attisdropped
  order by a.attrelid, a.attnum`;

/** Gives a look-up for these relations. */
export async function describeTables(
  connection: Connection,
  oids: number[],
): Promise<(oid: number) => TableShape> {
  const rows = await connection.rows<ColumnRow>(COLUMNS_SQL, [oids]);
  const types = await TypeCatalog.load(
    connection,
    rows.map(({ typeOid }) => typeOid),
  );
  const byRelation = new Map<number, ColumnRow[]>(oids.map((oid) => [oid, []]));
  for (const row of rows) byRelation.get(row.relation)?.push(row);
  return (oid) => {
    const own = byRelation.get(oid) ?? [];
    return {
      columns: own.map(
        ({ name, nativeType, number, collation, isRequired, isGenerated, typeOid, modifier }) => {
          return {
            name,
            nativeType,
            number,
            collation,
            isRequired,
            isGenerated,
            type: types.resolve(typeOid, modifier),
          };
        },
      ),
      primaryKey: own
        .filter(({ keyPosition }) => keyPosition !== null)
        .toSorted((a, b) => Number(a.keyPosition) - Number(b.keyPosition))
        .map(({ name }) => name),
    };
  };
}

/** The columns of an `embeddable` query, which is planned but not run. */
export async function describeQuery(connection: Connection, query: string): Promise<PgColumn[]> {
  const columns = await describeResult(connection, query);
  const repeated = columns.find(({ name }, i) => columns.findIndex((c) => c.name === name) < i);
  if (!repeated) return columns;
  throw new RowprintError("source", `The query has two columns named "${repeated.name}"`, {
    hint: "Give each column a name of its own with AS.",
  });
}

/** Names may repeat. */
export async function describeResult(connection: Connection, query: string): Promise<PgColumn[]> {
  const fields = await connection.fields(`select * from (${query}) as query limit 0`);
  return describeTypes(
    connection,
    fields.map(({ name, dataTypeID, dataTypeModifier }) => ({
      name,
      typeOid: dataTypeID,
      modifier: dataTypeModifier,
    })),
  );
}

export async function describeTypes(
  connection: Connection,
  columns: { name: string; typeOid: number; modifier: number }[],
): Promise<PgColumn[]> {
  const oids = columns.map(({ typeOid }) => typeOid);
  const types = await TypeCatalog.load(connection, oids);
  const { names } = await connection.row<{ names: string[] }>(
    `select array(
       select format_type(type, modifier)
       from unnest($1::oid[], $2::int[]) with ordinality as field(type, modifier, position)
       order by position) as names`,
    [oids, columns.map(({ modifier }) => modifier)],
  );
  return columns.map(({ name, typeOid, modifier }, index) => ({
    name,
    nativeType: names[index] ?? "unknown",
    type: types.resolve(typeOid, modifier),
  }));
}
