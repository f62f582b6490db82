import { datasetDetails, jobDetails, jobSummary, listJobs } from "../../lineage/graph/details.ts";
import { findDataset } from "../../lineage/graph/find.ts";
import { fullName } from "../../lineage/graph/names.ts";
import { viewNode } from "../../lineage/graph/view.ts";
import { type Dataset, nameOf } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import { findJob, jobsToRetire, retire } from "../../pipeline/graph.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { type GraphFlags, onGraph } from "../graphs.ts";
import { printLines, printList } from "../lists.ts";
import type { Session } from "../session.ts";
import { escapeLines, escapeText } from "../terminal/escape.ts";
import { countOf, formatCount, formatTime } from "../terminal/format.ts";
import { type Cell, tableLines, titled } from "../terminal/table.ts";

const listed = (names: Dataset[]) => names.map(fullName).join(", ");

function factLines(facts: Record<string, string | null>): string[] {
  return Object.entries(facts).flatMap(([name, value]) =>
    value ? `${name.padEnd(14)}${escapeText(value)}` : [],
  );
}

function tableBelow(titles: string[], rows: Cell[][], { out }: Session): string[] {
  return rows.length > 0 ? ["", ...tableLines(titled(...titles), rows, out)] : [];
}

export function datasets(
  text: string | undefined,
  flags: GraphFlags,
  session: Session,
): Promise<ExitCode> {
  return onGraph(flags, session, async (graph) => {
    if (text === undefined) {
      await printList(
        [...(await graph.datasets()).values()].map(viewNode),
        {
          headings: titled("dataset", "layer", "owner", "namespace"),
          cells: ({ name, layer, owner, namespace }) => [name, layer ?? "", owner ?? "", namespace],
          whenEmpty: "The graph has no datasets.",
        },
        session,
      );
      return EXIT.done;
    }
    for (const found of await datasetDetails(graph, await findDataset(graph, text))) {
      const { name, namespace, type, description, owner, layer, url, dropped, columns, versions } =
        found;
      const columnRows = columns.map((column) => [
        column.name,
        column.type ?? "",
        [column.key && "key", column.sensitive && "sensitive", ...column.terms]
          .filter(Boolean)
          .join(", "),
        column.description ?? "",
      ]);
      const versionRows = versions.map(({ time, version, rows, change }) => [
        formatTime(time),
        version,
        rows === null ? "" : formatCount(rows),
        change ?? "",
      ]);
      const facts = {
        name,
        namespace,
        type,
        description,
        owner,
        layer,
        url,
        state: dropped ? "dropped" : null,
      };
      await (session.json
        ? session.printJson(found)
        : printLines(
            [
              ...factLines({
                ...facts,
                "written by": listed(found.written_by),
                "read by": listed(found.read_by),
              }),
              ...tableBelow(["column", "type", "notes", "description"], columnRows, session),
              ...tableBelow(["time (UTC)", "version", "rows", "change"], versionRows, session),
            ],
            session,
          ));
    }
    return EXIT.done;
  });
}

export function jobs(
  text: string | undefined,
  flags: GraphFlags,
  session: Session,
): Promise<ExitCode> {
  return onGraph(flags, session, async (graph) => {
    const all = await listJobs(graph);
    if (text === undefined) {
      const summaries = [];
      for (const job of all) summaries.push(await jobSummary(graph, job));
      await printList(
        summaries,
        {
          headings: titled("job", "type", "owner", "schedule", "last run (UTC)", "namespace"),
          cells: ({ name, type, owner, schedule, runs: [last], namespace }) => [
            name,
            type ?? "",
            owner ?? "",
            schedule ?? "",
            last ? `${formatTime(last.started_at)} ${last.state}` : "",
            namespace,
          ],
          whenEmpty: "The graph has no jobs.",
        },
        session,
      );
      return EXIT.done;
    }
    const found = await jobDetails(graph, findJob(text, all, graph.at));
    const {
      name,
      namespace,
      type,
      description,
      owner,
      schedule,
      documentation_url: documentation,
      properties,
      inputs,
      outputs,
      runs,
      sql,
    } = found;
    const runRows = runs.map(({ started_at, state, run_id, error }) => [
      formatTime(started_at),
      state,
      run_id,
      error?.split("\n")[0] ?? "",
    ]);
    await (session.json
      ? session.printJson(found)
      : printLines(
          [
            ...factLines({
              name,
              namespace,
              type,
              description,
              owner,
              schedule,
              documentation,
              reads: listed(inputs),
              writes: listed(outputs),
              properties: Object.entries(properties)
                .map((pair) => pair.join(": "))
                .join(", "),
            }),
            ...(sql ? ["", escapeLines(sql.trim())] : []),
            ...tableBelow(["started (UTC)", "state", "run id", "error"], runRows, session),
          ],
          session,
        ));
    return EXIT.done;
  });
}

export function retireJobs(
  text: string,
  { yes }: { yes?: boolean },
  session: Session,
): Promise<ExitCode> {
  return onGraph({}, session, async (graph, _project, store) => {
    const found = await jobsToRetire(graph, text);
    const names = `${countOf(found.length, "job")}: ${found.map(({ name }) => name).join(", ")}`;
    if (!yes)
      throw new RowprintError("usage", `This would retire ${names}`, {
        hint: "Nothing has been changed. Add --yes to go ahead. No data is touched, and --as-of still shows them.",
      });
    await retire(store, found);
    await (session.json
      ? session.printJson({ retired: found.map(nameOf) })
      : session.print(`Retired ${escapeText(names)}.`));
    return EXIT.done;
  });
}
