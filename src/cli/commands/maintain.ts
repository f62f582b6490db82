import { maintainPipeline } from "../../pipeline/maintain.ts";
import type { ExitCode } from "../failure.ts";
import { openJob } from "../jobs.ts";
import { printRun } from "../load-views.ts";
import { withReporter } from "../reporting.ts";
import type { Session } from "../session.ts";

export async function maintain(
  manifest: string,
  { select }: { select?: string[] },
  session: Session,
): Promise<ExitCode> {
  const job = await openJob(manifest, session);
  return printRun(
    await withReporter(session, (options) => maintainPipeline(job, { ...options, select })),
    session,
    "No files to join",
  );
}
