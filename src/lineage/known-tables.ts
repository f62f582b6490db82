import { type Dataset, datasetKey, nameOf, UNPLACED } from "../model/dataset.ts";
import { distinctBy, groupBy } from "../model/lists.ts";
import type { Graph } from "./graph/graph.ts";
import { endsWithParts, fullName, isConsumer, nodeOf, tailOf } from "./graph/names.ts";
import type { KnownTable } from "./sql/analysis.ts";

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

  /** All of them, or those that one of these names could mean. */
  static async read(graph: Graph, only?: string[]): Promise<KnownTables> {
    const names = await graph.names(only && [...new Set(only.map(tailOf))]);
    const ids = [...new Set(names.map(({ node_id }) => graph.mainId(node_id)))];
    const [datasets, columns] = [await graph.datasets(ids), await graph.columns(ids)];
    return new KnownTables(
      names.flatMap((named) => {
        const dataset = datasets.get(graph.mainId(named.node_id));
        if (!dataset) return [];
        // Without types, these are only the columns that some job happened to mention.
        const all = columns.get(dataset.id) ?? [];
        const whole = all.some(({ type }) => type) ? all.map(({ name }) => name) : undefined;
        const table = { dataset: nameOf(dataset), columns: whole };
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
