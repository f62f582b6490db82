import type { DataHubSettings } from "../../manifest/datahub.ts";
import { newId } from "../../model/ids.ts";
import { inChunks } from "../../model/lists.ts";
import type { Timestamp } from "../../model/time.ts";
import type { SentEntities } from "../../store/datahub.ts";
import type { GraphRunRow } from "../../store/graph/rows.ts";
import type { Store } from "../../store/store.ts";
import type { Graph } from "../graph/graph.ts";
import { changesOf, type Entity, type Repeats, type Told, toldOf } from "./entity.ts";
import { GraphEntities } from "./graph-entities.ts";
import { type Origin, type Outlet, type Proposal, type Refusal, status } from "./proposal.ts";
import { proposalsOfRuns } from "./runs.ts";
import { DEFAULT_ENV } from "./urns.ts";

const PAGE_RUNS = 200;
const ALL_RUNS = 2 ** 31 - 1;

export interface Tally {
  /** How many entities of each of DataHub's types were described. */
  entities: Map<string, number>;
  proposals: number;
  softDeleted: string[];
  refused: Refusal[];
}

export const newOrigin = (): Origin => ({ runId: `rowprint-${newId()}`, lastObserved: Date.now() });

export function describeRefusal({ proposal: { aspectName, urn }, reason }: Refusal): string {
  return `DataHub refused ${aspectName} of ${urn}: ${reason}`;
}

interface Publication {
  store: Store;
  graph: Graph;
  settings: DataHubSettings;
  outlet: Outlet;
  /** Whether the outlet keeps what it is told, as a server does. */
  remembers: boolean;
  repeats: Repeats;
  signal: AbortSignal;
}

/** Tells one outlet of the graph as it is now. */
export class Publisher {
  readonly tally: Tally = { entities: new Map(), proposals: 0, softDeleted: [], refused: [] };
  readonly entities: GraphEntities;
  readonly #publication: Publication;
  readonly #sent: SentEntities<Told> | undefined;

  private constructor(publication: Publication, entities: GraphEntities) {
    const { store, outlet, remembers, settings } = publication;
    this.#publication = publication;
    this.entities = entities;
    this.#sent = remembers
      ? store.sentTo(`graph ${outlet.name} ${settings.env ?? DEFAULT_ENV}`)
      : undefined;
  }

  static async open(publication: Publication): Promise<Publisher> {
    return new Publisher(
      publication,
      await GraphEntities.read(publication.graph, publication.settings),
    );
  }

  #count(urns: Iterable<string>): void {
    for (const urn of urns) {
      const type = urn.split(":")[2] ?? "";
      this.tally.entities.set(type, (this.tally.entities.get(type) ?? 0) + 1);
    }
  }

  async #send(proposals: Proposal[]): Promise<Set<Proposal>> {
    this.#publication.signal.throwIfAborted();
    const refused = proposals.length > 0 ? await this.#publication.outlet.send(proposals) : [];
    this.tally.proposals += proposals.length - refused.length;
    for (const refusal of refused) this.tally.refused.push(refusal);
    return new Set(refused.map(({ proposal }) => proposal));
  }

  /** An entity with a refused proposal is not noted, and so is sent again. */
  async #tell(entities: Entity[]): Promise<void> {
    const before = await this.#sent?.read(entities.map(({ urn }) => urn));
    const changed = entities.map((entity) => ({
      entity,
      proposals: changesOf(entity, before?.get(entity.urn), this.#publication.repeats),
    }));
    const refused = await this.#send(changed.flatMap(({ proposals }) => proposals));
    const told = changed.filter(
      ({ proposals }) => proposals.length > 0 && !proposals.some((it) => refused.has(it)),
    );
    await this.#sent?.update(told.map(({ entity }) => toldOf(entity)));
  }

  async #removeGone(present: Set<string>): Promise<void> {
    const all = (await this.#sent?.read())?.values() ?? [];
    const gone = [...all].filter(({ urn, isOwn }) => isOwn && !present.has(urn));
    const refused = await this.#send(gone.map(({ urn }) => status(urn, true)));
    const stayed = new Set([...refused].map(({ urn }) => urn));
    const removed = gone.filter(({ urn }) => !stayed.has(urn));
    await this.#sent?.update(removed.map((told) => ({ ...told, isOwn: false, proposals: [] })));
    this.tally.softDeleted = removed.map(({ urn }) => urn).toSorted();
  }

  /** The whole graph, and what has left it; or these jobs, and what they touch. */
  async describe(jobIds?: Set<string>): Promise<void> {
    const present = new Set<string>();
    for await (const page of this.entities.entities(jobIds))
      await this.#tell(page.filter(({ urn }) => !present.has(urn) && present.add(urn)));
    this.#count(present);
    if (!jobIds) await this.#removeGone(present);
  }

  async tellRuns(runs: GraphRunRow[]): Promise<void> {
    for (const page of inChunks(runs, PAGE_RUNS)) {
      const proposals = await proposalsOfRuns(page, {
        ...this.#publication,
        entities: this.entities,
      });
      this.#count(new Set(proposals.map(({ urn }) => urn)));
      await this.#send(proposals);
    }
  }

  async tellRunsSince(since: Timestamp = ""): Promise<void> {
    let waiting: GraphRunRow[] = [];
    for (const id of this.entities.processes.keys()) {
      const runs = await this.#publication.graph.runs(id, ALL_RUNS);
      waiting = waiting.concat(runs.filter(({ stated_at }) => stated_at >= since).toReversed());
      if (waiting.length >= PAGE_RUNS) await this.tellRuns(waiting.splice(0));
    }
    await this.tellRuns(waiting);
  }
}
