import { compareText, distinctBy, groupBy } from "../../model/lists.ts";
import { GLOSSARY_TERM } from "./claims.ts";
import type { Graph } from "./graph.ts";
import { NO_DATASET } from "./links.ts";
import { edgesOf, type NamedEnd, Names } from "./view.ts";
import { type Edge, type End, endKey, pathTo, Walker } from "./walker.ts";

export interface Glossary {
  terms: { name: string; description: string | null; owner: string | null; columns: NamedEnd[] }[];
  /** `path` leads from a column of one term to a column of the other, past columns that have none. */
  flows: { from: string; to: string; path: NamedEnd[] }[];
}

export interface Exposure {
  origin: NamedEnd;
  /** `possible`: the path has a step whose columns are not known. */
  reaches: (NamedEnd & {
    status: "exposed" | "possible" | "masked";
    owner: string | null;
    path: NamedEnd[];
  })[];
}

export const TERM_JOB_PREFIX = "glossary.";

const leadsToColumn = ({ to }: Edge) => to.column !== null && to.id !== NO_DATASET;

async function notedColumns(graph: Graph) {
  return [...(await graph.notes())].flatMap(([id, notes]) =>
    notes.map((note) => ({ ...note, end: { id, column: note.name } })),
  );
}

export async function glossaryOf(graph: Graph): Promise<Glossary> {
  const bindings = distinctBy(
    (await notedColumns(graph)).flatMap(({ end, terms = [] }) =>
      terms.map((term) => ({ term, end })),
    ),
    ({ term, end }) => `${endKey(end)} ${term}`,
  );
  const [byTerm, byEnd] = [
    groupBy(bindings, ({ term }) => term),
    groupBy(bindings, ({ end }) => endKey(end)),
  ];
  const defined = new Map(
    [...(await graph.jobs()).values()]
      .filter(({ type }) => type === GLOSSARY_TERM)
      .map((job) => [job.name.slice(TERM_JOB_PREFIX.length), job]),
  );
  const terms = [...new Set([...defined.keys(), ...byTerm.keys()])].toSorted(compareText);
  const endsOf = (term: string) => byTerm.get(term)?.map(({ end }) => end) ?? [];

  const walker = new Walker(graph, "down");
  const flows = [];
  for (const from of terms) {
    const visits = await walker.walk(endsOf(from), {
      follows: leadsToColumn,
      passes: (visit) => !byEnd.has(endKey(visit)),
    });
    const reached = visits.flatMap((visit) =>
      (visit.by ? (byEnd.get(endKey(visit)) ?? []) : []).map(({ term: to }) => ({
        from,
        to,
        path: pathTo(visit),
      })),
    );
    flows.push(...distinctBy(reached, ({ to }) => to));
  }
  const names = await Names.read(
    graph,
    [...bindings.map(({ end }) => end), ...flows.flatMap(({ path }) => path)],
    [],
  );
  const byName = names.order();
  return {
    terms: terms.map((name) => ({
      name,
      description: defined.get(name)?.description ?? null,
      owner: defined.get(name)?.owner ?? null,
      columns: endsOf(name)
        .toSorted(byName)
        .map((end) => names.end(end)),
    })),
    flows: flows.map(({ path, ...flow }) => ({ ...flow, path: path.map((end) => names.end(end)) })),
  };
}

export async function sensitiveColumns(graph: Graph): Promise<End[]> {
  return distinctBy(
    (await notedColumns(graph)).filter(({ sensitive }) => sensitive).map(({ end }) => end),
    endKey,
  );
}

/** Where the values of these columns end up: along edges that carry values, as far as a mask. */
export async function spreadOf(graph: Graph, origins: End[]) {
  const walker = new Walker(graph, "down");
  const spreads = [];
  for (const origin of origins) {
    const carries = (edge: Edge) => leadsToColumn(edge) && edge.passes === "value";
    const certain = await walker.walk([origin], {
      follows: (edge) => carries(edge) && edge.transformation !== "unresolved",
    });
    const open = await walker.walk([origin], { follows: carries });
    const isOpen = new Set(open.map(endKey));
    const masked = await walker.walk([origin], {
      follows: (edge) => leadsToColumn(edge) && edge.passes !== "choice",
      passes: (visit) => isOpen.has(endKey(visit)),
    });
    const reached = [
      ...certain.map((visit) => ({ visit, status: "exposed" as const })),
      ...open.map((visit) => ({ visit, status: "possible" as const })),
      ...masked.map((visit) => ({ visit, status: "masked" as const })),
    ];
    spreads.push({
      origin,
      reached: distinctBy(reached, ({ visit }) => endKey(visit)).slice(1),
      edges: edgesOf(masked),
    });
  }
  return spreads;
}

/** For these columns or, by default, for each that is marked sensitive and does not come from another. */
export async function exposuresOf(graph: Graph, only?: End[]): Promise<Exposure[]> {
  const all = await spreadOf(graph, only ?? (await sensitiveColumns(graph)));
  const covered = new Set<string>();
  const spreads = all
    .toSorted((a, b) => b.reached.length - a.reached.length)
    .filter(({ origin, reached }) => {
      if (!only && covered.has(endKey(origin))) return false;
      for (const { visit, status } of reached) if (status === "exposed") covered.add(endKey(visit));
      return true;
    });
  const names = await Names.read(
    graph,
    spreads.map(({ origin }) => origin),
    spreads.flatMap(({ edges }) => edges),
  );
  const byName = names.order();
  spreads.sort(
    ({ origin: a }, { origin: b }) => byName(a, b) || compareText(a.column ?? "", b.column ?? ""),
  );
  return spreads.map(({ origin, reached }) => ({
    origin: names.end(origin),
    reaches: reached
      .toSorted((a, b) => a.visit.depth - b.visit.depth || byName(a.visit, b.visit))
      .map(({ visit, status }) => ({
        ...names.end(visit),
        status,
        owner:
          names.datasets.get(visit.id)?.owner ??
          names.jobs.get(visit.by?.edge.job ?? "")?.owner ??
          null,
        path: pathTo(visit).map((end) => names.end(end)),
      })),
  }));
}
