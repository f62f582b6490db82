import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { openProject } from "../../manifest/load.ts";
import { messageOf, RowprintError } from "../../model/errors.ts";
import { connectors } from "../../pipeline/connectors.ts";
import { countQuarantine, listQuarantine, purgeQuarantine } from "../../pipeline/history.ts";
import { replayPipeline } from "../../pipeline/replay/run.ts";
import type { Entry, QuarantineFilter } from "../../store/quarantine.ts";
import { CSV_HEADER, ENTRY_HEADINGS, entryCells, entryCsv, entryJson } from "../entry-views.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { openJob } from "../jobs.ts";
import { printJsonList, stream } from "../lists.ts";
import { printRun } from "../load-views.ts";
import { withReporter } from "../reporting.ts";
import type { Session } from "../session.ts";
import { escapeJson } from "../terminal/escape.ts";
import { countOf } from "../terminal/format.ts";
import { Table } from "../terminal/table.ts";

interface ExportFlags extends QuarantineFilter {
  format?: "jsonl" | "csv";
  out?: string;
}

const projectOf = ({ project }: Session) => openProject({ project }, connectors);

export async function list(filter: QuarantineFilter, session: Session): Promise<ExitCode> {
  const project = await projectOf(session);
  const eachPage = async (print: (page: Entry[]) => Promise<void>) => {
    for await (const page of listQuarantine(project, filter)) {
      if (session.out.closed) break;
      await print(page);
    }
  };
  if (session.json) {
    await printJsonList(session, (add) => eachPage((page) => add(page.map(entryJson))));
    return EXIT.done;
  }
  const table = new Table(ENTRY_HEADINGS, session.out, { stackWhenWide: true });
  await eachPage((page) => stream(`${table.lines(page.map(entryCells)).join("\n")}\n`, session));
  if (!session.out.used) {
    const such = Object.keys(filter).length > 0 ? "such " : "";
    session.note(`No ${such}rows are in quarantine in ${project.root}.`);
  }
  return EXIT.done;
}

export async function exportRows(
  { out, format = out?.toLowerCase().endsWith(".csv") ? "csv" : "jsonl", ...filter }: ExportFlags,
  session: Session,
): Promise<ExitCode> {
  if (session.json && out === undefined) return list(filter, session);
  const project = await projectOf(session);
  const lineOf = format === "csv" ? entryCsv : (entry: Entry) => escapeJson(entryJson(entry));
  let exported = 0;
  async function* texts() {
    if (format === "csv") yield `${CSV_HEADER}\n`;
    for await (const page of listQuarantine(project, filter)) {
      exported += page.length;
      yield page.map((entry) => `${lineOf(entry)}\n`).join("");
    }
  }
  if (out === undefined) {
    for await (const text of texts()) await stream(text, session);
    return EXIT.done;
  }
  await pipeline(texts, createWriteStream(out), { signal: session.signal }).catch(
    (cause: unknown) => {
      if (cause instanceof RowprintError || session.signal.aborted) throw cause;
      throw new RowprintError("usage", `Cannot write ${out}: ${messageOf(cause)}`, {
        hint: "Give --out a file in a folder that exists and that you may write to.",
      });
    },
  );
  if (session.json) await session.printJson({ exported, path: out });
  else session.note(`Wrote ${countOf(exported, "row")} to ${out}.`);
  return EXIT.done;
}

export async function purge(
  { yes, ...filter }: QuarantineFilter & { yes?: boolean },
  session: Session,
): Promise<ExitCode> {
  const project = await projectOf(session);
  const count = await (yes ? purgeQuarantine : countQuarantine)(project, filter);
  if (!yes && count > 0) {
    throw new RowprintError("usage", `This would delete ${countOf(count, "quarantined row")}`, {
      hint: "Nothing has been changed. Add --yes to go ahead; `quarantine export` saves them first.",
    });
  }
  if (session.json) await session.printJson({ purged: count });
  else await session.print(`Deleted ${countOf(count, "quarantined row")}.`);
  return EXIT.done;
}

export async function replay(
  manifest: string,
  { select, load }: { select?: string[]; load?: string },
  session: Session,
): Promise<ExitCode> {
  const job = await openJob(manifest, session);
  const result = await withReporter(session, (options) =>
    replayPipeline(job, { ...options, select }, { load }),
  );
  return printRun(result, session);
}
