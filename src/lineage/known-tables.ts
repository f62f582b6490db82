import { type Dataset, datasetKey, nameOf, UNPLACED } from "../model/dataset.ts";
import { distinctBy, groupBy } from "../model/lists.ts";
import { ANY_COLUMN } from "../model/transformation.ts";
import type { DatasetNode, Graph, JobNode } from "./graph/graph.ts";
import { NO_DATASET } from "./graph/links.ts";
import { endsWithParts, fullName, isConsumer, nodeOf, tailOf } from "./graph/names.ts";
import type { KnownTable } from "./sql/analysis.ts";

async function namedOnlyBy(graph: Graph, jobs: JobNode[]): Promise<Set<string>> {
  const jobIds = new Set(jobs.map(({ id }) => id));
  const ids = new Set((await graph.linksOf(jobIds)).flatMap(({ from, to }) => [from, to]));
  ids.delete(NO_DATASET);
  const links = [
    ...(await graph.links(ids, "up", "datasets")),
    ...(await graph.links(ids, "down", "datasets")),
  ];
  for (const { job, from, to } of links) {
    if (jobIds.has(job)) continue;
    ids.delete(from);
    ids.delete(to);
  }
  return ids;
}

/** Those that a CREATE made, with no star left unexpanded. */
async function definedBySql(graph: Graph, datasets: DatasetNode[]): Promise<Set<string>> {
  const made = datasets.filter(
    ({ isWritten, type }) => isWritten && (type === "table" || type === "view"),
  );
  const ids = new Set(made.map(({ id }) => id));
  for (const { to, unresolved = [] } of await graph.origins(ids))
    if (unresolved.some(({ column }) => column === ANY_COLUMN)) ids.delete(to);
  return ids;
}

/** The datasets that the graph knows, to say what a name in SQL or in a declaration means. */
export class KnownTables {
  readonly #byTail: Map<string, { named: Dataset; table: KnownTable }[]>;
  readonly #byId: Map<string, KnownTable>;

  readonly #written: Set<string>;

  private constructor(
    names: { id: string; named: Dataset; table: KnownTable; isWritten: boolean }[],
  ) {
    this.#written = new Set(names.flatMap(({ id, isWritten }) => (isWritten ? id : [])));
    this.#byTail = groupBy(names, ({ named }) => tailOf(named.name));
    this.#byId = new Map(names.map(({ id, table }) => [id, table]));
  }

  /** All of them, or those that one of these names could mean. What only the `ignored` jobs name is left out. */
  static async read(graph: Graph, only?: string[], ignored: JobNode[] = []): Promise<KnownTables> {
    const names = await graph.names(only && [...new Set(only.map(tailOf))]);
    const theirs = await namedOnlyBy(graph, ignored);
    const ids = [...new Set(names.map(({ node_id }) => graph.mainId(node_id)))].filter(
      (id) => !theirs.has(id),
    );
    const [datasets, columns] = [await graph.datasets(ids), await graph.columns(ids)];
    const isTyped = (id: string) => columns.get(id)?.some(({ type }) => type) ?? false;
    const defined = await definedBySql(
      graph,
      [...datasets.values()].filter(({ id }) => !isTyped(id)),
    );
    return new KnownTables(
      names.flatMap((named) => {
        const dataset = datasets.get(graph.mainId(named.node_id));
        if (!dataset) return [];
        // Otherwise, these are only the columns that some job happened to mention.
        const isWhole = isTyped(dataset.id) || defined.has(dataset.id);
        const all = columns.get(dataset.id)?.map(({ name }) => name) ?? [];
        const table = {
          dataset: nameOf(dataset),
          columns: isWhole && all.length > 0 ? all : undefined,
        };
        return { id: named.node_id, named, table, isWritten: dataset.isWritten };
      }),
    );
  }

  /** By its exact name, or an alias. */
  get(dataset: Dataset): KnownTable | undefined {
    return this.#byId.get(nodeOf("dataset", dataset).node_id);
  }

  isWritten(dataset: Dataset): boolean {
    return this.#written.has(nodeOf("dataset", dataset).node_id);
  }

  /** The placed tables whose names end in this one, such as `raw.orders`. */
  matching(name: string): KnownTable[] {
    const fitting = (this.#byTail.get(tailOf(name)) ?? []).filter(
      ({ named }) =>
        named.namespace !== UNPLACED &&
        !isConsumer(named) &&
        (endsWithParts(named.name, name) ||
          (name.includes("/") && endsWithParts(fullName(named), name))),
    );
    return distinctBy(
      fitting.map(({ table }) => table),
      ({ dataset }) => datasetKey(dataset),
    );
  }
}
