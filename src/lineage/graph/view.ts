import type { Dataset } from "../../model/dataset.ts";
import { distinctBy } from "../../model/lists.ts";
import { unpackEdges } from "./edge-list.ts";
import type { DatasetNode, Direction, Graph, JobNode, Link } from "./graph.ts";
import { NO_DATASET } from "./links.ts";
import {
  columnEdge,
  datasetEdge,
  type Edge,
  type End,
  endKey,
  type Visit,
  Walker,
} from "./walker.ts";

// The JSON that commands print. Its keys are promised.

export interface NamedEnd extends Dataset {
  column: string | null;
}

export interface ViewNode extends Dataset {
  system: string;
  type: string | null;
  description: string | null;
  owner: string | null;
  layer: string | null;
}

export interface ViewEdge {
  from: NamedEnd;
  to: NamedEnd;
  transformation: string | null;
  expression: string | null;
  job: Dataset;
}

export interface LineageView {
  nodes: ViewNode[];
  edges: ViewEdge[];
  /** Columns that come from no input. */
  generated: { to: NamedEnd; expression: string | null }[];
  unresolved: { to: NamedEnd; reason: string }[];
}

export function viewNode({
  namespace,
  name,
  system,
  type,
  description,
  owner,
  layer,
}: DatasetNode): ViewNode {
  return {
    namespace,
    name,
    system,
    type: type ?? null,
    description: description ?? null,
    owner: owner ?? null,
    layer: layer ?? null,
  };
}

/** What the ids in some ends and edges stand for. */
export class Names {
  readonly datasets: Map<string, DatasetNode>;
  readonly jobs: Map<string, JobNode>;

  private constructor(datasets: Map<string, DatasetNode>, jobs: Map<string, JobNode>) {
    this.datasets = datasets;
    this.jobs = jobs;
  }

  static async read(graph: Graph, ends: { id: string }[], edges: Edge[]): Promise<Names> {
    const ids = new Set(ends.map(({ id }) => id));
    for (const { from, to } of edges) ids.add(from.id).add(to.id);
    return new Names(
      await graph.datasets(ids),
      await graph.jobs(new Set(edges.map(({ job }) => job))),
    );
  }

  end({ id, column }: End): NamedEnd {
    const { namespace = "", name = "" } = this.datasets.get(id) ?? {};
    return { namespace, name, column };
  }

  /** Compares ends by their datasets' names. */
  order(): (a: { id: string }, b: { id: string }) => number {
    const ranks = new Map([...this.datasets.keys()].map((id, rank) => [id, rank]));
    return (a, b) => (ranks.get(a.id) ?? ranks.size) - (ranks.get(b.id) ?? ranks.size);
  }

  job(id: string): Dataset {
    const { namespace = "", name = "" } = this.jobs.get(id) ?? {};
    return { namespace, name };
  }

  edge({ from, to, transformation, expression, job }: Edge): ViewEdge {
    return {
      from: this.end(from),
      to: this.end(to),
      transformation,
      expression,
      job: this.job(job),
    };
  }
}

export const edgesOf = (visits: Visit[]): Edge[] =>
  visits.flatMap(({ onward }) => onward.map(({ edge }) => edge));

/** `origins` are links from no dataset; `shows` picks among their columns. */
async function viewOf(
  graph: Graph,
  ends: End[],
  all: Edge[],
  origins: Link[],
  shows = (_end: End) => true,
) {
  const edges = distinctBy(
    all.filter(({ to }) => to.id !== NO_DATASET),
    ({ from, to, job, transformation, expression }) =>
      `${endKey(from)} ${endKey(to)} ${job} ${transformation} ${expression}`,
  );
  const names = await Names.read(graph, [...ends, ...origins.map(({ to }) => ({ id: to }))], edges);
  const byName = names.order();
  edges.sort((a, b) => byName(a.to, b.to) || byName(a.from, b.from));
  const view: LineageView = {
    nodes: [...names.datasets.values()].map(viewNode),
    edges: edges.map((edge) => names.edge(edge)),
    generated: origins.flatMap(({ to: id, edges: made }) =>
      unpackEdges(made).flatMap(([, column, , expression]) =>
        shows({ id, column }) ? { to: names.end({ id, column }), expression } : [],
      ),
    ),
    unresolved: origins.flatMap(({ to: id, unresolved = [] }) =>
      unresolved.flatMap(({ column = null, reason }) =>
        column === null || shows({ id, column }) ? { to: names.end({ id, column }), reason } : [],
      ),
    ),
  };
  return { view, names };
}

const isOrigin = ({ from }: Link) => from === NO_DATASET;

/** These links in full: from dataset to dataset, and from column to column. */
export async function viewOfLinks(
  graph: Graph,
  links: Link[],
  ends: End[] = [],
): Promise<LineageView> {
  const edges = links
    .filter((link) => !isOrigin(link))
    .flatMap((link) => [
      datasetEdge(link),
      ...unpackEdges(link.edges).map((stored) => columnEdge(link, stored)),
    ]);
  return (await viewOf(graph, ends, edges, links.filter(isOrigin))).view;
}

export interface LineageQuestion {
  start: End;
  directions: Direction[];
  depth?: number;
  /** For a dataset: with every column edge between the datasets that are reached. */
  withColumns?: boolean;
}

export interface Lineage {
  view: LineageView;
  names: Names;
  walks: { direction: Direction; visits: Visit[] }[];
}

export async function lineageOf(
  graph: Graph,
  { start, directions, depth, withColumns }: LineageQuestion,
): Promise<Lineage> {
  const walks = [];
  for (const direction of directions)
    walks.push({ direction, visits: await new Walker(graph, direction).walk([start], { depth }) });
  const edges = walks.flatMap(({ visits }) => edgesOf(visits));
  const upstream = walks.find(({ direction }) => direction === "up")?.visits ?? [];
  const columns = new Set(upstream.filter(({ column }) => column !== null).map(endKey));
  const origins =
    start.column === null ? [] : await graph.origins(new Set(upstream.map(({ id }) => id)));
  const found = await viewOf(graph, [start], edges, origins, (end) => columns.has(endKey(end)));
  if (!withColumns) return { ...found, walks };

  const walked = new Set(edges.map(({ from, to, job }) => from.id + to.id + job));
  const into = await graph.links(
    new Set([start.id, ...edges.map(({ to }) => to.id)]),
    "up",
    "columns",
  );
  const links = into.filter((link) => isOrigin(link) || walked.has(link.from + link.to + link.job));
  return { ...found, view: await viewOfLinks(graph, links, [start]), walks };
}
