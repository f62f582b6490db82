import type { Catalog, KnownTable } from "../../lineage/sql/analysis.ts";
import { type Dataset, datasetKey, UNPLACED } from "../../model/dataset.ts";
import { groupBy } from "../../model/lists.ts";
import type { Places } from "../places.ts";
import type { Artifacts, DbtNode } from "./artifacts.ts";

const BUILT = ["model", "seed", "snapshot"];

/** dbt-duckdb's external source is a path, or a function of one, in place of a name. */
const EXTERNAL = /^(?:\w+\(\s*\[?\s*)?'([^']+)'/;

const partsOf = ({ database, schema, identifier, alias, name }: DbtNode) =>
  [database, schema, identifier ?? alias ?? name].filter((part) => part !== undefined);

/** The tables of a dbt project, with what is known so far of their columns. */
export class Relations {
  /** Models, seeds and snapshots. An ephemeral model is only a CTE in those that read it. */
  readonly built: DbtNode[];
  readonly #manifest: Artifacts["manifest"];
  readonly #places: Places;
  readonly #byId = new Map<string, { node: DbtNode; dataset: Dataset }>();
  readonly #byName = new Map<string, Dataset>();
  readonly #columns = new Map<string, string[] | undefined>();

  constructor({ manifest, catalog }: Artifacts, places: Places) {
    this.#manifest = manifest;
    this.#places = places;
    this.built = [...manifest.nodes.values()].filter(
      ({ resource_type, config }) =>
        BUILT.includes(resource_type) && config?.materialized !== "ephemeral",
    );
    const all = [...manifest.sources.values(), ...this.built];
    for (const nodes of groupBy(all, ({ database }) => database).values()) {
      const home = this.#homeOf(nodes);
      for (const node of nodes) {
        const { dataset, columns } = this.#place(node, home);
        const listed = [...(catalog.get(node.unique_id)?.columns.values() ?? [])]
          .toSorted((a, b) => a.index - b.index)
          .map(({ name }) => name);
        this.#byId.set(node.unique_id, { node, dataset });
        this.#columns.set(datasetKey(dataset), listed.length > 0 ? listed : columns);
        // An adapter may leave the database out of its SQL.
        const parts = partsOf(node);
        for (const name of [parts, parts.slice(-2)]) {
          const key = name.join(".").toLowerCase();
          if (!this.#byName.has(key)) this.#byName.set(key, dataset);
        }
      }
    }
  }

  /** A manifest names no server. But where the graph has some of a database's tables, the rest are there too. */
  #homeOf(nodes: DbtNode[]): string {
    const named = nodes.filter(({ relation_name = "" }) => !EXTERNAL.test(relation_name));
    const homes = new Set(named.map((node) => this.#place(node, UNPLACED).dataset.namespace));
    homes.delete(UNPLACED);
    const [only, another] = homes;
    return only && !another && only !== "file" ? only : UNPLACED;
  }

  #place(node: DbtNode, home: string): KnownTable {
    const path = EXTERNAL.exec(node.relation_name ?? "")?.[1];
    return path ? this.#places.file(path) : this.#places.named(partsOf(node).join("."), home);
  }

  datasetOf({ unique_id }: DbtNode): Dataset {
    const found = this.#byId.get(unique_id);
    if (!found) throw new Error(`${unique_id} is not a table`);
    return found.dataset;
  }

  columnsOf(dataset: Dataset): string[] | undefined {
    return this.#columns.get(datasetKey(dataset));
  }

  learn(dataset: Dataset, columns: string[]): void {
    this.#columns.set(datasetKey(dataset), columns);
  }

  /** The tables that a node reads, through any ephemeral models and metrics. */
  parentsOf(node: DbtNode): DbtNode[] {
    const { nodes, metrics, semantic_models } = this.#manifest;
    // A set is iterated as it grows.
    const ids = new Set(node.depends_on?.nodes);
    for (const id of ids) {
      const between = this.#byId.has(id)
        ? undefined
        : (nodes.get(id) ?? metrics.get(id) ?? semantic_models.get(id));
      for (const parent of between?.depends_on?.nodes ?? []) ids.add(parent);
    }
    return [...ids].toSorted().flatMap((id) => this.#byId.get(id)?.node ?? []);
  }

  readonly catalog: Catalog = (path) => {
    const own = this.#byName.get(path.map(({ name }) => name.toLowerCase()).join("."));
    const { dataset, columns } = own
      ? { dataset: own, columns: undefined }
      : this.#places.table(path);
    return { dataset, columns: this.columnsOf(dataset) ?? columns };
  };
}
