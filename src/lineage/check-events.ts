import type { Pipeline } from "../manifest/pipeline.ts";
import { type CheckResult, describeFailedCheck, stopsCommit } from "../model/check.ts";
import type { Dataset } from "../model/dataset.ts";
import { now, type Timestamp } from "../model/time.ts";
import { describeJob } from "./description.ts";
import { draft, endEvent, type Identity, type RunEvent, startEvent } from "./events.ts";
import { inputFacets } from "./facets.ts";

export interface CheckRun {
  /** TABLE in the job's name, `PIPELINE.TABLE.checks`. */
  table: string;
  startedAt: Timestamp;
  results: (CheckResult & { dataset: Dataset })[];
}

function assertionOf({ type, passed, columns, severity, name, expected, actual }: CheckResult) {
  const column = columns.length === 1 ? columns[0] : undefined;
  return { assertion: type, success: passed, column, severity, name, expected, actual };
}

/** START, and the event that ends the run. That one has the assertions, even if it is a FAIL. */
export function checkEvents(
  pipeline: Pipeline,
  identity: Identity,
  { table, startedAt, results }: CheckRun,
): RunEvent[] {
  const datasets = new Map(results.map(({ dataset }) => [dataset.name, dataset]));
  const inputs = [...datasets.values()].map((dataset) => {
    const assertions = results
      .filter((each) => each.dataset.name === dataset.name)
      .map(assertionOf);
    return { ...dataset, inputFacets: inputFacets({ dataQualityAssertions: { assertions } }) };
  });
  const name = `${pipeline.name}.${table}.checks`;
  const job = describeJob({ namespace: pipeline.namespace, name, type: "quality.check" });
  const base = { ...draft(identity, job), inputs };
  const error = results.filter(stopsCommit).map(describeFailedCheck).join("\n");
  const ending = endEvent(base, { status: error ? "failed" : "committed", time: now(), error });
  return [startEvent(base, startedAt), { ...ending, inputs }];
}
