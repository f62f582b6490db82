import { labelsFor } from "../../lineage/formats/labels.ts";
import { exposuresOf, type Glossary, glossaryOf } from "../../lineage/graph/business.ts";
import { columnDetails } from "../../lineage/graph/details.ts";
import type { Graph } from "../../lineage/graph/graph.ts";
import type { End } from "../../lineage/graph/walker.ts";
import { RowprintError } from "../../model/errors.ts";
import { nearest } from "../../model/spelling.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { findEnd, type GraphFlags, onGraph } from "../graphs.ts";
import { printLines } from "../lists.ts";
import type { Session } from "../session.ts";
import { type Cell, tableLines, titled } from "../terminal/table.ts";

/** The term, and all that it flows from or to. */
function around(text: string, { terms, flows }: Glossary): Glossary {
  const names = terms.map(({ name }) => name);
  const term = names.includes(text)
    ? text
    : names.find((name) => name.toLowerCase() === text.toLowerCase());
  if (term === undefined) {
    const meant = nearest(text, names);
    throw new RowprintError("usage", `There is no term ${text}`, {
      hint: meant ? `Did you mean ${meant}?` : "`rowprint glossary` lists them.",
    });
  }
  const [before, after] = [new Set([term]), new Set([term])];
  for (const name of before) for (const { from, to } of flows) if (to === name) before.add(from);
  for (const name of after) for (const { from, to } of flows) if (from === name) after.add(to);
  return {
    terms: terms.filter(({ name }) => before.has(name) || after.has(name)),
    flows: flows.filter(({ from, to }) => before.has(to) || after.has(from)),
  };
}

export function glossary(
  term: string | undefined,
  flags: GraphFlags,
  session: Session,
): Promise<ExitCode> {
  return onGraph(flags, session, async (graph, { root }) => {
    const whole = await glossaryOf(graph);
    const found = term === undefined ? whole : around(term, whole);
    const label = labelsFor(
      [
        ...found.terms.flatMap(({ columns }) => columns),
        ...found.flows.flatMap(({ path }) => path),
      ],
      root,
    );
    const terms = found.terms.map(({ name, owner, columns, description }) => [
      name,
      owner ?? "",
      columns.map(label).join(", "),
      description ?? "",
    ]);
    const flows = found.flows.map(({ from, to, path }) => [
      `${from} → ${to}`,
      path.map(label).join(" → "),
    ]);
    if (session.json) await session.printJson(found);
    else if (terms.length === 0)
      session.note("There are no terms. Add `glossary` to rowprint.yaml, or `term` to a column.");
    else
      await printLines(
        [
          ...tableLines(titled("term", "owner", "columns", "description"), terms, session.out),
          ...(flows.length > 0
            ? ["", ...tableLines(titled("flow", "through"), flows, session.out)]
            : []),
        ],
        session,
      );
    return EXIT.done;
  });
}

async function chosenColumns(
  graph: Graph,
  dataset: string,
  column: string | undefined,
): Promise<End[]> {
  const end = await findEnd(graph, dataset, column);
  if (end.column !== null) return [end];
  const columns = (await columnDetails(graph, [end.id]))(end.id);
  return columns.filter((each) => each.sensitive).map(({ name }) => ({ ...end, column: name }));
}

const STATUS_STYLES = { exposed: "red", possible: "yellow", masked: "green" } as const;

export function sensitive(
  dataset: string | undefined,
  flags: GraphFlags & { column?: string },
  session: Session,
): Promise<ExitCode> {
  if (dataset === undefined && flags.column !== undefined)
    throw new RowprintError("usage", "--column needs a dataset", {
      hint: "For example: rowprint sensitive raw.customers --column email",
    });
  return onGraph(flags, session, async (graph, { root }) => {
    const found = await exposuresOf(
      graph,
      dataset === undefined ? undefined : await chosenColumns(graph, dataset, flags.column),
    );
    const label = labelsFor(
      found.flatMap(({ origin, reaches }) => [origin, ...reaches]),
      root,
    );
    const rows = found.flatMap(({ origin, reaches }): Cell[][] =>
      reaches.length === 0
        ? [[label(origin), "nowhere else", "", ""]]
        : reaches.map((end) => [
            label(origin),
            label(end),
            { text: end.status, style: STATUS_STYLES[end.status] },
            end.owner ?? "",
          ]),
    );
    if (session.json) await session.printJson(found);
    else if (rows.length === 0)
      session.note("No such column is marked. Set `sensitive: true` under a manifest's `columns`.");
    else
      await printLines(
        tableLines(titled("sensitive column", "ends up in", "status", "owner"), rows, session.out),
        session,
      );
    return EXIT.done;
  });
}
