import type { Timestamp } from "../../model/time.ts";
import { type Proposal, status, upsert } from "./proposal.ts";
import { fieldUrn, flowUrn, type Home, instanceUrn, jobUrn, platformUrn, runUrn } from "./urns.ts";

// The aspects of flows, jobs and runs, in the form that DataHub's own sources give them.

interface About {
  name: string;
  subtype?: string;
  properties: Record<string, string>;
  description?: string;
  url?: string;
}

export interface Flow extends About {
  home: Home;
}

export interface Field {
  /** A dataset's URN. */
  dataset: string;
  column: string;
}

export interface JobLineage {
  inputs: string[];
  outputs: string[];
  columns: { from: Field[]; to: Field; operation?: string }[];
}

export interface Run {
  home: Home;
  id: string;
  /** The URN of its job or flow. */
  template: string;
  properties: Record<string, string>;
  startedAt: Timestamp;
  end?: { at: Timestamp; result: "SUCCESS" | "FAILURE" | "SKIPPED" };
}

export const urnOfFlow = ({ home, name }: Flow) => flowUrn(home, name);

export function platformInstance(urn: string, home: Home): Proposal {
  const aspect = { platform: platformUrn(home.platform), instance: instanceUrn(home) };
  return upsert(urn, "dataPlatformInstance", aspect);
}

function info({ name, properties, description, url }: About, { env }: Home) {
  return { customProperties: properties, externalUrl: url, name, description, env };
}

function common(urn: string, { subtype }: About, home: Home, flow?: string): Proposal[] {
  const path = [instanceUrn(home), flow].flatMap((step) => (step ? { id: step, urn: step } : []));
  return [
    platformInstance(urn, home),
    ...(subtype ? [upsert(urn, "subTypes", { typeNames: [subtype] })] : []),
    ...(path.length > 0 ? [upsert(urn, "browsePathsV2", { path })] : []),
    status(urn, false),
  ];
}

export function flowProposals(flow: Flow): Proposal[] {
  const urn = urnOfFlow(flow);
  return [upsert(urn, "dataFlowInfo", info(flow, flow.home)), ...common(urn, flow, flow.home)];
}

export function jobProposals(flow: Flow, job: About): Proposal[] {
  const parent = urnOfFlow(flow);
  const urn = jobUrn(parent, job.name);
  const aspect = { ...info(job, flow.home), type: { string: "COMMAND" }, flowUrn: parent };
  return [upsert(urn, "dataJobInfo", aspect), ...common(urn, job, flow.home, parent)];
}

export function lineageProposal(job: string, { inputs, outputs, columns }: JobLineage): Proposal {
  const urnOf = ({ dataset, column }: Field) => fieldUrn(dataset, column);
  return upsert(job, "dataJobInputOutput", {
    inputDatasets: inputs,
    outputDatasets: outputs,
    fineGrainedLineages: columns.map(({ from, to, operation }) => ({
      upstreamType: "FIELD_SET",
      upstreams: from.map(urnOf),
      downstreamType: "FIELD",
      downstreams: [urnOf(to)],
      transformOperation: operation,
      confidenceScore: 1,
    })),
  });
}

export function runProposals({ home, id, template, properties, startedAt, end }: Run): Proposal[] {
  const urn = runUrn(home, id);
  const start = Date.parse(startedAt);
  const event = (time: number, rest: object) =>
    upsert(urn, "dataProcessInstanceRunEvent", {
      timestampMillis: time,
      partitionSpec: { partition: "FULL_TABLE_SNAPSHOT", type: "FULL_TABLE" },
      ...rest,
    });
  const ending = ({ at, result }: NonNullable<Run["end"]>) =>
    event(Date.parse(at), {
      status: "COMPLETE",
      result: { type: result, nativeResultType: home.platform },
      durationMillis: Date.parse(at) - start || undefined,
    });
  return [
    upsert(urn, "dataProcessInstanceProperties", {
      customProperties: properties,
      name: id,
      type: "BATCH_SCHEDULED",
      created: { time: start, actor: "urn:li:corpuser:datahub" },
    }),
    upsert(urn, "dataProcessInstanceRelationships", {
      parentTemplate: template,
      upstreamInstances: [],
    }),
    ...(home.instance ? [platformInstance(urn, home)] : []),
    event(start, { status: "STARTED" }),
    ...(end ? [ending(end)] : []),
    status(urn, false),
  ];
}
