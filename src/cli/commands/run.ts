import { runPipelines } from "../../pipeline/run.ts";
import type { ExitCode } from "../failure.ts";
import { openJob } from "../jobs.ts";
import { printRun } from "../load-views.ts";
import { withReporter } from "../reporting.ts";
import type { Session } from "../session.ts";

export async function run(
  manifests: string[],
  flags: { select?: string[]; fullRefresh?: boolean },
  session: Session,
): Promise<ExitCode> {
  // All are read first, so that a mistake in the last one stops the run before it loads anything.
  const jobs = await Promise.all(manifests.map((manifest) => openJob(manifest, session)));
  const result = await withReporter(session, (options) =>
    runPipelines(jobs, { ...options, ...flags }),
  );
  return printRun(result, session);
}
