import { type Outlet, type Proposal, status } from "../../lineage/datahub/proposal.ts";
import { describeRefusal, newOrigin } from "../../lineage/datahub/publisher.ts";
import { DataHubServer } from "../../lineage/datahub/server.ts";
import type { Project } from "../../manifest/pipeline.ts";
import { explain, RowprintError } from "../../model/errors.ts";
import { inChunks, someOf } from "../../model/lists.ts";
import { type DltFolder, readFolder } from "../dlt/folder.ts";
import { readHistories } from "../dlt/history.ts";
import type { DltLoad } from "../dlt/packages.ts";
import type { DltPipeline } from "../dlt/pipeline.ts";
import { recipeDoubts, stitchDoubts } from "../dlt/recipe-urns.ts";
import type { SourceConfig } from "../dlt/source-config.ts";
import { RunHistory } from "../dlt/time-window.ts";
import type { ImportContext } from "../stated-jobs.ts";
import { pipelineProposals, urnsOf } from "./dlt-source.ts";
import { outletOf } from "./recipe-sink.ts";
import type { Recipe } from "./recipe.ts";
import { type Ingested, staleness } from "./stale.ts";

const PAGE_PIPELINES = 50;

/** The JSON of `ingest`. Its keys are promised. */
export interface IngestReport {
  status: "succeeded" | "failed";
  to: string;
  pipelines: string[];
  filtered: string[];
  unreadable: string[];
  jobs: number;
  runs: number;
  proposals: number;
  soft_deleted: string[];
  warnings: string[];
  failures: string[];
}

/** What is wrong with the result, though it can be sent. */
function warnOfDoubts(folder: DltFolder, config: SourceConfig, { warn }: ImportContext): void {
  const { pipelines } = folder;
  const homeless = pipelines.filter(({ destination }) => !destination).map(({ name }) => name);
  const empty = pipelines.filter(({ tables }) => tables.length === 0).map(({ name }) => name);
  if (empty.length > 0) warn(`${someOf(empty)}: no job, since dlt has loaded no table yet.`);
  for (const doubt of recipeDoubts(folder, config)) warn(doubt);
  if (!config.include_lineage) return;
  if (homeless.length > 0)
    warn(`${someOf(homeless)}: no outlet is known, since no state.json names a destination.`);
  for (const doubt of stitchDoubts(pipelines, config)) warn(doubt);
}

async function readSource(config: SourceConfig, context: ImportContext): Promise<DltFolder> {
  const folder = await readFolder(config.pipelines_dir, config.pipeline_pattern, context);
  warnOfDoubts(folder, config, context);
  return folder;
}

async function loadsOf(
  { pipelines }: DltFolder,
  config: SourceConfig,
  { env }: Project,
  context: ImportContext,
) {
  if (!config.include_run_history) return new Map<string, DltLoad[]>();
  const window = config.run_history_config ?? RunHistory.parse({});
  const histories = await readHistories(pipelines, window, env, context);
  if (pipelines.length > 0 && histories.every(({ loads }) => loads.length === 0))
    context.warn(
      `No load ended between ${window.since} and ${window.until}. For older ones, set run_history_config.start_time, such as "-30 days".`,
    );
  return new Map(histories.map(({ pipeline, loads }) => [pipeline.name, loads]));
}

function collecting({ signal, warn }: ImportContext, warnings: string[]): ImportContext {
  return { signal, warn: (message) => (warnings.push(message), warn(message)) };
}

/** Reads the source as a run would, and sends nothing. */
export async function testSource(config: SourceConfig, project: Project, given: ImportContext) {
  const warnings: string[] = [];
  const context = collecting(given, warnings);
  const folder = await readSource(config, context);
  await loadsOf(folder, config, project, context);
  const { pipelines, filtered, unreadable } = folder;
  return { ok: true, pipelines: pipelines.map(({ name }) => name), filtered, unreadable, warnings };
}

