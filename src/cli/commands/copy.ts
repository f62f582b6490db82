import { manifestForCopy, openProject, pipelineFromObject } from "../../manifest/load.ts";
import { connectors } from "../../pipeline/connectors.ts";
import { runPipelines } from "../../pipeline/run.ts";
import type { ExitCode } from "../failure.ts";
import { printRun } from "../load-views.ts";
import { withReporter } from "../reporting.ts";
import type { Session } from "../session.ts";

export async function copy(
  source: string,
  sink: string,
  flags: { table?: string; as?: string; fullRefresh?: boolean },
  session: Session,
): Promise<ExitCode> {
  const tables = { table: flags.table, sinkTable: flags.as };
  const manifest = manifestForCopy(source, sink, tables, connectors);
  const project = await openProject({ project: session.project }, connectors);
  const pipeline = pipelineFromObject(manifest, { project, folder: process.cwd() }, connectors);
  session.hide(pipeline.secrets);
  const result = await withReporter(session, (options) =>
    runPipelines([{ project, pipeline }], { ...options, fullRefresh: flags.fullRefresh }),
  );
  return printRun(result, session);
}
