import type { JobDescription } from "../lineage/description.ts";
import type { Graph, JobNode } from "../lineage/graph/graph.ts";
import { nodeOf } from "../lineage/graph/names.ts";
import { type LineageView, viewOfLinks } from "../lineage/graph/view.ts";
import { presentGraph, stateJobs } from "../lineage/statements.ts";
import type { Store } from "../store/store.ts";

export interface ImportContext {
  signal: AbortSignal;
  warn: (message: string) => void;
}

export interface Problem {
  /** A file, or the name of a view. */
  file: string;
  line: number | null;
  message: string;
}

export interface Imported extends LineageView {
  jobs: number;
  /** The events that were new. */
  events: number;
  /** What could not be analysed. */
  problems?: Problem[];
}

/** What these jobs now say. */
export async function importedView(
  graph: Graph,
  jobIds: Set<string>,
  events: number,
): Promise<Imported> {
  return { ...(await viewOfLinks(graph, await graph.linksOf(jobIds))), jobs: jobIds.size, events };
}

/**
 * Records jobs that were read from files or a catalog. Doing it again changes nothing. `earlier` are
 * the jobs that the same import gave before (see `Graph.jobsIn`): those not among `jobs` are retired.
 */
export async function importJobs(
  store: Store,
  jobs: JobDescription[],
  earlier: JobNode[],
  terms: { asRuns: boolean },
): Promise<Imported> {
  const events = await stateJobs(store, jobs, earlier, terms);
  const ids = new Set(jobs.map((job) => nodeOf("job", job).node_id));
  return importedView(await presentGraph(store), ids, events);
}
