import type { JobDescription } from "../../lineage/description.ts";
import type { Graph, JobNode } from "../../lineage/graph/graph.ts";
import { KnownTables } from "../../lineage/known-tables.ts";
import type { Dialect } from "../../lineage/sql/dialects.ts";
import { presentGraph } from "../../lineage/statements.ts";
import type { Project } from "../../manifest/pipeline.ts";
import { shownPath } from "../../manifest/text-file.ts";
import { distinctBy } from "../../model/lists.ts";
import { parseUrl, serverName } from "../../sources/postgres/url.ts";
import { openStore } from "../../store/store.ts";
import { type Placement, Places } from "../places.ts";
import { type ImportContext, type Imported, importJobs, type Problem } from "../stated-jobs.ts";
import { readSqlFiles } from "./files.ts";
import { isFrom, SCRIPT_JOBS, scriptJobs } from "./script-jobs.ts";
import { Scripts } from "./scripts.ts";

export interface SqlOptions extends Placement {
  dialect?: Dialect;
}

interface Found {
  jobs: JobDescription[];
  problems: Problem[];
  /** The jobs that the same path or database gave before. */
  earlier: JobNode[];
}

const isPostgres = (path: string) => /^postgres(ql)?:\/\//i.test(path);

/** Reads now, so that bad input fails before the store is made. The rest needs the graph. */
type Reading = (graph: Graph) => Promise<Found>;

async function readViews(url: string, { signal }: ImportContext): Promise<Reading> {
  const server = parseUrl(url, process.cwd(), process.env);
  const { VIEW_JOB, viewJobs } = await import("./views.ts");
  const found = await viewJobs(server, signal);
  return async (graph) => {
    const all = await graph.jobsIn(serverName(server));
    return { ...found, earlier: all.filter(({ type }) => type === VIEW_JOB) };
  };
}

async function readScripts(
  { root }: Project,
  paths: string[],
  { dialect = "ansi", ...placement }: SqlOptions,
  { signal, warn }: ImportContext,
): Promise<Reading> {
  const { roots, files } = await readSqlFiles(paths, signal);
  return async (graph) => {
    const earlier = (await graph.jobsIn(SCRIPT_JOBS)).filter((job) => isFrom(job, roots, root));
    const known = await KnownTables.read(graph, undefined, earlier);
    const places = new Places(known, dialect, placement, root);
    const scripts = await Scripts.analyse(files, dialect, places, signal);
    for (const warning of places.warnings("Give --namespace, --database or --schema."))
      warn(warning);
    const problems = scripts.all.flatMap((script) =>
      script.problems.map(({ line, message }) => ({ file: shownPath(script.path), line, message })),
    );
    return { jobs: scriptJobs(scripts, dialect, root), problems, earlier };
  };
}

/** Each path is a file, a folder or a PostgreSQL URL. Nothing is stored until all are read. */
export async function importSql(
  project: Project,
  paths: string[],
  options: SqlOptions,
  context: ImportContext,
): Promise<Imported> {
  const local = paths.filter((path) => !isPostgres(path));
  const readings = local.length > 0 ? [await readScripts(project, local, options, context)] : [];
  for (const url of paths.filter(isPostgres)) readings.push(await readViews(url, context));

  await using store = await openStore(project);
  const graph = await presentGraph(store, context.signal);
  const found: Found[] = [];
  for (const reading of readings) found.push(await reading(graph));
  const jobs = distinctBy(
    found.flatMap((each) => each.jobs),
    ({ namespace, name }) => `${namespace} ${name}`,
  );
  const earlier = found.flatMap((each) => each.earlier);
  const imported = await importJobs(store, jobs, earlier, { asRuns: true });
  return { ...imported, problems: found.flatMap((each) => each.problems) };
}
