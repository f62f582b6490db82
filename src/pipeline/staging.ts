import { rm } from "node:fs/promises";
import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { crashPoint } from "../engine/crash-point.ts";
import { concatRows, type Rows, selectRows, writeRows } from "../engine/rows.ts";
import type { Session } from "../engine/session.ts";
import { formatTable } from "../model/dataset.ts";
import type { Progress } from "../model/reporter.ts";
import { VERSION } from "../model/version.ts";
import { badRow, MEND_THE_RECORD } from "../shape/faults.ts";
import { type Recipe, stageBatch } from "../shape/stage.ts";
import { type LoadStamp, loadStamps, numberIdenticalRows, restamped } from "../shape/stamps.ts";
import { type FieldSurvey, mergeSurveys, surveyBatch, surveyColumns } from "../shape/survey.ts";
import type { Read, ReadRequest, SourceColumn } from "../sources/source.ts";
import { type ChunkHandler, fetchChunks, type FetchedBatch } from "./fetch-chunks.ts";
import { type LoadPlan, planShape, type Shape } from "./load-plan.ts";
import type { FinishedChunk, StagingArea } from "./staging-area.ts";
import { sourceTableOf } from "./task.ts";
import type { Workspace } from "./workspace.ts";

export interface Staged extends Shape {
  rows: Rows;
}

export interface StagingJob {
  workspace: Workspace;
  plan: LoadPlan;
  request: ReadRequest;
  read: Read;
  area: StagingArea;
  stamp: LoadStamp;
}

// A query holds one of Node's four worker threads, and spooling needs one too.
const queries = pLimit(Math.min(availableParallelism(), 3));

function inEngine<T>({ workspace }: StagingJob, work: (db: Session) => Promise<T>): Promise<T> {
  return queries(() => workspace.engine.session(work, workspace.signal));
}

function fetchAll(
  { workspace, plan, read, area }: StagingJob,
  handler: ChunkHandler,
): Promise<void> {
  return fetchChunks(
    { read, folder: area.folder, slots: plan.task.slots, signal: workspace.signal },
    handler,
  );
}

/** Reports a phase's start, and returns the function that counts its rows. */
function startPhase(
  { workspace, plan, stamp }: StagingJob,
  phase: Progress["phase"],
  expectedRows: number | undefined,
) {
  let rows = 0;
  const advance = (more: number) => {
    rows += more;
    const fraction = expectedRows ? Math.min(rows / expectedRows, 1) : undefined;
    workspace.reporter.progress({
      loadId: stamp.loadId,
      table: formatTable(plan.task.table),
      phase,
      rows,
      fraction,
    });
  };
  advance(0);
  return advance;
}

function recipeFor(
  { plan: { task }, read, stamp }: StagingJob,
  { layout, cursor, from }: Shape,
): Recipe {
  const { schema, name } = sourceTableOf(task);
  const { type, id, filter } = task.spec.source;
  const filtersItself = task.stream.kind === "table";
  return {
    layout,
    sourceColumns: read.columns,
    source: { type, schema, table: name, id },
    stamp,
    filter: filtersItself ? undefined : filter,
    bound: !filtersItself && cursor && from !== undefined ? { cursor, from } : undefined,
  };
}

async function stage(job: StagingJob, fetched: FetchedBatch, recipe: Recipe): Promise<Rows> {
  const output = { path: job.area.newPath(), sinkLimit: job.plan.task.sink.limit };
  const rows = await inEngine(job, (db) => stageBatch(db, fetched, recipe, output));
  if (fetched.batch.format !== "parquet") await rm(fetched.batch.path);
  crashPoint("batch_staged");
  return rows;
}

/** A chunk of an earlier attempt, under this load's id. */
async function takeOver(
  job: StagingJob,
  chunk: FinishedChunk,
  { layout, stamp }: Recipe,
): Promise<Rows> {
  const rows = { files: chunk.files, columns: layout.staged, count: chunk.rows };
  if (chunk.loadId === stamp.loadId) return rows;
  const query = `select ${restamped(layout.technical, loadStamps(stamp))} from ${selectRows(rows)}`;
  return inEngine(job, (db) => writeRows(db, query, rows.columns, job.area.newPath()));
}

