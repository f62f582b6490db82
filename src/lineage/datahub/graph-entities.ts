import type { DataHubSettings } from "../../manifest/datahub.ts";
import { groupBy, inChunks } from "../../model/lists.ts";
import { TERM_JOB_PREFIX } from "../graph/business.ts";
import { GLOSSARY_TERM } from "../graph/claims.ts";
import { exposedColumns } from "../graph/details.ts";
import type { DatasetNode, Graph, JobNode } from "../graph/graph.ts";
import { NO_DATASET } from "../graph/links.ts";
import { foldColumn } from "../graph/names.ts";
import { endKey } from "../graph/walker.ts";
import { datasetEntities, fieldPathOf, termEntity } from "./datasets.ts";
import { doubtsAbout } from "./doubts.ts";
import type { Entity } from "./entity.ts";
import { type Ends, flowEntity, type Process, processEntities, processOf } from "./jobs.ts";
import { addressOf } from "./platforms.ts";
import { urnOfFlow } from "./processes.ts";

const PAGE = 100;

/** The graph in DataHub's terms, a page at a time. */
export class GraphEntities {
  readonly #graph: Graph;
  readonly #settings: DataHubSettings;
  readonly #terms: Map<string, JobNode>;
  /** By the graph's id. */
  readonly processes: Map<string, Process>;

  private constructor(graph: Graph, settings: DataHubSettings, jobs: JobNode[]) {
    const isTerm = ({ type }: JobNode) => type === GLOSSARY_TERM;
    this.#graph = graph;
    this.#settings = settings;
    this.#terms = new Map(
      jobs.filter(isTerm).map((job) => [job.name.slice(TERM_JOB_PREFIX.length), job]),
    );
    this.processes = new Map(
      jobs.filter((job) => !isTerm(job)).map((job) => [job.id, processOf(job, settings)]),
    );
  }

  static async read(graph: Graph, settings: DataHubSettings): Promise<GraphEntities> {
    return new GraphEntities(graph, settings, [...(await graph.jobs()).values()]);
  }

  async urns(datasetIds: Iterable<string>): Promise<Map<string, string>> {
    const nodes = [...(await this.#graph.datasets(datasetIds)).values()];
    return new Map(nodes.map((node) => [node.id, addressOf(node, this.#settings).urn]));
  }

  /** A column's case differs from job to job, and DataHub joins only what its schema spells alike. */
  async #ends(ids: string[]): Promise<Ends> {
    const [nodes, columns] = [await this.#graph.datasets(ids), await this.#graph.columns(ids)];
    const known = new Map(
      [...nodes].map(([id, node]) => {
        const names = (columns.get(id) ?? []).map(({ name }) => [foldColumn(name), name] as const);
        return [id, { address: addressOf(node, this.#settings), spellings: new Map(names) }];
      }),
    );
    return {
      urn: (id) => known.get(id)?.address.urn,
      field(id, column) {
        const { address, spellings } = known.get(id) ?? {};
        const name = spellings?.get(foldColumn(column)) ?? column;
        return address && { dataset: address.urn, column: fieldPathOf(address, name) };
      },
    };
  }

  async *#datasets(nodes: DatasetNode[], terms: Set<string>): AsyncGenerator<Entity[]> {
    const exposed = await exposedColumns(this.#graph);
    for (const page of inChunks(nodes, PAGE)) {
      const columns = await this.#graph.columns(page.map(({ id }) => id));
      yield page.flatMap((node) => {
        const own = (columns.get(node.id) ?? []).map((it) => ({
          ...it,
          sensitive: it.sensitive || exposed.has(endKey({ id: node.id, column: it.name })),
        }));
        for (const term of own.flatMap((column) => column.terms)) terms.add(term);
        return datasetEntities(node, addressOf(node, this.#settings), own);
      });
    }
  }

  /** Everything, or these jobs with their flows and datasets. An entity may come twice; the first counts. */
  async *entities(jobIds?: Set<string>): AsyncGenerator<Entity[]> {
    const all = [...this.processes.values()];
    const wanted = all.filter(({ node }) => jobIds?.has(node.id) ?? true);
    const flows = new Set(wanted.map(({ flow }) => urnOfFlow(flow)));
    const isWantedFlow = ({ urn, job }: Process) => job === undefined && flows.has(urn);
    const datasetIds = new Set<string>();
    for (const page of inChunks(
      [...all.filter(isWantedFlow), ...wanted.filter(({ job }) => job)],
      PAGE,
    )) {
      const links = await this.#graph.linksOf(page.map(({ node }) => node.id));
      const ids = new Set(links.flatMap(({ from, to }) => [from, to]));
      ids.delete(NO_DATASET);
      for (const id of ids) datasetIds.add(id);
      const [ends, byJob] = [await this.#ends([...ids]), groupBy(links, ({ job }) => job)];
      yield page.flatMap((process) => [
        ...(process.job ? [flowEntity(process.flow)] : []),
        ...processEntities(process, byJob.get(process.node.id) ?? [], ends),
      ]);
    }
    const nodes = [...(await this.#graph.datasets(jobIds && datasetIds)).values()];
    const terms = new Set(jobIds ? [] : this.#terms.keys());
    yield* this.#datasets(
      nodes.filter(({ isDropped }) => !isDropped),
      terms,
    );
    yield [...terms].map((name) => termEntity(name, this.#terms.get(name)));
  }

  async doubts(): Promise<string[]> {
    const nodes = [...(await this.#graph.datasets()).values()];
    return doubtsAbout(nodes, [...this.processes.values()], this.#settings);
  }
}
