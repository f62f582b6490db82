import { datasetKey } from "../../model/dataset.ts";
import { distinctBy, groupBy } from "../../model/lists.ts";
import type { LineageView, NamedEnd } from "../graph/view.ts";
import type { Label } from "./labels.ts";

interface Box {
  id: string;
  label: string;
  columns: { id: string; label: string }[];
}

interface Arrow {
  from: string;
  to: string;
  label: string | null;
  /** It decides rows, or is not resolved. */
  isDashed: boolean;
}

type Drawn = Pick<LineageView, "nodes" | "edges">;

/** Ids are ours, so that users' text is only ever a label. */
function layOut({ nodes, edges }: Drawn, label: Label): { boxes: Box[]; arrows: Arrow[] } {
  const keyOf = (end: NamedEnd) => datasetKey(end) + (end.column ?? "\0");
  const ends = distinctBy(
    edges.flatMap(({ from, to }) => [from, to]),
    keyOf,
  ).filter(({ column }) => column !== null);
  const columns = groupBy(ends, datasetKey);
  const ids = new Map<string, string>();
  const idOf = (end: NamedEnd) => {
    if (!ids.has(keyOf(end))) ids.set(keyOf(end), `n${ids.size}`);
    return ids.get(keyOf(end)) ?? "";
  };
  const boxes = nodes.map((node) => ({
    id: idOf({ ...node, column: null }),
    label: label(node),
    columns: (columns.get(datasetKey(node)) ?? []).map((end) => ({
      id: idOf(end),
      label: end.column ?? "",
    })),
  }));
  const pairOf = ({ from, to }: Drawn["edges"][number]) => datasetKey(from) + datasetKey(to);
  const detailed = new Set(edges.filter(({ from }) => from.column !== null).map(pairOf));
  const arrows = edges
    .filter((edge) => edge.from.column !== null || !detailed.has(pairOf(edge)))
    .map(({ from, to, transformation }) => ({
      from: idOf(from),
      to: idOf(to),
      label: transformation,
      isDashed: transformation === "unresolved" || (from.column !== null && to.column === null),
    }));
  return { boxes, arrows: distinctBy(arrows, (arrow) => JSON.stringify(arrow)) };
}

/** Mermaid reads HTML and Markdown in a label. A space or a dash is plain unless it starts the text. */
const MERMAID_MARKUP = /[^\p{L}\p{N} .,/_-]|(?<![a-z\d])_|_(?![a-z\d])|^[ -]|(?<=^\d+|www)\./giu;

function mermaidText(text: string): string {
  return `"${text.replaceAll(MERMAID_MARKUP, (found) => `#${found.codePointAt(0)};`) || " "}"`;
}

export function mermaid(view: Drawn, label: Label): string[] {
  const { boxes, arrows } = layOut(view, label);
  return [
    "flowchart LR",
    ...boxes.flatMap(({ id, label: title, columns }) =>
      columns.length === 0
        ? [`  ${id}[${mermaidText(title)}]`]
        : [
            `  subgraph ${id}[${mermaidText(title)}]`,
            ...columns.map((column) => `    ${column.id}[${mermaidText(column.label)}]`),
            "  end",
          ],
    ),
    ...arrows.map(
      ({ from, to, label: text, isDashed }) =>
        `  ${from} ${isDashed ? "-.->" : "-->"}${text ? `|${mermaidText(text)}|` : ""} ${to}`,
    ),
  ];
}

function dotText(text: string): string {
  return `"${text
    .replaceAll(/["\\]/g, "\\$&")
    .replaceAll("&", "&amp;")
    .replaceAll(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, " ")}"`;
}

export function dot(view: Drawn, label: Label): string[] {
  const { boxes, arrows } = layOut(view, label);
  return [
    "digraph lineage {",
    "  rankdir=LR;",
    "  node [shape=box];",
    ...boxes.flatMap(({ id, label: title, columns }) => {
      const head = `${id} [label=${dotText(title)}${columns.length > 0 ? ", shape=plaintext" : ""}];`;
      const cells = columns.map((column) => `    ${column.id} [label=${dotText(column.label)}];`);
      return columns.length === 0
        ? [`  ${head}`]
        : [`  subgraph cluster_${id} {`, `    ${head}`, ...cells, "  }"];
    }),
    ...arrows.map(({ from, to, label: text, isDashed }) => {
      const settings = [
        ...(text ? [`label=${dotText(text)}`] : []),
        ...(isDashed ? ["style=dashed"] : []),
      ];
      return `  ${from} -> ${to}${settings.length > 0 ? ` [${settings.join(", ")}]` : ""};`;
    }),
    "}",
  ];
}
