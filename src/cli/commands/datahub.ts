import { ingest as runRecipe, testSource } from "../../catalogs/datahub/ingest.ts";
import type { PublishOptions } from "../../catalogs/datahub/publish.ts";
import { readRecipe, readSourceConfig } from "../../catalogs/datahub/recipe.ts";
import { environment } from "../../manifest/datahub.ts";
import { shownPath } from "../../manifest/text-file.ts";
import { RowprintError } from "../../model/errors.ts";
import type { IngestFlags } from "../datahub-program.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { contextOf, projectOf } from "../graphs.ts";
import type { Session } from "../session.ts";
import { escapeText } from "../terminal/escape.ts";
import { countOf, formatCount } from "../terminal/format.ts";

const MOST_SHOWN = 20;

const shown = (place: string) => escapeText(place.includes("://") ? place : shownPath(place));

function listed(counts: [count: number, noun: string][]): string {
  const all = counts.map(([count, noun]) => countOf(count, noun));
  return `${all.slice(0, -1).join(", ")} and ${all.at(-1)}`;
}

const mention = ({ length }: string[], what: string) =>
  length > 0 ? ` ${formatCount(length)} ${what}.` : "";

async function conclude(report: object, summary: string, failures: string[], session: Session) {
  for (const failure of failures.slice(0, MOST_SHOWN)) session.error(failure);
  if (failures.length > MOST_SHOWN)
    session.error(`There are ${formatCount(failures.length - MOST_SHOWN)} more. --json lists all.`);
  await (session.json ? session.printJson(report) : session.print(summary));
  return failures.length > 0 ? EXIT.failed : EXIT.done;
}

export async function publish(options: PublishOptions, session: Session): Promise<ExitCode> {
  const { data: env, error } = environment.optional().safeParse(options.env);
  if (error) throw new RowprintError("usage", `--env ${error.issues[0]?.message}`);
  const { publishToDataHub } = await import("../../catalogs/datahub/publish.ts");
  const project = await projectOf(session);
  const report = await publishToDataHub(project, { ...options, env }, contextOf(session));
  const what = listed([
    [report.flows, "flow"],
    [report.jobs, "job"],
    [report.datasets, "dataset"],
    [report.terms, "term"],
    [report.runs, "run"],
  ]);
  const summary = `Published ${what} to ${shown(report.to)}.${mention(report.soft_deleted, "soft-deleted")}`;
  return conclude(report, summary, report.refused, session);
}

export async function ingest(
  { config, testSourceConnection }: IngestFlags,
  session: Session,
): Promise<ExitCode> {
  const project = await projectOf(session);
  const leftOut = ({ filtered, unreadable }: Record<"filtered" | "unreadable", string[]>) =>
    mention(filtered, "left out by pipeline_pattern") + mention(unreadable, "could not be read");
  if (testSourceConnection) {
    const source = await readSourceConfig(config, project);
    const report = await testSource(source, project, contextOf(session));
    const found = `Read ${countOf(report.pipelines.length, "pipeline")} in ${shown(source.pipelines_dir)}`;
    return conclude(report, `${found}.${leftOut(report)} Nothing was sent.`, [], session);
  }
  const report = await runRecipe(await readRecipe(config, project), project, contextOf(session));
  const what = listed([
    [report.pipelines.length, "pipeline"],
    [report.jobs, "job"],
    [report.runs, "run"],
  ]);
  const summary = `Sent ${what} to ${shown(report.to)}.${leftOut(report)}${mention(report.soft_deleted, "soft-deleted")}`;
  return conclude(report, summary, report.failures, session);
}
