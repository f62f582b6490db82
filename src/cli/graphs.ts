import { findColumnOf, findDataset } from "../lineage/graph/find.ts";
import type { Direction, Graph } from "../lineage/graph/graph.ts";
import type { End } from "../lineage/graph/walker.ts";
import { openProject } from "../manifest/load.ts";
import type { Project } from "../manifest/pipeline.ts";
import type { Timestamp } from "../model/time.ts";
import { connectors } from "../pipeline/connectors.ts";
import { withGraph } from "../pipeline/graph.ts";
import type { Store } from "../store/store.ts";
import type { Session } from "./session.ts";

export interface GraphFlags {
  asOf?: Timestamp;
  rebuild?: boolean;
}

export const projectOf = ({ project }: Session) => openProject({ project }, connectors);

export function contextOf(session: Session) {
  return { signal: session.signal, warn: (message: string) => session.warn(message) };
}

export async function onGraph<T>(
  { asOf, rebuild }: GraphFlags,
  session: Session,
  work: (graph: Graph, project: Project, store: Store) => Promise<T>,
): Promise<T> {
  const project = await projectOf(session);
  const options = { asOf, rebuild, ...contextOf(session) };
  return withGraph(project, options, (graph, store) => work(graph, project, store));
}

export async function findEnd(
  graph: Graph,
  dataset: string,
  column: string | undefined,
): Promise<End> {
  const id = await findDataset(graph, dataset);
  return { id, column: column === undefined ? null : await findColumnOf(graph, id, column) };
}

export type Side = Direction | "both";

export function directionsOf(side: Side = "both"): Direction[] {
  return side === "both" ? ["up", "down"] : [side];
}
