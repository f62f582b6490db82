import { traceRows } from "../../pipeline/trace/trace.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { openJob } from "../jobs.ts";
import { withReporter } from "../reporting.ts";
import type { Session } from "../session.ts";
import { traceLines } from "../trace-views.ts";

export interface TraceFlags {
  where: string;
  column?: string;
  limit: number;
  also?: string[];
}

export async function trace(
  manifest: string,
  table: string,
  { also = [], ...flags }: TraceFlags,
  session: Session,
): Promise<ExitCode> {
  const job = await openJob(manifest, session);
  const others = await Promise.all(also.map((path) => openJob(path, session)));
  const traces = await withReporter(session, (options) =>
    traceRows(job, others, { table, ...flags }, options),
  );
  if (traces.length === 0) session.note(`No row of ${table} fits.`);
  if (session.json) await session.printJson(traces);
  else if (traces.length > 0)
    await session.print(traceLines(traces, job.project.root, session.out).join("\n"));
  return EXIT.done;
}