/** Held from before anything is sent, so that two runs of a recipe cannot undo each other. */
async function openState({ pipeline_name: name }: Recipe, project: Project, outlet: Outlet) {
  const store = await (await import("../../store/store.ts")).openStore(project);
  // Files count as one audience, since their names often hold a date.
  const audience = `recipe ${name} ${outlet instanceof DataHubServer ? outlet.name : "file"}`;
  const lock = await store.tryLock(audience);
  const close = async () => {
    await lock?.[Symbol.asyncDispose]();
    await store[Symbol.asyncDispose]();
  };
  if (lock) return { sent: store.sentTo<Ingested>(audience), [Symbol.asyncDispose]: close };
  await close();
  throw new RowprintError("busy", `Another run of the recipe ${name} is under way`, {
    hint: "Wait for it to end. This run sent nothing.",
  });
}

/** A pipeline that has lost its destination was not read whole, and would be sent with no outlets. */
function withoutLostState(folder: DltFolder, before: Ingested[]): DltFolder {
  const hadOne = new Set(before.flatMap((it) => (it.hasDestination ? it.pipeline : [])));
  const isLost = ({ name, destination }: DltPipeline) => !destination && hadOne.has(name);
  return {
    ...folder,
    pipelines: folder.pipelines.filter((it) => !isLost(it)),
    unreadable: [...folder.unreadable, ...folder.pipelines.filter(isLost).map(({ name }) => name)],
  };
}

export async function ingest(
  recipe: Recipe,
  project: Project,
  given: ImportContext,
): Promise<IngestReport> {
  const { config } = recipe.source;
  const stateful = config.stateful_ingestion;
  const [warnings, failures]: [string[], string[]] = [[], []];
  const context = collecting(given, warnings);
  const origin = {
    ...newOrigin(),
    ...(recipe.run_id && { runId: recipe.run_id }),
    pipelineName: recipe.pipeline_name ?? undefined,
  };
  await using outlet = outletOf(recipe, project, origin, context.signal);
  await using state =
    stateful.enabled && stateful.remove_stale_metadata
      ? await openState(recipe, project, outlet)
      : undefined;
  const before = stateful.ignore_old_state ? [] : [...((await state?.sent.read())?.values() ?? [])];
  // As in DataHub, since the folder is missing until dlt's first run.
  const found = await readSource(config, context).catch((error: unknown): DltFolder => {
    if (!(error instanceof RowprintError && error.code === "source")) throw error;
    context.warn(explain(error).replace("\n", ". "));
    return { pipelines: [], filtered: [], unreadable: [] };
  });
  const folder = withoutLostState(found, before);
  const loads = await loadsOf(folder, config, project, context);

  let count = 0;
  async function send(proposals: Proposal[]): Promise<void> {
    context.signal.throwIfAborted();
    const refused = await outlet.send(proposals);
    count += proposals.length - refused.length;
    for (const refusal of refused) failures.push(describeRefusal(refusal));
  }
  const present = folder.pipelines.flatMap((pipeline) =>
    urnsOf(pipeline, config).map((urn) => ({
      urn,
      pipeline: pipeline.name,
      hasDestination: pipeline.destination !== undefined,
    })),
  );
  for (const page of inChunks(folder.pipelines, PAGE_PIPELINES))
    await send(page.flatMap((it) => pipelineProposals(it, loads.get(it.name) ?? [], config)));

  const stale = staleness(before, present, folder.unreadable, stateful.fail_safe_threshold);
  if (stale.failure) failures.push(stale.failure);
  const gone = failures.length === 0 ? stale.gone : [];
  await send(gone.map((urn) => status(urn, true)));
  await outlet.finish?.();
  // Last, so that a soft delete which did not arrive is sent again.
  if (!stateful.ignore_new_state && !stale.failure)
    await state?.sent.update(present, failures.length === 0 ? gone : []);
  return {
    status: failures.length === 0 ? "succeeded" : "failed",
    to: outlet.name,
    pipelines: folder.pipelines.map(({ name }) => name),
    filtered: folder.filtered,
    unreadable: folder.unreadable,
    jobs: present.length - folder.pipelines.length,
    runs: [...loads.values()].reduce((sum, { length }) => sum + length, 0),
    proposals: count,
    soft_deleted: gone,
    warnings,
    failures,
  };
}
