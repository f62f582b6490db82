import { type DbtOptions, importDbt } from "../../catalogs/dbt/import.ts";
import { type DltOptions, importDlt } from "../../catalogs/dlt/import.ts";
import { importEvents } from "../../catalogs/events.ts";
import { importSql, type SqlOptions } from "../../catalogs/sql/import.ts";
import type { Imported } from "../../catalogs/stated-jobs.ts";
import { labelsFor } from "../../lineage/formats/labels.ts";
import type { Project } from "../../manifest/pipeline.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { contextOf, projectOf } from "../graphs.ts";
import { edgeLines } from "../lineage-views.ts";
import { printLines } from "../lists.ts";
import { printLongJson } from "../long-json.ts";
import type { Session } from "../session.ts";
import { countOf } from "../terminal/format.ts";

const MAX_SHOWN_PROBLEMS = 20;

function warnOfProblems({ problems = [] }: Imported, session: Session): void {
  for (const { file, line, message } of problems.slice(0, MAX_SHOWN_PROBLEMS))
    session.warn(`${file}${line === null ? "" : `, line ${line}`}: ${message}.`);
  const more = problems.length - MAX_SHOWN_PROBLEMS;
  if (more > 0)
    session.warn(`${countOf(more, "more statement")} could not be analysed. --json lists all.`);
}

async function printImported(
  imported: Imported,
  { root }: Project,
  session: Session,
): Promise<ExitCode> {
  const { jobs, events, nodes, edges } = imported;
  if (session.json) await printLongJson(imported, session);
  else await printLines(edgeLines(imported, labelsFor(nodes, root), session.out), session);
  warnOfProblems(imported, session);
  const found = `${countOf(jobs, "job")}, ${countOf(nodes.length, "dataset")} and ${countOf(edges.length, "edge")}`;
  session.note(
    `Found ${found}. ${events > 0 ? `Stored ${countOf(events, "event")}` : "Nothing was new"}.`,
  );
  return EXIT.done;
}

export async function events(paths: string[], session: Session): Promise<ExitCode> {
  const project = await projectOf(session);
  return printImported(await importEvents(project, paths, session.signal), project, session);
}

export async function sql(
  paths: string[],
  options: SqlOptions,
  session: Session,
): Promise<ExitCode> {
  const project = await projectOf(session);
  return printImported(
    await importSql(project, paths, options, contextOf(session)),
    project,
    session,
  );
}

export async function dbt(path: string, options: DbtOptions, session: Session): Promise<ExitCode> {
  const project = await projectOf(session);
  return printImported(
    await importDbt(project, path, options, contextOf(session)),
    project,
    session,
  );
}

export async function dlt(
  path: string | undefined,
  options: DltOptions,
  session: Session,
): Promise<ExitCode> {
  const project = await projectOf(session);
  return printImported(
    await importDlt(project, path, options, contextOf(session)),
    project,
    session,
  );
}
