import { numberIdenticalRows } from "../shape/stamps.ts";
import { surveyColumns } from "../shape/survey.ts";
import { nestsAt } from "../shape/surveyor.ts";
import { stageStreaming } from "./stage-streaming.ts";
import { stageSurveyed } from "./stage-surveyed.ts";
import { inEngine, type Staged, type StagingJob } from "./staging-job.ts";

function stageAll(job: StagingJob): Promise<Staged> {
  const { spec, stream } = job.plan.task;
  const { columns } = job.read;
  if (!columns) return stageSurveyed(job, []);
  const current = new Map(columns.map((column) => [column.name, column]));
  const all = (stream.columns ?? columns).map((column) => current.get(column.name) ?? column);
  const nested = columns.filter(
    ({ name, type }) => type === "json" && nestsAt(spec, stream.primaryKey, [name]),
  );
  const survey = surveyColumns(
    all,
    nested.map(({ name }) => name),
  );
  return nested.length > 0 ? stageSurveyed(job, [survey]) : stageStreaming(job, survey);
}

/** Reads the source into typed, checked and stamped Parquet files. The sink is not touched. */
export async function stageRead(job: StagingJob): Promise<Staged> {
  const staged = await stageAll(job);
  const { layout, rows } = staged;
  if (layout.key.length > 0 || layout.children.length > 0 || job.plan.task.stream.kind !== "table")
    return staged;
  const numbered = await inEngine(job, (db) =>
    numberIdenticalRows(db, rows, layout.technical, () => job.area.newPath()),
  );
  return { ...staged, rows: numbered };
}
