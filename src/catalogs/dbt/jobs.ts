import { resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Derivation, Mapping } from "../../lineage/derivation.ts";
import type { DatasetDescription, JobDescription } from "../../lineage/description.ts";
import { foldColumn } from "../../lineage/graph/names.ts";
import { analyseQuery } from "../../lineage/sql/analyse-query.ts";
import type { QueryAnalysis } from "../../lineage/sql/analysis.ts";
import type { Dialect } from "../../lineage/sql/dialects.ts";
import { type Dataset, datasetKey, nameOf } from "../../model/dataset.ts";
import { distinctBy } from "../../model/lists.ts";
import { isTechnical } from "../../model/technical.ts";
import { ANY_COLUMN } from "../../model/transformation.ts";
import { inDependencyOrder } from "../dependency-order.ts";
import { sqlJob } from "../sql-job.ts";
import type { Problem } from "../stated-jobs.ts";
import type { Artifacts, DbtNode, Exposure } from "./artifacts.ts";
import { describeNode, nameOfOwner } from "./descriptions.ts";
import type { Relations } from "./relations.ts";

export interface DbtProject {
  artifacts: Artifacts;
  relations: Relations;
  dialect: Dialect;
  /** Of its jobs. */
  namespace: string;
  /** The SQL that the last import had for each job. A partial run compiles only what it selects. */
  earlierSql: Map<string, string | undefined>;
}

const SNAPSHOT_COLUMNS = ["dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to"];

function unknown(reason: string): QueryAnalysis {
  return { mappings: [], influences: [], inputs: [], unresolved: [{ column: ANY_COLUMN, reason }] };
}

/** Each column from the one of the same name. */
function copies(dataset: Dataset, columns: string[] | undefined): Mapping[] {
  return (columns ?? [ANY_COLUMN]).map((column) => ({
    to: column,
    from: [{ ...nameOf(dataset), column }],
    transformation: columns ? "direct_copy" : "unresolved",
  }));
}

function seedAnalysis(seed: DbtNode, { artifacts, relations }: DbtProject): QueryAnalysis {
  const path = resolve(seed.root_path ?? artifacts.folder, seed.original_file_path ?? seed.name);
  const file = { namespace: "file", name: path };
  const columns = relations.columnsOf(relations.datasetOf(seed));
  const { unresolved } = unknown("The seed's columns are not known. Run `dbt docs generate`");
  return {
    mappings: copies(file, columns),
    influences: [],
    unresolved: columns ? [] : unresolved,
    inputs: [file],
    columns,
  };
}

/** With the columns that dbt adds to the query's. */
function asSnapshot({ config }: DbtNode, analysis: QueryAnalysis): QueryAnalysis {
  const roles = [
    ...SNAPSHOT_COLUMNS,
    ...(config?.hard_deletes === "new_record" ? ["dbt_is_deleted"] : []),
  ];
  const added = roles.map((role) => config?.snapshot_meta_column_names.get(role) ?? role);
  const stamps = added.map((to): Mapping => ({
    to,
    from: [],
    transformation: "generated",
    expression: "kept by the snapshot",
  }));
  return {
    ...analysis,
    mappings: [...analysis.mappings, ...stamps],
    columns: analysis.columns && [...analysis.columns, ...added],
  };
}

async function analysisOf(
  node: DbtNode,
  query: string | undefined,
  project: DbtProject,
): Promise<QueryAnalysis> {
  if (node.resource_type === "seed") return seedAnalysis(node, project);
  if (node.language === "python")
    return unknown("A Python model is not analysed. Declare its lineage under mappings");
  if (query === undefined) return unknown("It is not compiled. Run `dbt compile`");
  const analysis = await analyseQuery(query, {
    dialect: project.dialect,
    catalog: project.relations.catalog,
  });
  const [failure] = analysis.mappings.length === 0 ? analysis.unresolved : [];
  if (failure) return unknown(failure.reason);
  return node.resource_type === "snapshot" ? asSnapshot(node, analysis) : analysis;
}

function common({ unique_id, resource_type }: DbtNode, { namespace }: DbtProject) {
  return { namespace, name: unique_id, type: `dbt.${resource_type}`, integration: "DBT" };
}

/** The tables that a node reads. A source has no job of its own, so its readers describe it. */
function inputsOf(node: DbtNode, { artifacts, relations }: DbtProject): DatasetDescription[] {
  return relations.parentsOf(node).map((parent) => {
    const dataset = relations.datasetOf(parent);
    if (parent.resource_type !== "source") return dataset;
    const described = describeNode(parent, relations.columnsOf(dataset), artifacts);
    return {
      ...dataset,
      ...described,
      columns: described.columns?.length ? described.columns : undefined,
    };
  });
}

async function builtJob(node: DbtNode, project: DbtProject): Promise<JobDescription> {
  const { artifacts, relations, dialect, earlierSql } = project;
  const query =
    node.language === "python"
      ? undefined
      : (node.compiled_code?.trim() ?? earlierSql.get(node.unique_id));
  const { inputs, columns, ...derivation } = await analysisOf(node, query, project);
  const dataset = relations.datasetOf(node);
  // The SQL is as new as the manifest, and the catalog may be older.
  if (columns) relations.learn(dataset, columns);
  const used = [...derivation.mappings.map(({ to }) => to), ...node.columns.keys()].filter(
    (name) => name !== ANY_COLUMN,
  );
  const names = relations.columnsOf(dataset) ?? distinctBy(used, foldColumn);
  const described = describeNode(node, names, artifacts);
  const job = {
    ...common(node, project),
    owner: described.owner,
    sql: query === undefined ? undefined : { query, dialect },
    inputs: distinctBy([...inputsOf(node, project), ...inputs], datasetKey),
  };
  const type = node.config?.materialized === "view" ? "view" : "table";
  return sqlJob(job, { ...dataset, ...described, type }, derivation);
}

/** dbt does not say which columns it shows, so a change to any of them reaches it. */
function exposureJob(exposure: Exposure, project: DbtProject): JobDescription {
  const { relations } = project;
  const { name, description, url } = exposure;
  const about = { description, url, owner: nameOfOwner(exposure.owner) };
  const inputs = inputsOf(exposure, project);
  const mappings = inputs.flatMap((dataset) =>
    copies(
      dataset,
      relations.columnsOf(dataset)?.filter((column) => !isTechnical(column)),
    ),
  );
  const derivation: Derivation = { mappings, influences: [], unresolved: [] };
  const type = exposure.type === "dashboard" ? "dashboard" : "report";
  return sqlJob(
    { ...common(exposure, project), ...about, inputs },
    { namespace: type, name, type, ...about },
    derivation,
  );
}

export async function dbtJobs(project: DbtProject, signal: AbortSignal) {
  const { artifacts, relations } = project;
  const { exposures } = artifacts.manifest;
  const jobs: JobDescription[] = [];
  const problems: Problem[] = [];
  for (const node of inDependencyOrder(relations.built, (each) => relations.parentsOf(each))) {
    // The analysis never waits, and so would never hear an interrupt.
    await setImmediate();
    signal.throwIfAborted();
    const job = await builtJob(node, project);
    jobs.push(job);
    const { mappings = [], unresolved = [] } = job.outputs[0]?.derivation ?? {};
    for (const { reason } of mappings.length === 0 ? unresolved : [])
      problems.push({
        file: node.original_file_path ?? node.unique_id,
        line: null,
        message: reason,
      });
  }
  for (const exposure of exposures.values()) jobs.push(exposureJob(exposure, project));
  return { jobs, problems };
}
