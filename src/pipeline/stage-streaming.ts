import { crashPoint } from "../engine/crash-point.ts";
import { selectRows, writeRows } from "../engine/rows.ts";
import { formatTable } from "../model/dataset.ts";
import { VERSION } from "../model/version.ts";
import { FLAT } from "../shape/nesting.ts";
import type { Recipe } from "../shape/recipe.ts";
import { concatRecords, type StagedRecords } from "../shape/stage.ts";
import { loadStamps, restamped } from "../shape/stamps.ts";
import type { Survey } from "../shape/survey.ts";
import { planShape } from "./load-plan.ts";
import type { FinishedChunk } from "./staging-area.ts";
import {
  fetchAll,
  inEngine,
  recipeFor,
  stage,
  type Staged,
  type StagingJob,
  startPhase,
} from "./staging-job.ts";

/** A chunk of an earlier attempt, under this load's id. */
async function takeOver(
  job: StagingJob,
  chunk: FinishedChunk,
  recipe: Recipe,
): Promise<Partial<StagedRecords>> {
  const empty = concatRecords(recipe, []);
  const rows = { ...empty.rows, ...chunk.rows };
  const others = {
    rejections: { ...empty.rejections, ...chunk.rejections },
    rejected: chunk.rejected,
  };
  if (chunk.loadId === recipe.stamp.loadId) return { rows, ...others };
  const query = `select ${restamped(recipe.layout.technical, loadStamps(recipe.stamp))} from ${selectRows(rows)}`;
  return {
    rows: await inEngine(job, (db) => writeRows(db, query, rows.columns, job.area.newPath())),
    ...others,
  };
}

/** With types known beforehand, each batch is staged as it arrives, and a later attempt may resume. */
export async function stageStreaming(job: StagingJob, survey: Survey): Promise<Staged> {
  const { workspace, plan, request, read, area, stamp } = job;
  const { resumption, chunks } = read;
  const shape = await planShape(workspace, plan, survey);
  const recipe = recipeFor(job, shape);
  const sameWork = [
    VERSION,
    workspace.pipeline.hash,
    plan.task.spec.source.filter,
    read.columns,
    plan.masking.saved,
    { ...recipe, stamp: null },
  ];
  const finished = resumption
    ? await area.resume(request, sameWork, chunks)
    : await area.startEmpty();

  const advance = startPhase(job, "reading", read.estimatedRows);
  const parts = chunks.map((): Partial<StagedRecords>[] => []);
  const add = (index: number, records: Partial<StagedRecords>) => {
    parts[index]?.push(records);
    advance((records.rows?.count ?? 0) + (records.rejected ?? 0));
  };
  let reused = 0;
  await fetchAll(job, {
    async reuse(index) {
      const chunk = finished?.get(index);
      if (!chunk) return false;
      const earlier = { snapshot: chunk.snapshot, rows: chunk.rows.count + chunk.rejected };
      if (!(await resumption?.isUnchanged(chunks[index] ?? null, earlier))) return false;
      add(index, await takeOver(job, chunk, recipe));
      reused += 1;
      return true;
    },
    async batch(index, fetched) {
      const number = (parts[index]?.length ?? 0) * chunks.length + index;
      add(index, await stage(job, { ...fetched, number, keys: [], outline: FLAT }, recipe));
    },
    async finish(index) {
      const { rows, rejections, rejected } = concatRecords(recipe, parts[index] ?? []);
      if (resumption)
        await area.finishChunk(index, {
          loadId: stamp.loadId,
          snapshot: resumption.snapshot,
          rows,
          rejections,
          rejected,
        });
      crashPoint("chunk_staged");
    },
  });
  if (reused > 0) {
    workspace.reporter.note(
      `${formatTable(plan.task.table)}: resumed, with ${reused} of ${chunks.length} chunks kept from the interrupted load.`,
    );
  }
  return { ...shape, ...concatRecords(recipe, parts.flat()) };
}
