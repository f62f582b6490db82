import { ANY_COLUMN } from "../../model/transformation.ts";
import { foldColumn } from "./names.ts";

type Way = [
  transformation: string,
  expression: string | null,
  /** `value`: the value goes on. `choice`: it only chooses one. `masked`: it goes on, hidden. */
  passes: "value" | "choice" | "masked",
];

/** A tuple, since a graph has millions. `from` is null if generated, and `to` if it decides the rows. */
export type StoredEdge = [from: string | null, to: string | null, ...Way];

/** A list for each part, which is smaller than a list of edges, and several times as quick to parse. */
export interface EdgeList {
  from: (string | null)[];
  to: (string | null)[];
  /** Indexes into `ways`. */
  way: number[];
  ways: Way[];
}

/** Each edge once. */
export function packEdges(edges: StoredEdge[]): EdgeList {
  const list: EdgeList = { from: [], to: [], way: [], ways: [] };
  const [indexes, seen] = [new Map<string, number>(), new Set<string>()];
  for (const [from, to, ...way] of edges) {
    const wayKey = way.join("\0");
    const index = indexes.get(wayKey) ?? list.ways.push(way) - 1;
    indexes.set(wayKey, index);
    const key = `${from}\0${to}\0${index}`;
    if (seen.has(key)) continue;
    seen.add(key);
    list.from.push(from);
    list.to.push(to);
    list.way.push(index);
  }
  return list;
}

function edgeAt({ from, to, way, ways }: EdgeList, at: number): StoredEdge {
  return [from[at] ?? null, to[at] ?? null, ...(ways[way[at] as number] as Way)];
}

export function unpackEdges(list: EdgeList | undefined): StoredEdge[] {
  return list?.way.map((_, at) => edgeAt(list, at)) ?? [];
}

/** Finds edges by the column at one end. With null, those that have none there; with `*`, all others. */
export function edgeFinder(list: EdgeList, end: "from" | "to") {
  const keys = list[end].map((name) => name && foldColumn(name));
  return (column: string | null): StoredEdge[] => {
    if (column === ANY_COLUMN) return unpackEdges(list).filter((_, at) => keys[at] !== null);
    const found = [];
    for (const key of column === null ? [null] : [foldColumn(column), ANY_COLUMN])
      for (let at = keys.indexOf(key); at >= 0; at = keys.indexOf(key, at + 1))
        found.push(edgeAt(list, at));
    return found;
  };
}