/** With types known beforehand, each batch is staged as it arrives. */
async function stageTyped(job: StagingJob, columns: SourceColumn[]): Promise<Staged> {
  const { workspace, plan, request, read, area, stamp } = job;
  const current = new Map(columns.map((column) => [column.name, column]));
  const all = (plan.task.stream.columns ?? columns).map(
    (column) => current.get(column.name) ?? column,
  );
  const shape = await planShape(workspace, plan, surveyColumns(all));
  const recipe = recipeFor(job, shape);
  const { resumption } = read;
  const sameWork = [
    VERSION,
    workspace.pipeline.hash,
    plan.task.spec.source.filter,
    { ...recipe, stamp: null },
  ];
  const finished = resumption
    ? await area.resume(request, sameWork, read.chunks)
    : await area.startEmpty();

  const advance = startPhase(job, "reading", read.estimatedRows);
  const parts = read.chunks.map((): Rows[] => []);
  const add = (index: number, rows: Rows) => {
    parts[index]?.push(rows);
    advance(rows.count);
  };
  let reused = 0;
  await fetchAll(job, {
    async reuse(index) {
      const chunk = finished?.get(index);
      if (!chunk || !(await resumption?.isUnchanged(read.chunks[index] ?? null, chunk)))
        return false;
      add(index, await takeOver(job, chunk, recipe));
      reused += 1;
      return true;
    },
    batch: async (index, fetched) => add(index, await stage(job, fetched, recipe)),
    async finish(index) {
      const { files, count } = concatRows(shape.layout.staged, parts[index] ?? []);
      if (resumption)
        await area.finishChunk(index, {
          loadId: stamp.loadId,
          snapshot: resumption.snapshot,
          rows: count,
          files,
        });
      crashPoint("chunk_staged");
    },
  });
  if (reused > 0) {
    workspace.reporter.note(
      `${formatTable(plan.task.table)}: resumed, with ${reused} of ${read.chunks.length} chunks kept from the interrupted load.`,
    );
  }
  return { ...shape, rows: concatRows(shape.layout.staged, parts.flat()) };
}

/** Otherwise every batch is surveyed first, and stays spooled until the types are settled. */
async function stageUntyped(job: StagingJob): Promise<Staged> {
  const { workspace, plan, read, area } = job;
  await area.startEmpty();
  const advanceReading = startPhase(job, "reading", read.estimatedRows);
  const chunks = read.chunks.map((): (FetchedBatch & { fields: FieldSurvey[] })[] => []);
  let spooledRows = 0;
  await fetchAll(job, {
    async batch(index, fetched) {
      const { batch } = fetched;
      const [malformed] = batch.format === "csv" || batch.format === "json" ? batch.malformed : [];
      if (malformed) throw badRow(malformed, { reason: malformed.reason, hint: MEND_THE_RECORD });
      chunks[index]?.push({
        ...fetched,
        fields: await inEngine(job, (db) => surveyBatch(db, batch)),
      });
      const rows = batch.format === "parquet" ? 0 : batch.rows;
      spooledRows += rows;
      advanceReading(rows);
    },
  });

  const batches = chunks.flat();
  const shape = await planShape(
    workspace,
    plan,
    mergeSurveys(batches.flatMap(({ fields }) => fields)),
  );
  const recipe = recipeFor(job, shape);
  const advance = startPhase(job, "shaping", spooledRows || read.estimatedRows);
  const parts = await mapSettled(batches, queries.concurrency, async (fetched) => {
    const rows = await stage(job, fetched, recipe);
    advance(rows.count);
    return rows;
  });
  return { ...shape, rows: concatRows(shape.layout.staged, parts) };
}

/** Starts nothing after a failure, and throws the earliest item's once all work has stopped. */
async function mapSettled<T, R>(
  items: T[],
  concurrency: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const limit = pLimit({ concurrency, rejectOnClear: true });
  const results = items.map((item) =>
    limit(() =>
      work(item).catch((error: unknown) => {
        limit.clearQueue();
        throw error;
      }),
    ),
  );
  const failure = (await Promise.allSettled(results)).find(
    (result) => result.status === "rejected",
  );
  if (failure) throw failure.reason;
  return Promise.all(results);
}

/** Reads the source into typed, checked and stamped Parquet files. The sink is not touched. */
export async function stageRead(job: StagingJob): Promise<Staged> {
  const staged = job.read.columns
    ? await stageTyped(job, job.read.columns)
    : await stageUntyped(job);
  const { layout, rows } = staged;
  if (layout.key.length > 0 || job.plan.task.stream.kind !== "table") return staged;
  const numbered = await inEngine(job, (db) =>
    numberIdenticalRows(db, rows, layout.technical, () => job.area.newPath()),
  );
  return { ...staged, rows: numbered };
}
