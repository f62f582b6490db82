import { formatTable } from "../model/dataset.ts";
import { MASK_KEY } from "../model/secrets.ts";
import { maskColumns, Masker } from "../shape/masks/masker.ts";
import { numberIdenticalRows } from "../shape/stamps.ts";
import { statesColumns, surveyColumns } from "../shape/survey.ts";
import { nestsAt } from "../shape/surveyor.ts";
import { SpoolFolder } from "../sources/spool-folder.ts";
import { reviewMasks } from "./masking.ts";
import { stageStreaming } from "./stage-streaming.ts";
import { stageSurveyed } from "./stage-surveyed.ts";
import { inEngine, queries, type Staged, type StagingJob } from "./staging-job.ts";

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
    maskColumns(all, job.plan.masking.masks),
    nested.map(({ name }) => name),
  );
  return nested.length > 0 ? stageSurveyed(job, [survey]) : stageStreaming(job, survey);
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

/** Reads the source into typed, checked and stamped Parquet files. The sink is not touched. */
export async function stageRead(given: Omit<StagingJob, "spools" | "masker">): Promise<Staged> {
  const { workspace, plan, area } = given;
  const { masks } = plan.masking;
  using spools = new SpoolFolder(area.folder, masks.length > 0);
  // Rows in the quarantine are masked already.
  const masker = new Masker(plan.replays ? [] : masks, workspace.project.env[MASK_KEY] ?? "");
  const job = { ...given, spools, masker };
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
