import type { Dataset } from "../../model/dataset.ts";
import type { Direction, Graph } from "./graph.ts";
import { NO_DATASET } from "./links.ts";
import { edgesOf, type NamedEnd, Names } from "./view.ts";
import { type Edge, type End, pathTo, reachable, type Visit, Walker } from "./walker.ts";

interface Reached extends NamedEnd {
  /** `job` for one that reads and writes nothing. Otherwise the dataset's type, if it has one. */
  type: string | null;
  depth: number;
  owner: string | null;
  /** The job, and how it uses what comes before on the path. */
  job: Dataset;
  transformation: string | null;
  /** A shortest one, in the data's direction. */
  path: NamedEnd[];
  /** False if every path has a step whose columns are not known. */
  certain: boolean;
}

export interface Dependent extends Reached {
  direct: boolean;
  breaks: {
    removal: "fails" | "gets_nulls" | "goes_stale";
    type_change: "changes_type" | "may_fail" | null;
    bad_values: "wrong_values" | "wrong_rows";
  };
}

export interface Source extends Reached {
  /** `rows`: it gives the column no value, and only joins, filters or groups on the way. */
  gives: "values" | "rows";
}

export interface Impact {
  subject: NamedEnd;
  downstream: Dependent[];
  upstream: { immediate: Source[]; origins: Source[]; all: Source[] };
}

/** These hand on a value as it is, and so its type. */
const KEEPS_TYPE = new Set<string | null>(["direct_copy", "lookup", "conditional"]);

const keepsType = ({ transformation, passes }: Edge) =>
  KEEPS_TYPE.has(transformation) && passes === "value";

function describer(start: Visit, direction: Direction, names: Names) {
  const certain = reachable(start, ({ transformation }) => transformation !== "unresolved");
  const endOf = (visit: Visit) =>
    visit.id === NO_DATASET
      ? { ...names.job(visit.by?.edge.job ?? ""), column: null }
      : names.end(visit);
  return (visit: Visit): Reached => {
    const { job = "", transformation = null } = visit.by?.edge ?? {};
    const dataset = names.datasets.get(visit.id);
    const path = pathTo(visit).map(endOf);
    return {
      ...endOf(visit),
      type: dataset ? (dataset.type ?? null) : "job",
      depth: visit.depth,
      owner:
        dataset?.owner ?? (direction === "down" ? names.jobs.get(job)?.owner : undefined) ?? null,
      job: names.job(job),
      transformation,
      path: direction === "down" ? path : path.toReversed(),
      certain: certain.has(visit),
    };
  };
}

function dependentsOf(start: Visit, others: Visit[], names: Names): Dependent[] {
  const isColumn = start.column !== null;
  // A load goes on without a column that its source has lost. A query that names it does not.
  const survives = ({ job, to }: Edge) =>
    isColumn && to.column !== null && names.jobs.get(job)?.type === "ingestion.load";
  const failing = start.onward.filter(({ edge }) => !survives(edge)).map(({ far }) => far);
  const emptied = new Set(start.onward.filter(({ edge }) => survives(edge)).map(({ far }) => far));
  for (const visit of emptied) for (const { far } of visit.onward) emptied.add(far);
  const retyped = reachable(start, keepsType);
  const strained = new Set(
    [...retyped].flatMap(({ onward }) =>
      onward.flatMap(({ edge, far }) => (keepsType(edge) ? [] : far)),
    ),
  );
  const fails = new Set(failing);
  const describe = describer(start, "down", names);

  return others.map((visit) => ({
    ...describe(visit),
    direct: visit.depth === 1,
    breaks: {
      removal: fails.has(visit) ? "fails" : emptied.has(visit) ? "gets_nulls" : "goes_stale",
      type_change:
        !isColumn || strained.has(visit) ? "may_fail" : retyped.has(visit) ? "changes_type" : null,
      bad_values: isColumn && visit.column === null ? "wrong_rows" : "wrong_values",
    },
  }));
}

function sourcesOf(start: Visit, others: Visit[], names: Names): Impact["upstream"] {
  const leadsToValue = ({ to }: Edge) => start.column === null || to.column !== null;
  const giving = reachable(start, leadsToValue);
  const describe = describer(start, "up", names);
  const sources = others.map((visit) => ({
    isOrigin: !visit.onward.some(({ edge, far }) => far !== visit && leadsToValue(edge)),
    source: { ...describe(visit), gives: giving.has(visit) ? "values" : "rows" } satisfies Source,
  }));
  const all = sources.map(({ source }) => source);
  return {
    immediate: all.filter(({ depth }) => depth === 1),
    origins: sources.flatMap(({ isOrigin, source }) => (isOrigin ? source : [])),
    all,
  };
}

export async function impactOf(
  graph: Graph,
  subject: End,
  directions: Direction[],
): Promise<Impact> {
  const walk = (direction: Direction) =>
    new Walker(graph, direction).walk([subject], {
      depth: directions.includes(direction) ? Infinity : 0,
    });
  const [down, up] = [await walk("down"), await walk("up")];
  const names = await Names.read(graph, [subject], edgesOf([...down, ...up]));
  const [[below, ...dependents], [above, ...sources]] = [down, up];
  const byName = names.order();
  for (const visits of [dependents, sources])
    visits.sort((a, b) => a.depth - b.depth || byName(a, b));
  return {
    subject: names.end(subject),
    downstream: below ? dependentsOf(below, dependents, names) : [],
    upstream: above ? sourcesOf(above, sources, names) : { immediate: [], origins: [], all: [] },
  };
}
