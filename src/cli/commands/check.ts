import { checkPipeline } from "../../pipeline/check.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { openJob } from "../jobs.ts";
import { splitError } from "../load-views.ts";
import { withReporter } from "../reporting.ts";
import type { Session } from "../session.ts";
import { escapeText } from "../terminal/escape.ts";
import { countOf } from "../terminal/format.ts";
import { tableLines } from "../terminal/table.ts";

const HEADINGS = ["source", "target", "mode", "key", "check"].map((title) => ({ title }));

export async function check(
  manifest: string,
  flags: { select?: string[] },
  session: Session,
): Promise<ExitCode> {
  const job = await openJob(manifest, session);
  const report = await withReporter(session, (options) =>
    checkPipeline(job, { ...options, ...flags }),
  );
  for (const { target, problem } of report.tables) {
    if (problem === null) continue;
    const [message, hint] = splitError(problem);
    session.error(`${target}: ${message}`, hint);
  }

  if (session.json) await session.printJson(report);
  else await printReport(report, escapeText(job.pipeline.name), session);
  return report.ok ? EXIT.done : EXIT.failed;
}

function printReport(
  { ok, tables }: Awaited<ReturnType<typeof checkPipeline>>,
  name: string,
  session: Session,
): Promise<void> {
  const { out } = session;
  const lines = tableLines(
    HEADINGS,
    tables.map(({ source, target, mode, key, problem }) => [
      source,
      target,
      mode,
      key.join(", "),
      problem === null ? { text: "ok", style: "green" } : { text: "failed", style: "red" },
    ]),
    out,
  );
  const total = countOf(tables.length, "table");
  const failed = tables.filter(({ problem }) => problem !== null).length;
  const verdict = ok
    ? `${out.paint("green", `${name} is ready to run`)}: ${total}.`
    : `${out.paint("red", `${name} is not ready`)}: ${failed} of ${total} failed the check.`;
  return session.print(...lines, "", verdict);
}
