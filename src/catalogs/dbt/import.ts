import { KnownTables } from "../../lineage/known-tables.ts";
import { type Dialect, dialectNamed } from "../../lineage/sql/dialects.ts";
import { presentGraph } from "../../lineage/statements.ts";
import type { Project } from "../../manifest/pipeline.ts";
import { openStore } from "../../store/store.ts";
import { Places } from "../places.ts";
import { type ImportContext, type Imported, importJobs } from "../stated-jobs.ts";
import { readArtifacts } from "./artifacts.ts";
import { dbtJobs } from "./jobs.ts";
import { Relations } from "./relations.ts";
import { recordRuns } from "./runs.ts";

export interface DbtOptions {
  /** By default, that of the project's adapter. */
  dialect?: Dialect;
  namespace?: string;
}

/** `path` is a dbt project, its target folder or its manifest. */
export async function importDbt(
  project: Project,
  path: string,
  options: DbtOptions,
  { signal, warn }: ImportContext,
): Promise<Imported> {
  const artifacts = await readArtifacts(path, signal);
  const { project_name, project_id, adapter_type = "" } = artifacts.manifest.metadata;
  const dialect = options.dialect ?? dialectNamed(adapter_type) ?? "ansi";
  const namespace = `dbt.${project_name ?? project_id ?? "project"}`;

  await using store = await openStore(project);
  const graph = await presentGraph(store, signal);
  const earlier = (await graph.jobsIn(namespace)).filter(({ type }) => type?.startsWith("dbt."));
  const known = await KnownTables.read(graph, undefined, earlier);
  const places = new Places(known, dialect, { namespace: options.namespace }, artifacts.folder);
  const relations = new Relations(artifacts, places);
  const earlierSql = new Map(earlier.map(({ name, sql }) => [name, sql]));
  const { jobs, problems } = await dbtJobs(
    { artifacts, relations, dialect, namespace, earlierSql },
    signal,
  );
  for (const warning of places.warnings("Give --namespace.")) warn(warning);

  const runs = artifacts.results ? await recordRuns(store, artifacts.results, jobs) : 0;
  const imported = await importJobs(store, jobs, earlier, { asRuns: false });
  return { ...imported, events: imported.events + runs, problems };
}
