import { dot, mermaid } from "../../lineage/formats/diagrams.ts";
import { labelsFor } from "../../lineage/formats/labels.ts";
import { lineageOf } from "../../lineage/graph/view.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { directionsOf, findEnd, type GraphFlags, onGraph, type Side } from "../graphs.ts";
import { edgeLines, lineageTree } from "../lineage-views.ts";
import { printLines } from "../lists.ts";
import { printLongJson } from "../long-json.ts";
import type { Session } from "../session.ts";

interface Flags extends GraphFlags {
  column?: string;
  columns?: boolean;
  direction?: Side;
  depth?: number;
  format?: "tree" | "json" | "mermaid" | "dot";
}

export function lineage(dataset: string, flags: Flags, session: Session): Promise<ExitCode> {
  const { column, columns, direction, depth, format = "tree" } = flags;
  return onGraph(flags, session, async (graph, { root }) => {
    const start = await findEnd(graph, dataset, column);
    const found = await lineageOf(graph, {
      start,
      directions: directionsOf(direction),
      depth,
      withColumns: columns,
    });
    const { view } = found;
    if (session.json || format === "json") {
      await printLongJson(view, session);
      return EXIT.done;
    }
    const label = labelsFor(view.nodes, root);
    const asText = () =>
      columns ? edgeLines(view, label, session.out) : lineageTree(found, label, session.out);
    await printLines(format === "tree" ? asText() : { mermaid, dot }[format](view, label), session);
    return EXIT.done;
  });
}
