import type { Label } from "../lineage/formats/labels.ts";
import { NO_DATASET } from "../lineage/graph/links.ts";
import type { Lineage, LineageView } from "../lineage/graph/view.ts";
import type { Step, Visit } from "../lineage/graph/walker.ts";
import { datasetKey } from "../model/dataset.ts";
import { groupBy } from "../model/lists.ts";
import type { Channel } from "./terminal/channel.ts";
import { escapeText } from "./terminal/escape.ts";
import { type Branch, treeLines } from "./terminal/tree.ts";

const LONG_EXPRESSION = /^(.{100}).+/su;

export function howOf(transformation: string | null, expression: string | null): string {
  const shown = expression?.replaceAll(/\s+/g, " ").replace(LONG_EXPRESSION, "$1…");
  return [
    transformation,
    transformation === "direct_copy" && /^[\w."]*$/.test(shown ?? "") ? "" : shown,
  ]
    .filter(Boolean)
    .join(": ");
}

const noted = (name: string, note: string, { paint }: Channel) =>
  escapeText(name) + (note && `  ${paint("dim", escapeText(note))}`);

/** Each end is opened once, where it is nearest. */
export function lineageTree({ walks, names, view }: Lineage, label: Label, out: Channel): string[] {
  const remarks = groupBy(
    [
      ...view.generated.map(({ to, expression }) => ({ to, text: howOf("generated", expression) })),
      ...view.unresolved.map(({ to, reason }) => ({ to, text: `unresolved: ${reason}` })),
    ],
    ({ to }) => label(to),
  );
  const byName = names.order();
  const decidesRows = ({ edge }: Step) => Number(edge.to.column === null);
  function branches(visit: Visit, isUp: boolean): Branch[] {
    const steps = groupBy(
      visit.onward
        .filter(({ far }) => far.id !== NO_DATASET)
        .toSorted((a, b) => decidesRows(a) - decidesRows(b) || byName(a.far, b.far)),
      ({ far }) => far,
    );
    const own = isUp ? (remarks.get(label(names.end(visit))) ?? []) : [];
    const how = ({ edge }: Step) =>
      edge.transformation
        ? howOf(edge.transformation, edge.expression)
        : `by ${names.job(edge.job).name}`;
    return [
      ...own.map(({ text }) => ({
        lines: [out.paint("dim", escapeText(text))],
        children: () => [],
      })),
      ...[...steps].map(([far, same]) => {
        const isFirst = far.by?.near === visit;
        const notes = [
          ...new Set(same.map(how)),
          ...(!isFirst && far.onward.length > 0 ? ["opened elsewhere"] : []),
        ];
        return {
          lines: [noted(label(names.end(far)), notes.join("; "), out)],
          children: () => (isFirst ? branches(far, isUp) : []),
        };
      }),
    ];
  }
  return walks.flatMap(({ direction, visits: [start] }, index) => {
    if (!start) return [];
    const below = treeLines(branches(start, direction === "up"));
    const title = `${direction === "up" ? "Upstream" : "Downstream"} of ${escapeText(label(names.end(start)))}`;
    return [
      ...(index > 0 ? [""] : []),
      out.paint("bold", title),
      ...(below.length > 0 ? below : [out.paint("dim", "└─ nothing")]),
    ];
  });
}

/** Every edge, under its target. */
export function edgeLines(
  { edges, generated, unresolved }: LineageView,
  label: Label,
  out: Channel,
): string[] {
  const leaves = [
    ...edges.map(({ from, to, transformation, expression, job }) => {
      const target = to.column ?? (from.column === null ? "" : "(rows)");
      const note = transformation ? howOf(transformation, expression) : `by ${job.name}`;
      return { to, text: noted(`${target} ← ${label(from)}`.trimStart(), note, out) };
    }),
    ...generated.map(({ to, expression }) => ({
      to,
      text: noted(to.column ?? "", howOf("generated", expression), out),
    })),
    ...unresolved.map(({ to, reason }) => ({
      to,
      text: noted(to.column ?? "(all)", `unresolved: ${reason}`, out),
    })),
  ];
  return [...groupBy(leaves, ({ to }) => datasetKey(to)).values()].flatMap((same) => [
    ...same
      .slice(0, 1)
      .map(({ to }) => out.paint("bold", escapeText(label({ ...to, column: null })))),
    ...treeLines(same.map(({ text }) => ({ lines: [text], children: () => [] }))),
  ]);
}
