import type { DataHubSettings } from "../../manifest/datahub.ts";
import { groupBy } from "../../model/lists.ts";
import { ANY_COLUMN } from "../../model/transformation.ts";
import { unpackEdges } from "../graph/edge-list.ts";
import type { JobNode, Link } from "../graph/graph.ts";
import { type Entity, labelItems, splitTags, tagEntity } from "./entity.ts";
import {
  type Field,
  type Flow,
  flowProposals,
  type JobLineage,
  jobProposals,
  lineageProposal,
  urnOfFlow,
} from "./processes.ts";
import { type Proposal, upsert } from "./proposal.ts";
import { DEFAULT_ENV, jobUrn } from "./urns.ts";

export const DLT = { platform: "dlt", pipeline: "dlt.pipeline", table: "dlt.table" } as const;

export const DLT_SUBTYPES = { [DLT.pipeline]: "dlt Pipeline", [DLT.table]: "dlt Resource" };

/** Jobs of these types only run others: ours, dlt's, Airflow's and Spark's. */
const FLOW_TYPES = ["asset.materialize", DLT.pipeline, "DAG", "APPLICATION"];

/** The fields of a job's lineage that people edit in DataHub. */
const DRAWN = ["inputDatasetEdges", "outputDatasetEdges", "inputDatajobEdges", "inputDatajobs"];

/** A job of the graph is a flow, or a job within one. */
export interface Process {
  node: JobNode;
  urn: string;
  flow: Flow;
  /** Absent if it is the flow. */
  job?: string;
}

/** What the ids and the columns in a link are to DataHub. */
export interface Ends {
  urn(id: string): string | undefined;
  field(id: string, column: string): Field | undefined;
}

function about({ type = "", description, url, schedule, properties: pairs }: JobNode) {
  const subtype = new Map(Object.entries(DLT_SUBTYPES)).get(type);
  const { env: _env, platform_instance: _instance, ...rest } = splitTags(pairs).properties;
  const properties = { ...(!subtype && type && { type }), ...(schedule && { schedule }), ...rest };
  return { subtype, description, url, properties };
}

export function processOf(
  node: JobNode,
  { env = DEFAULT_ENV, systems = {} }: DataHubSettings,
): Process {
  const { namespace, name, parent, type = "", integration, properties = {} } = node;
  const platform = integration?.toLowerCase() || "openlineage";
  const isDlt = platform === DLT.platform;
  const home = {
    platform,
    instance: isDlt ? properties.platform_instance : systems[namespace]?.platform_instance,
    env: (isDlt && properties.env) || env,
  };
  // Only dlt's flows are shared with DataHub's own source. Those of its other plugins are left to them.
  const named = (root: string) => (isDlt || root === namespace ? root : `${namespace}.${root}`);
  if (FLOW_TYPES.includes(type)) {
    const flow = { ...about(node), home, name: named(name) };
    return { node, urn: urnOfFlow(flow), flow };
  }
  const isWithin = parent !== undefined && name.startsWith(`${parent}.`);
  const flow = { home, name: isWithin ? named(parent) : namespace || "default", properties: {} };
  const job = isWithin ? name.slice(parent.length + 1) : name;
  return { node, urn: jobUrn(urnOfFlow(flow), job), flow, job };
}

function lineageOf(links: Link[], ends: Ends): JobLineage {
  const urns = (end: "from" | "to") =>
    [...new Set(links.flatMap((link) => ends.urn(link[end]) ?? []))].toSorted();
  // DataHub has no edge for a join or a filter, nor for columns that are not known.
  const edges = links.flatMap((link) =>
    unpackEdges(link.edges).flatMap(([source, target, transformation, expression]) => {
      if (source === null || target === null || [source, target].includes(ANY_COLUMN)) return [];
      const [from, to] = [ends.field(link.from, source), ends.field(link.to, target)];
      const operation =
        expression && transformation !== "direct_copy"
          ? `${transformation}: ${expression}`
          : transformation;
      return from && to ? { from, to, operation } : [];
    }),
  );
  const groups = groupBy(edges, ({ to, operation }) => JSON.stringify([to, operation]));
  const columns = [...groups.values()].flatMap((same) =>
    same.slice(0, 1).map((edge) => ({ ...edge, from: same.map(({ from }) => from) })),
  );
  return { inputs: urns("from"), outputs: urns("to"), columns };
}

function keepingDrawnEdges(proposal: Proposal): Proposal {
  return {
    ...proposal,
    reconcile: (stored) => ({
      ...Object.fromEntries(Object.entries(stored).filter(([key]) => DRAWN.includes(key))),
      ...proposal.aspect,
    }),
  };
}

/** For a flow that is no job of the graph. */
export function flowEntity(flow: Flow): Entity {
  return { urn: urnOfFlow(flow), isOwn: true, proposals: flowProposals(flow), items: [] };
}

/** The flow or the job, after the tags that it names. */
export function processEntities(
  { node, urn, flow, job }: Process,
  links: Link[],
  ends: Ends,
): Entity[] {
  const { tags } = splitTags(node.properties);
  const items = labelItems(urn, { owner: node.owner, tags });
  if (job === undefined) {
    // Only a job has lineage, so a flow that reads or writes by itself gets one.
    const own = { node, urn: jobUrn(urn, node.name), flow, job: node.name };
    const within = links.length > 0 ? processEntities(own, links, ends) : [];
    return [...tags.map(tagEntity), { ...flowEntity(flow), items }, ...within];
  }
  const transforms = [{ queryStatement: { value: node.sql, language: "SQL" } }];
  const proposals = [
    ...jobProposals(flow, { ...about(node), name: job }),
    keepingDrawnEdges(lineageProposal(urn, lineageOf(links, ends))),
    ...(node.sql ? [upsert(urn, "dataTransformLogic", { transforms })] : []),
  ];
  return [...tags.map(tagEntity), { urn, isOwn: true, proposals, items }];
}
