import { DLT, DLT_SUBTYPES } from "../../lineage/datahub/jobs.ts";
import {
  type Flow,
  flowProposals,
  type JobLineage,
  jobProposals,
  lineageProposal,
  runProposals,
  urnOfFlow,
} from "../../lineage/datahub/processes.ts";
import type { Proposal } from "../../lineage/datahub/proposal.ts";
import { jobUrn } from "../../lineage/datahub/urns.ts";
import type { DltLoad } from "../dlt/packages.ts";
import { type DltPipeline, type DltTable, isAddedByDlt } from "../dlt/pipeline.ts";
import { inletsOf, outletOf } from "../dlt/recipe-urns.ts";
import type { SourceConfig } from "../dlt/source-config.ts";

// What DataHub's dlt source says of a pipeline, quirks included, so that either can follow the other.

function lineageOf(
  pipeline: DltPipeline,
  { name, columns }: DltTable,
  config: SourceConfig,
): JobLineage {
  const inputs = inletsOf(pipeline, name, config).map(({ urn }) => urn);
  const output = config.include_lineage ? outletOf(pipeline, name, config)?.urn : undefined;
  const input = inputs.length === 1 ? inputs[0] : undefined;
  const copies = columns.flatMap((column) =>
    input && output && !isAddedByDlt(column)
      ? {
          from: [{ dataset: input, column: column.name }],
          to: { dataset: output, column: column.name },
        }
      : [],
  );
  return { inputs, outputs: output ? [output] : [], columns: copies };
}

function flowOf(
  { name, folder, destination, datasetName }: DltPipeline,
  config: SourceConfig,
): Flow {
  return {
    home: { platform: DLT.platform, instance: config.platform_instance, env: config.env },
    name,
    subtype: DLT_SUBTYPES[DLT.pipeline],
    properties: {
      destination: destination?.type ?? "",
      dataset_name: datasetName,
      pipelines_dir: config.pipelines_dir.replaceAll(/^\.\/+(?=.)|(?<=.)\/+$/g, ""),
      working_dir: folder,
    },
  };
}

/** Those of its flow and its jobs. */
export function urnsOf(pipeline: DltPipeline, config: SourceConfig): string[] {
  const flow = urnOfFlow(flowOf(pipeline, config));
  return [flow, ...pipeline.tables.map(({ name }) => jobUrn(flow, name))];
}

export function pipelineProposals(
  pipeline: DltPipeline,
  loads: DltLoad[],
  config: SourceConfig,
): Proposal[] {
  const flow = flowOf(pipeline, config);
  const urnOf = (job: string) => jobUrn(urnOfFlow(flow), job);
  const ofTable = (table: DltTable) => {
    const { name, disposition = "append", schema, parent, resource } = table;
    const properties = {
      write_disposition: disposition,
      schema_name: schema,
      ...(parent && { parent_table: parent }),
      ...(resource && { resource_name: resource }),
    };
    const lineage = lineageOf(pipeline, table, config);
    return [
      ...jobProposals(flow, { name, subtype: DLT_SUBTYPES[DLT.table], properties }),
      lineageProposal(urnOf(name), lineage),
    ];
  };
  const ofLoad = ({ id, schema, endedAt, hasFailed }: DltLoad) =>
    runProposals({
      home: flow.home,
      id: `${pipeline.name}_${id}`,
      template: urnOf(schema ?? pipeline.name),
      properties: {},
      startedAt: endedAt,
      end: { at: endedAt, result: hasFailed ? "FAILURE" : "SUCCESS" },
    });
  return [...flowProposals(flow), ...pipeline.tables.flatMap(ofTable), ...loads.flatMap(ofLoad)];
}
