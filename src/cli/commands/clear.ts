import { RowprintError } from "../../model/errors.ts";
import { clearPipeline } from "../../pipeline/clear.ts";
import { readCheckpoints } from "../../pipeline/state.ts";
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
  const result = await withReporter(session, async (options) => {
    if (yes) return clearPipeline(job, { ...options, select });
    const checkpoints = await readCheckpoints(job, { ...options, select });
    const tables = [...new Set(checkpoints.map(({ table }) => table))];
    const names = tables.length > 0 ? tables.join(", ") : `the tables of ${job.pipeline.name}`;
    throw new RowprintError("usage", `This would remove every row and checkpoint of ${names}`, {
      hint: "Nothing has been changed. Add --yes to go ahead.",
    });
  });
  return printRun(result, session);
}
