import { formatTable } from "../model/dataset.ts";
import { MASK_KEY } from "../model/secrets.ts";
import { maskColumns, Masker } from "../shape/masks/masker.ts";
import { numberIdenticalRows } from "../shape/stamps.ts";
import { statesColumns, surveyColumns } from "../shape/survey.ts";
import { nestsAt } from "../shape/surveyor.ts";
import type { SourceColumn } from "../sources/column.ts";
import { SpoolFolder } from "../sources/spool-folder.ts";
import type { LoadPlan } from "./load-plan.ts";
import { reviewMasks } from "./masking.ts";
import { stageStreaming } from "./stage-streaming.ts";
import { stageSurveyed } from "./stage-surveyed.ts";
import { inEngine, queries, type ReadJob, type Staged, type StagingJob } from "./staging-job.ts";

/** What a source that knows its columns says of them, and whether its records must be surveyed too. */
export function statedSurvey(
  { task: { spec, stream }, masking }: LoadPlan,
  columns: SourceColumn[] | undefined,
) {
  if (!columns) return { survey: undefined, isWhole: false };
  const current = new Map(columns.map((column) => [column.name, column]));
  const all = (stream.columns ?? columns).map((column) => current.get(column.name) ?? column);
  const nested = columns.filter(
    ({ name, type }) => type === "json" && nestsAt(spec, stream.primaryKey, [name]),
  );
  const survey = surveyColumns(
    maskColumns(all, masking.masks),
    nested.map(({ name }) => name),
  );
  return { survey, isWhole: nested.length === 0 };
}

function stageAll(job: StagingJob): Promise<Staged> {
  const { survey, isWhole } = statedSurvey(job.plan, job.read.columns);
  return survey && isWhole
    ? stageStreaming(job, survey)
    : stageSurveyed(job, survey ? [survey] : []);
}

function reviewMasking(
  { workspace, plan, masker }: StagingJob,
  { survey, rows, rejected }: Staged,
): void {
  const { stream, table } = plan.task;
  const { record } = masker;
  const warn = (message: string) => workspace.warn(`${formatTable(table)}: ${message}`);
  if (rows.count + rejected === 0 || survey[0].fields.length === 0) return;
  for (const name of masker.hiddenWhole)
    warn(`the mask of ${name} met text that is broken JSON, and hid all of that text.`);
  // A column that is not read counts too.
  for (const { name } of stream.columns ?? []) record.member(name);
  const declared = plan.task.spec.columns.map(({ name }) => name);
  reviewMasks(
    plan.target,
    { record, declared, statesColumns: statesColumns(stream, survey) },
    warn,
  );
}

export function stagingJob(given: ReadJob): StagingJob & Disposable {
  const { workspace, plan, area } = given;
  const { masks } = plan.masking;
  const spools = new SpoolFolder(area.folder, masks.length > 0);
  // Rows in the quarantine are masked already.
  const masker = new Masker(plan.replays ? [] : masks, workspace.project.env[MASK_KEY] ?? "");
  return { ...given, spools, masker, [Symbol.dispose]: () => spools[Symbol.dispose]() };
}

/** Reads the source into typed, checked and stamped Parquet files. The sink is not touched. */
export async function stageRead(given: ReadJob): Promise<Staged> {
  const { workspace } = given;
  using job = stagingJob(given);
  const staged = await workspace.engine.sideBySide(queries.concurrency, () => stageAll(job));
  reviewMasking(job, staged);
  const { layout, rows } = staged;
  if (layout.key.length > 0 || layout.children.length > 0 || job.plan.task.stream.kind !== "table")
    return staged;
  const numbered = await inEngine(job, (db) =>
    numberIdenticalRows(db, rows, layout.technical, () => job.area.newPath()),
  );
  return { ...staged, rows: numbered };
}
