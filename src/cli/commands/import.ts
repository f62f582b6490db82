import { importEvents } from "../../catalogs/events.ts";
import type { Imported } from "../../catalogs/stated-jobs.ts";
import { labelsFor } from "../../lineage/formats/labels.ts";
import type { Project } from "../../manifest/pipeline.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { projectOf } from "../graphs.ts";
import { edgeLines } from "../lineage-views.ts";
import { printLines } from "../lists.ts";
import type { Session } from "../session.ts";
import { countOf } from "../terminal/format.ts";

async function printImported(
  imported: Imported,
  { root }: Project,
  session: Session,
): Promise<ExitCode> {
  const { jobs, events, nodes, edges } = imported;
  if (session.json) await session.printJson(imported);
  else await printLines(edgeLines(imported, labelsFor(nodes, root), session.out), session);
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
