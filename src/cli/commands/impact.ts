import { impactOf } from "../../lineage/graph/impact.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { directionsOf, findEnd, type GraphFlags, onGraph, type Side } from "../graphs.ts";
import { impactLines } from "../impact-views.ts";
import { printLines } from "../lists.ts";
import { printLongJson } from "../long-json.ts";
import type { Session } from "../session.ts";

export function impact(
  dataset: string,
  flags: GraphFlags & { column?: string; direction?: Side },
  session: Session,
): Promise<ExitCode> {
  return onGraph(flags, session, async (graph, { root }) => {
    const directions = directionsOf(flags.direction);
    const found = await impactOf(graph, await findEnd(graph, dataset, flags.column), directions);
    if (session.json) await printLongJson(found, session);
    else await printLines(impactLines(found, directions, root, session.out), session);
    return EXIT.done;
  });
}
