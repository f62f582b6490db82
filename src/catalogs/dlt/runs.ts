import { join } from "node:path";
import { v5 } from "uuid";
import { describeJob, eventSchema, type JobDescription } from "../../lineage/description.ts";
import { datasetFacets, PRODUCER, runFacets } from "../../lineage/facets.ts";
import { nameOf } from "../../model/dataset.ts";
import type { StorableEvent } from "../../store/event-log.ts";
import type { PipelineHistory } from "./history.ts";
import type { PipelineJobs } from "./jobs.ts";
import type { DltLoad } from "./packages.ts";

export interface DltRun {
  runId: string;
  events: () => StorableEvent[];
}

interface Outcome {
  eventType: "COMPLETE" | "FAIL" | "ABORT";
  /** dlt's own text is not copied, since it quotes rows. */
  error?: string;
}

const runIdOf = ({ namespace, name }: JobDescription, { id }: DltLoad) =>
  v5(`dlt:${JSON.stringify([namespace, name, id])}`, v5.URL);

/** Its datasets are bare, so that the graph keeps what the job's statement says of them. */
function runOf(
  job: JobDescription,
  load: DltLoad,
  outcome: Outcome,
  within?: JobDescription,
): DltRun {
  const runId = runIdOf(job, load);
  const event = (eventType: string, eventTime: string, error?: string) => ({
    eventType,
    eventTime,
    producer: PRODUCER,
    schemaURL: eventSchema("RunEvent"),
    run: {
      runId,
      facets: runFacets({
        externalQuery: { externalQueryId: load.id, source: "dlt" },
        parent: within && { run: { runId: runIdOf(within, load) }, job: nameOf(within) },
        errorMessage: error && { message: error, programmingLanguage: "Python" },
      }),
    },
    job: describeJob(job),
    inputs: job.inputs.map(nameOf),
    outputs: job.outputs.map((output) => ({
      ...nameOf(output),
      facets: datasetFacets({ version: eventType === "COMPLETE" && { datasetVersion: load.id } }),
    })),
  });
  return {
    runId,
    events: () => [
      event("START", load.startedAt),
      event(outcome.eventType, load.endedAt, outcome.error),
    ],
  };
}

/** Each load is a run of its pipeline, and of each table that its package shows it to have touched. */
export function runsOf(
  { pipeline, loads }: PipelineHistory,
  { own, tables }: PipelineJobs,
): DltRun[] {
  return loads.flatMap((load) => {
    const { completed, failed } = load.tables;
    const place = join(pipeline.folder, "load/loaded", load.id, "failed_jobs");
    const failure: Outcome = {
      eventType: "FAIL",
      error:
        failed.length > 0
          ? `dlt could not load ${failed.join(", ")}. See ${place}`
          : "dlt gave up the load",
    };
    const ofTables = [...new Set([...completed, ...failed])].flatMap((table) => {
      const job = tables.get(table);
      const rest: Outcome = { eventType: load.hasFailed ? "ABORT" : "COMPLETE" };
      return job ? runOf(job, load, failed.includes(table) ? failure : rest, own) : [];
    });
    return [runOf(own, load, load.hasFailed ? failure : { eventType: "COMPLETE" }), ...ofTables];
  });
}
