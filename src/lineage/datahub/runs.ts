import { z } from "zod";
import { uuidAsId } from "../../model/ids.ts";
import { groupBy } from "../../model/lists.ts";
import type { GraphRunRow } from "../../store/graph/rows.ts";
import type { Store } from "../../store/store.ts";
import type { Graph } from "../graph/graph.ts";
import type { GraphEntities } from "./graph-entities.ts";
import { DLT, type Process } from "./jobs.ts";
import { runProposals } from "./processes.ts";
import { type Proposal, upsert } from "./proposal.ts";
import { runUrn } from "./urns.ts";

const RESULTS = { completed: "SUCCESS", failed: "FAILURE", aborted: "SKIPPED" } as const;

const DltEvent = z.object({
  run: z.object({ facets: z.object({ externalQuery: z.object({ externalQueryId: z.string() }) }) }),
});

/** The id that people know the run by: that in a row's stamp, or the one that DataHub's dlt source makes. */
async function idOf({ events }: Store, { flow, job }: Process, runId: string): Promise<string> {
  if (flow.home.platform === "rowprint") return uuidAsId(runId);
  const event = flow.home.platform === DLT.platform && (await events.last({ runId }, "any"));
  const loadId = event && DltEvent.safeParse(JSON.parse(event)).data?.run.facets.externalQuery;
  return loadId ? [flow.name, loadId.externalQueryId, job].filter(Boolean).join("_") : runId;
}

/** Those of the runs whose jobs are in the graph. */
export async function proposalsOfRuns(
  runs: GraphRunRow[],
  { store, graph, entities }: { store: Store; graph: Graph; entities: GraphEntities },
): Promise<Proposal[]> {
  const versions = await graph.versionsBy(runs.map(({ run_key }) => run_key));
  const urns = await entities.urns(new Set(versions.map(({ dataset_id }) => dataset_id)));
  const written = groupBy(versions, ({ job_id, run_key }) => job_id + run_key);
  const proposals: Proposal[] = [];
  for (const { job_id, run_key, state, started_at, ended_at, error } of runs) {
    const process = entities.processes.get(job_id);
    if (!process || state === "declared") continue;
    const { home } = process.flow;
    const id = await idOf(store, process, run_key);
    const own = written.get(job_id + run_key) ?? [];
    const counts = own.flatMap(({ row_count }) => row_count ?? []);
    const rows = counts.length > 0 && String(counts.reduce((sum, count) => sum + count));
    const outputs = own.flatMap(({ dataset_id }) => urns.get(dataset_id) ?? []).toSorted();
    proposals.push(
      ...runProposals({
        home,
        id,
        template: process.urn,
        properties: { ...(rows && { rows }), ...(error && { error }) },
        startedAt: started_at,
        end:
          state === "running" ? undefined : { at: ended_at ?? started_at, result: RESULTS[state] },
      }),
    );
    if (outputs.length > 0)
      proposals.push(upsert(runUrn(home, id), "dataProcessInstanceOutput", { outputs }));
  }
  return proposals;
}
