import { v5 } from "uuid";
import { eventSchema, type JobDescription, jobEvent } from "../../lineage/description.ts";
import { runFacets } from "../../lineage/facets.ts";
import { redact, secretsIn } from "../../model/secrets.ts";
import { now } from "../../model/time.ts";
import type { StorableEvent } from "../../store/event-log.ts";
import type { Store } from "../../store/store.ts";
import type { RunResults } from "./artifacts.ts";

/** `dbt compile` and `dbt docs generate` write results too, of models that they did not run. */
const BUILDING = ["build", "run", "seed", "snapshot", "retry"];

const ENDINGS = new Map([
  ["success", "COMPLETE"],
  ["error", "FAIL"],
]);

/** Records the runs that the log lacks, and gives the number of events that this took. */
export async function recordRuns(
  store: Store,
  { metadata, args, results }: RunResults,
  jobs: JobDescription[],
): Promise<number> {
  if (!BUILDING.includes(args.which ?? "")) return 0;
  const byName = new Map(jobs.map((job) => [job.name, job]));
  const events: StorableEvent[] = [];
  for (const { unique_id, status, message = "", timing } of results) {
    const [job, ending] = [byName.get(unique_id), ENDINGS.get(status)];
    const runId = v5(`dbt:${metadata.invocation_id}/${unique_id}`, v5.URL);
    if (!job || !ending || (await store.events.last({ runId }, "any"))) continue;
    const errorMessage = ending === "FAIL" && {
      message: redact(message, secretsIn(message)),
      programmingLanguage: "SQL",
    };
    const event = (eventType: string, time: string | null | undefined, told: JobDescription) => ({
      ...jobEvent(told, now()),
      schemaURL: eventSchema("RunEvent"),
      eventType,
      eventTime: time ?? metadata.generated_at,
      run: { runId, facets: runFacets(eventType === "FAIL" ? { errorMessage } : {}) },
    });
    const bare = { ...job, inputs: [], outputs: [] };
    events.push(
      event("START", timing[0]?.started_at, bare),
      event(ending, timing.at(-1)?.completed_at, ending === "FAIL" ? bare : job),
    );
  }
  return events.length > 0 ? store.events.append(events) : 0;
}
