import { RowprintError } from "../../model/errors.ts";
import { clearPipeline, tablesToClear } from "../../pipeline/clear.ts";
import type { Job, Options } from "../../pipeline/workspace.ts";
import type { ExitCode } from "../failure.ts";
import { openJob } from "../jobs.ts";
import { printRun } from "../load-views.ts";
import { withReporter } from "../reporting.ts";
import type { Session } from "../session.ts";

export async function clear(
  manifest: string,
  { select, yes }: { select?: string[]; yes?: boolean },
  session: Session,
): Promise<ExitCode> {
  const job = await openJob(manifest, session);
  const act = yes ? clearPipeline : askForConsent;
  const result = await withReporter(session, (options) => act(job, { ...options, select }));
  return printRun(result, session);
}

async function askForConsent(job: Job, options: Options): Promise<never> {
  const tables = (await tablesToClear(job, options)).join(", ");
  throw new RowprintError("usage", `This would remove every row and checkpoint of ${tables}`, {
    hint: "Nothing has been changed. Add --yes to go ahead.",
  });
}
