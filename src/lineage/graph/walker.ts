import { groupBy } from "../../model/lists.ts";
import { ANY_COLUMN } from "../../model/transformation.ts";
import { edgeFinder, packEdges, type StoredEdge } from "./edge-list.ts";
import type { Direction, Graph, Link } from "./graph.ts";
import { NO_DATASET } from "./links.ts";
import { foldColumn } from "./names.ts";

/** A column or, with null, a dataset as a whole. */
export interface End {
  id: string;
  column: string | null;
}

export interface Edge {
  from: End;
  to: End;
  job: string;
  /** Null from dataset to dataset. */
  transformation: string | null;
  expression: string | null;
  passes: StoredEdge[4];
}

/** An edge as a walk met it. */
export interface Step {
  edge: Edge;
  near: Visit;
  far: Visit;
}

export interface Visit extends End {
  depth: number;
  /** The step that first led here, which is on a shortest path. Absent at a start. */
  by?: Step;
  onward: Step[];
}

interface Limits {
  depth?: number;
  follows?: (edge: Edge) => boolean;
  /** Whether to go on from here. */
  passes?: (visit: Visit) => boolean;
}

export const endKey = ({ id, column }: End) =>
  column === null ? id : `${id}.${foldColumn(column)}`;

export function datasetEdge({ job, from, to }: Link): Edge {
  const [source, target] = [
    { id: from, column: null },
    { id: to, column: null },
  ];
  return { from: source, to: target, job, transformation: null, expression: null, passes: "value" };
}

export function columnEdge({ job, from, to }: Link, stored: StoredEdge): Edge {
  const [source, target, transformation, expression, passes] = stored;
  return {
    from: { id: from, column: source },
    to: { id: to, column: target },
    job,
    transformation,
    expression,
    passes,
  };
}

/** Where a job does not say which columns it uses, any may lead to any. */
const UNKNOWN = packEdges([[ANY_COLUMN, ANY_COLUMN, "unresolved", null, "value"]]);

/** Gives one link's edges at a column of its near end. */
type Finder = (column: string | null) => Edge[];

/** Walks the graph in one direction, and remembers what it has read. */
export class Walker {
  readonly #graph: Graph;
  readonly #direction: Direction;
  readonly #links = { datasets: new Map<string, Link[]>(), columns: new Map<string, Link[]>() };
  readonly #finders = new Map<string, Finder[]>();

  constructor(graph: Graph, direction: Direction) {
    this.#graph = graph;
    this.#direction = direction;
  }

  async #read(visits: Visit[], level: "datasets" | "columns"): Promise<void> {
    const known = this.#links[level];
    const wanted = visits.filter(
      ({ id, column }) => (column === null) === (level === "datasets") && !known.has(id),
    );
    const ids = new Set(wanted.map(({ id }) => id));
    const links = (await this.#graph.links(ids, this.#direction, level)).filter(
      ({ from }) => from !== NO_DATASET,
    );
    const found = groupBy(links, (link) => (this.#direction === "up" ? link.to : link.from));
    for (const id of ids) known.set(id, found.get(id) ?? []);
  }

  #findersOf(id: string): Finder[] {
    const finders =
      this.#finders.get(id) ??
      (this.#links.columns.get(id) ?? []).map((link): Finder => {
        const find = edgeFinder(link.edges ?? UNKNOWN, this.#direction === "up" ? "to" : "from");
        return (column) => find(column).map((stored) => columnEdge(link, stored));
      });
    this.#finders.set(id, finders);
    return finders;
  }

  /** What decides a dataset's rows is upstream of all its columns, and is shown at the first. */
  #edgesAt({ id, column }: End, isFirstOfDataset: boolean): Edge[] {
    if (column === null) return (this.#links.datasets.get(id) ?? []).map(datasetEdge);
    const edges = [];
    for (const near of isFirstOfDataset ? [column, null] : [column])
      for (const find of this.#findersOf(id)) for (const edge of find(near)) edges.push(edge);
    return edges;
  }

  /** Every end that can be reached, once each, nearest first. The starts come first. */
  async walk(starts: End[], { depth = Infinity, follows, passes }: Limits = {}): Promise<Visit[]> {
    const visits = new Map(
      starts.map((end): [string, Visit] => [endKey(end), { ...end, depth: 0, onward: [] }]),
    );
    const entered = new Set<string>();
    let level = [...visits.values()];
    for (let reached = 1; reached <= depth && level.length > 0; reached++) {
      await this.#read(level, "datasets");
      await this.#read(level, "columns");
      const next: Visit[] = [];
      for (const near of level) {
        const edges = this.#edgesAt(near, !entered.has(near.id));
        entered.add(near.id);
        for (const edge of follows ? edges.filter(follows) : edges) {
          const end = this.#direction === "up" ? edge.from : edge.to;
          // A job that writes nothing is an end of its own.
          const key = end.id === NO_DATASET ? `job ${edge.job}` : endKey(end);
          const far = visits.get(key) ?? {
            id: end.id,
            column: end.column,
            depth: reached,
            by: undefined,
            onward: [],
          };
          const step = { edge, near, far };
          near.onward.push(step);
          if (visits.has(key)) continue;
          far.by = step;
          visits.set(key, far);
          if (end.id !== NO_DATASET && (passes?.(far) ?? true)) next.push(far);
        }
      }
      level = next;
    }
    return [...visits.values()];
  }
}

/** From the start to here. */
export function pathTo(visit: Visit): Visit[] {
  const path = [];
  for (let at: Visit | undefined = visit; at; at = at.by?.near) path.push(at);
  return path.toReversed();
}

/** The visits that these steps alone lead to from the start, which is among them. */
export function reachable(start: Visit, takes: (edge: Edge) => boolean): Set<Visit> {
  const found = new Set([start]);
  for (const visit of found)
    for (const { edge, far } of visit.onward) if (takes(edge)) found.add(far);
  return found;
}
