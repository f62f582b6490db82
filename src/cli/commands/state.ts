import { readCheckpoints } from "../../pipeline/state.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { openJob } from "../jobs.ts";
import { printList } from "../lists.ts";
import { withReporter } from "../reporting.ts";
import type { Session } from "../session.ts";

const HEADINGS = ["table", "source", "mode", "reached", "load id"].map((title) => ({ title }));

export async function state(
  manifest: string,
  flags: { select?: string[] },
  session: Session,
): Promise<ExitCode> {
  const job = await openJob(manifest, session);
  const checkpoints = await withReporter(session, (options) =>
    readCheckpoints(job, { ...options, ...flags }),
  );
  await printList(
    checkpoints,
    {
      headings: HEADINGS,
      cells: ({ table, source, mode, cursor_column, cursor, position, load_id }) => {
        const reached = [cursor === null ? null : `${cursor_column} = ${cursor}`, position];
        return [table, source, mode, reached.filter(Boolean).join("; "), load_id];
      },
      whenEmpty: flags.select
        ? `${job.pipeline.name} has no checkpoint for ${flags.select.join(", ")}.`
        : `${job.pipeline.name} has no checkpoints, so its next run reads everything.`,
    },
    session,
  );
  return EXIT.done;
}
