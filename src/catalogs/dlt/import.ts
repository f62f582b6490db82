import { resolve } from "node:path";
import { DLT } from "../../lineage/datahub/jobs.ts";
import type { JobNode } from "../../lineage/graph/graph.ts";
import { presentGraph } from "../../lineage/statements.ts";
import type { Project } from "../../manifest/pipeline.ts";
import { RowprintError } from "../../model/errors.ts";
import { inChunks, someOf } from "../../model/lists.ts";
import { openStore } from "../../store/store.ts";
import { readSourceConfig } from "../datahub/recipe.ts";
import { type ImportContext, type Imported, importJobs } from "../stated-jobs.ts";
import { readFolder, withHome } from "./folder.ts";
import { readHistories, type Window } from "./history.ts";
import { jobsOf } from "./jobs.ts";
import { lossesBy } from "./losses.ts";
import { recipeDoubts } from "./recipe-urns.ts";
import { runsOf } from "./runs.ts";
import { SourceConfig } from "./source-config.ts";

const PAGE_RUNS = 1000;

export interface DltOptions extends Window {
  /** The path of a recipe. */
  config?: string;
}

/** The jobs that this import speaks for: those of the pipelines that it read, and of those that left its folder. */
function earlierJobs(
  jobs: JobNode[],
  folder: string,
  read: Set<string>,
  skipped: Set<string>,
): JobNode[] {
  const isOurs = ({ type, name, properties }: JobNode) =>
    type === DLT.pipeline &&
    (read.has(name) || (properties?.pipelines_dir === folder && !skipped.has(name)));
  const pipelines = new Set(jobs.filter(isOurs).map(({ name }) => name));
  return jobs.filter(
    (job) => isOurs(job) || (job.type === DLT.table && pipelines.has(job.parent ?? "")),
  );
}

export async function importDlt(
  project: Project,
  path: string | undefined,
  options: DltOptions,
  context: ImportContext,
): Promise<Imported> {
  const hasRecipe = options.config !== undefined;
  const config = options.config
    ? await readSourceConfig(options.config, project)
    : SourceConfig.parse({});
  const root = resolve(path === undefined ? config.pipelines_dir : withHome(path));
  const folder = await readFolder(root, config.pipeline_pattern, context);
  for (const doubt of recipeDoubts(folder, config)) context.warn(doubt);
  const homeless = folder.pipelines
    .filter(({ destination }) => !destination)
    .map(({ name }) => name);
  if (homeless.length > 0)
    context.warn(
      `${someOf(homeless)}: left as it was, since no state.json names a destination. Run it with dlt first.`,
    );

  const { since = config.run_history_config?.since, until = config.run_history_config?.until } =
    options;
  if (since && until && since > until)
    throw new RowprintError("usage", "The window for loads ends before it starts", {
      hint: "Check --since and --until.",
    });
  const pipelines = folder.pipelines.filter(({ destination }) => destination);
  const histories = await readHistories(pipelines, { since, until }, project.env, context);
  const namespace = [DLT.platform, config.platform_instance].filter(Boolean).join(".");
  const described = histories.map(
    (it) => [it, jobsOf(it, { namespace, config, hasRecipe })] as const,
  );

  await using store = await openStore(project);
  const graph = await presentGraph(store, context.signal);
  const earlier = earlierJobs(
    // An empty folder is more often a volume that is not mounted.
    pipelines.length > 0 ? await graph.jobsIn(namespace) : [],
    root,
    new Set(pipelines.map(({ name }) => name)),
    new Set([...folder.filtered, ...folder.unreadable, ...homeless]),
  );
  let events = 0;
  for (const runs of inChunks(
    described.flatMap(([history, jobs]) => runsOf(history, jobs)),
    PAGE_RUNS,
  )) {
    const stored = await graph.runsByKey(runs.map(({ runId }) => runId));
    const known = new Set(stored.map(({ run_key }) => run_key));
    const fresh = runs.flatMap((run) => (known.has(run.runId) ? [] : run.events()));
    if (fresh.length > 0) events += await store.events.append(fresh, { once: true });
  }
  const jobs = described.flatMap(([, { own, tables }]) => [own, ...tables.values()]);
  for (const loss of await lossesBy(jobs, earlier, root, graph)) context.warn(loss);
  const imported = await importJobs(store, jobs, earlier, { asRuns: false });
  return { ...imported, events: imported.events + events };
}
