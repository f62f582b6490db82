import { declaresAnything, isDeclared, recordDeclarations } from "../lineage/declared.ts";
import { retirementEvent } from "../lineage/description.ts";
import { listJobs } from "../lineage/graph/details.ts";
import { bestMatches, notOne } from "../lineage/graph/find.ts";
import { Graph, type JobNode } from "../lineage/graph/graph.ts";
import { catchUp } from "../lineage/graph/projection.ts";
import type { Project } from "../manifest/pipeline.ts";
import { PROJECT_FILE } from "../manifest/project.ts";
import { RowprintError } from "../model/errors.ts";
import { now, type Timestamp } from "../model/time.ts";
import { openExistingStore, openStore, type Store } from "../store/store.ts";

export interface GraphOptions {
  asOf?: Timestamp;
  /** Builds the graph again from all events. */
  rebuild?: boolean;
  signal?: AbortSignal;
  warn: (message: string) => void;
}

/** Works on the project's graph, once that shows every event and the project file as it is now. */
export async function withGraph<T>(
  project: Project,
  { asOf, rebuild, signal, warn }: GraphOptions,
  work: (graph: Graph, store: Store) => Promise<T>,
): Promise<T> {
  await using store = await (declaresAnything(project) ? openStore : openExistingStore)(project);
  if (!store)
    throw new RowprintError("usage", `There is no lineage in ${project.root} yet`, {
      hint: "Run a pipeline or import lineage there, or name another project with --project.",
    });
  await catchUp(store, { rebuild, signal });
  if ((await recordDeclarations(store, project, warn)) > 0) await catchUp(store, { signal });
  return await work(await Graph.read(store, asOf), store);
}

export function findJob(text: string, jobs: JobNode[], at?: Timestamp): JobNode {
  const matches = bestMatches(text, jobs);
  const named = matches.filter(({ name }) => name === text);
  const [only, ...more] = named.length > 0 ? named : matches;
  if (only && more.length === 0) return only;
  throw notOne("job", text, matches, jobs, at);
}

/** The job, and those that run within it. */
export async function jobsToRetire(graph: Graph, text: string): Promise<JobNode[]> {
  const jobs = await listJobs(graph);
  const job = findJob(text, jobs);
  if (isDeclared(job))
    throw new RowprintError("usage", `${job.name} is declared in ${PROJECT_FILE}`, {
      hint: "Remove it there.",
    });
  const names = new Set([job.name]);
  const own = jobs.filter(({ namespace }) => namespace === job.namespace);
  for (const name of names)
    for (const other of own)
      if (other.parent === name || other.name === `${name}.checks`) names.add(other.name);
  return own.filter(({ name }) => names.has(name));
}

/** Their edges end now. Their history stays, and another run brings them back. */
export async function retire(store: Store, jobs: JobNode[]): Promise<void> {
  await store.events.append(jobs.map((job) => retirementEvent(job, now())));
}
