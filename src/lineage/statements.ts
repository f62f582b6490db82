import { now } from "../model/time.ts";
import type { StorableEvent } from "../store/event-log.ts";
import type { Store } from "../store/store.ts";
import {
  declarationEvents,
  type JobDescription,
  jobEvent,
  retirementEvent,
} from "./description.ts";
import { GLOSSARY_TERM } from "./graph/claims.ts";
import { Graph, type JobNode } from "./graph/graph.ts";
import { nodeOf } from "./graph/names.ts";
import { catchUp } from "./graph/projection.ts";

/** Without what differs from one day or release to the next. */
function substance(event: unknown): string {
  return JSON.stringify(event, (key, value: unknown) =>
    typeof value === "string" && ["eventTime", "runId", "producer", "_producer"].includes(key)
      ? undefined
      : value,
  );
}

/**
 * Records jobs that have no runs, unless the log says the same already, and retires those of
 * the `earlier` ones that are not among them. Gives the number of events that this took.
 * `asRuns` is for jobs that never have a real run: see `declarationEvents`.
 */
export async function stateJobs(
  store: Store,
  jobs: JobDescription[],
  earlier: JobNode[],
  { asRuns = false } = {},
): Promise<number> {
  const shared: StorableEvent[] = [];
  const local: StorableEvent[] = [];
  // A backend would draw a term as a job that reads its tables.
  const eventsFor = ({ type }: { type?: string }) => (type === GLOSSARY_TERM ? local : shared);
  for (const job of jobs) {
    const events =
      asRuns && job.outputs.length > 0 ? declarationEvents(job) : [jobEvent(job, now())];
    const last = await store.events.last(job, asRuns ? "any" : null);
    if (last === undefined || substance(JSON.parse(last)) !== substance(events.at(-1)))
      eventsFor(job).push(...events);
  }
  const stated = new Set(jobs.map((job) => nodeOf("job", job).node_id));
  for (const job of earlier)
    if (!stated.has(job.id)) eventsFor(job).push(retirementEvent(job, now()));
  if (shared.length > 0) await store.events.append(shared);
  if (local.length > 0) await store.events.append(local, { isLocal: true });
  return shared.length + local.length;
}

/** The graph as the log has it now. */
export async function presentGraph(store: Store, signal?: AbortSignal): Promise<Graph> {
  await catchUp(store, { signal });
  return Graph.read(store);
}
