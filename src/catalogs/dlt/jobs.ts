import { dirname, resolve } from "node:path";
import { DLT } from "../../lineage/datahub/jobs.ts";
import { datasetNamed } from "../../lineage/datahub/platforms.ts";
import type { Derivation, Mapping } from "../../lineage/derivation.ts";
import type { DatasetDescription, JobDescription } from "../../lineage/description.ts";
import { type Dataset, datasetKey, nameOf } from "../../model/dataset.ts";
import { distinctBy } from "../../model/lists.ts";
import { tableIn } from "./destination.ts";
import type { PipelineHistory } from "./history.ts";
import { type DltColumn, type DltTable, isAddedByDlt } from "./pipeline.ts";
import { inletsOf, outletOf, stitchProblem } from "./recipe-urns.ts";
import type { SourceConfig } from "./source-config.ts";

export interface Mapper {
  namespace: string;
  config: SourceConfig;
  /** Whether the user wrote the configuration, and so wants its URNs. */
  hasRecipe: boolean;
}

export interface PipelineJobs {
  own: JobDescription;
  /** By table. */
  tables: Map<string, JobDescription>;
}

/** dlt does not record what it read, so a column is taken for its namesake in the one upstream table. */
function derivationOf(columns: DltColumn[], input: Dataset): Derivation {
  const mappings = columns.map((column): Mapping =>
    isAddedByDlt(column)
      ? { to: column.name, from: [], transformation: "generated", expression: "added by dlt" }
      : {
          to: column.name,
          from: [{ ...nameOf(input), column: column.name }],
          transformation: "direct_copy",
        },
  );
  return { mappings, influences: [], unresolved: [] };
}

function datasetsOf(
  { pipeline, destination }: PipelineHistory,
  table: DltTable,
  { config, hasRecipe }: Mapper,
) {
  const outlet = outletOf(pipeline, table.name, config, pipeline.storedDataset);
  if (!outlet) return { inputs: [], outputs: [] };
  const columns = table.columns.filter(({ type }) => type);
  const inlets = distinctBy(
    inletsOf(pipeline, table.name, config).map(({ urn, home, name }) => ({
      ...datasetNamed(home, name),
      urn,
    })),
    datasetKey,
  );
  const only = inlets.length === 1 ? inlets[0] : undefined;
  const read = columns.filter((column) => !isAddedByDlt(column)).map(({ name }) => ({ name }));
  const stitches = !stitchProblem({ ...pipeline, datasetName: pipeline.storedDataset }, config);
  const placed = tableIn(destination, pipeline.storedDataset, table.name);
  const output: DatasetDescription = {
    ...(placed ?? datasetNamed(outlet.home, outlet.name)),
    urn: hasRecipe && (stitches || !placed) ? outlet.urn : undefined,
    type: "table",
    description: table.description,
    columns,
    notes: columns.filter(({ isKey }) => isKey).map(({ name }) => ({ name, key: true })),
    derivation: only && derivationOf(columns, only),
  };
  return { inputs: only ? [{ ...only, columns: read }] : inlets, outputs: [output] };
}

function dispositionOf(table: DltTable, tables: Map<string, DltTable>): string {
  let root: DltTable | undefined = table;
  // Bounded, since a folder's parents may form a ring.
  for (let steps = 0; root && !root.disposition && steps < tables.size; steps++)
    root = tables.get(root.parent ?? "");
  return root?.disposition ?? "append";
}

/** A child table has a job of its own, and no edge from its parent: dlt fills both from the source. */
export function jobsOf(history: PipelineHistory, mapper: Mapper): PipelineJobs {
  const { name, folder, destination, datasetName, tables } = history.pipeline;
  const { namespace, config, hasRecipe } = mapper;
  const common = { namespace, integration: DLT.platform.toUpperCase() };
  const home = hasRecipe ? { env: config.env, platform_instance: config.platform_instance } : {};
  const byName = new Map(tables.map((table) => [table.name, table]));
  const own = {
    ...common,
    name,
    type: DLT.pipeline,
    properties: {
      destination: destination?.type,
      dataset_name: datasetName,
      pipelines_dir: resolve(dirname(folder)),
      ...home,
    },
    inputs: [],
    outputs: [],
  };
  const tableJob = (table: DltTable): JobDescription => ({
    ...common,
    name: `${name}.${table.name}`,
    type: DLT.table,
    parent: name,
    properties: {
      write_disposition: dispositionOf(table, byName),
      schema_name: table.schema,
      parent_table: table.parent,
      resource_name: table.resource,
      ...home,
    },
    ...datasetsOf(history, table, mapper),
  });
  return { own, tables: new Map(tables.map((table) => [table.name, tableJob(table)])) };
}
