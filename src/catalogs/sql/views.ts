import type { DatasetDescription, JobDescription } from "../../lineage/description.ts";
import { analyseQuery } from "../../lineage/sql/analyse-query.ts";
import type { Catalog } from "../../lineage/sql/analysis.ts";
import { datasetKey, distinctDatasets } from "../../model/dataset.ts";
import { Connection } from "../../sources/postgres/connection.ts";
import { namespaceOf, type Server, serverName } from "../../sources/postgres/url.ts";
import { sqlJob } from "../sql-job.ts";
import type { Problem } from "../stated-jobs.ts";

export const VIEW_JOB = "sql.view";

const SYSTEM_COLUMNS = ["tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"];

interface Relation {
  oid: string;
  schema: string;
  name: string;
  kind: string;
  owner: string;
  description: string | null;
  /** Null for one that is only read. */
  query: string | null;
  /** The relations that the server says it depends on. */
  reads: string[];
  columns: { name: string; type: string; description?: string }[];
}

const VIEWS_AND_INPUTS = `
  with views as (
    select c.oid, array(
      select distinct d.refobjid from pg_rewrite r
      join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = r.oid
      where r.ev_class = c.oid and r.ev_type = '1'
        and d.refclassid = 'pg_class'::regclass and d.refobjid <> c.oid
      order by 1) as reads
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.relkind in ('v', 'm') and n.nspname !~ '^(pg_|information_schema$)'
      and not exists (
        select from pg_depend d
        where d.classid = 'pg_class'::regclass and d.objid = c.oid and d.deptype = 'e'))
  select c.oid::text, n.nspname as schema, c.relname as name, c.relkind as kind,
    pg_get_userbyid(c.relowner) as owner, obj_description(c.oid, 'pg_class') as description,
    pg_get_viewdef(v.oid) as query, coalesce(v.reads::text[], '{}') as reads,
    (select coalesce(json_agg(json_strip_nulls(json_build_object(
        'name', a.attname, 'type', format_type(a.atttypid, a.atttypmod),
        'description', col_description(c.oid, a.attnum))) order by a.attnum), '[]')
      from pg_attribute a where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped) as columns
  from pg_class c join pg_namespace n on n.oid = c.relnamespace left join views v on v.oid = c.oid
  where c.relkind in ('r', 'p', 'f', 'v', 'm')
    and (n.nspname = 'pg_catalog' or c.oid in (select unnest(reads || oid) from views))
  order by n.nspname, c.relname`;

async function readRelations(server: Server, signal: AbortSignal): Promise<Relation[]> {
  await using connection = await Connection.open(
    { server, role: "source", signal },
    "read the views",
  );
  // With no search path, the server writes every table with its schema.
  await connection.run(
    "begin isolation level repeatable read read only; set local search_path = ''; set local client_encoding = 'UTF8'",
  );
  return await connection.rows<Relation>(VIEWS_AND_INPUTS);
}

/** A job for each view and materialised view of a PostgreSQL database. */
export async function viewJobs(server: Server, signal: AbortSignal) {
  const relations = await readRelations(server, signal);
  const datasetOf = (schema: string, name: string) => ({
    namespace: namespaceOf(server),
    name: `${server.database}.${schema}.${name}`,
  });
  const described = ({ schema, name, description, columns }: Relation): DatasetDescription => ({
    ...datasetOf(schema, name),
    description: description ?? undefined,
    columns,
  });
  const byOid = new Map(relations.map((relation) => [relation.oid, described(relation)]));
  const byKey = new Map([...byOid.values()].map((dataset) => [datasetKey(dataset), dataset]));
  const catalog: Catalog = (path) => {
    const dataset = datasetOf(path.at(-2)?.name ?? "pg_catalog", path.at(-1)?.name ?? "");
    const columns = byKey.get(datasetKey(dataset))?.columns?.map(({ name }) => name);
    return { dataset, columns, hidden: SYSTEM_COLUMNS };
  };

  const jobs: JobDescription[] = [];
  const problems: Problem[] = [];
  for (const view of relations) {
    if (view.query === null) continue;
    const name = `${view.schema}.${view.name}`;
    const query = view.query.trim().replace(/;$/, "");
    const { inputs, columns, ...derivation } = await analyseQuery(query, {
      dialect: "postgres",
      catalog,
    });
    if (!columns && derivation.mappings.length === 0) {
      for (const { reason } of derivation.unresolved)
        problems.push({ file: name, line: null, message: reason });
    }
    const read = distinctDatasets([
      ...view.reads.flatMap((oid) => byOid.get(oid) ?? []),
      ...inputs,
    ]);
    const job = {
      namespace: serverName(server),
      name,
      type: VIEW_JOB,
      integration: "SQL",
      owner: view.owner,
      sql: { query, dialect: "postgres" },
      inputs: read.map((dataset) => byKey.get(datasetKey(dataset)) ?? dataset),
    };
    const type = view.kind === "m" ? "materialized_view" : "view";
    jobs.push(sqlJob(job, { ...described(view), type }, derivation));
  }
  return { jobs, problems };
}
