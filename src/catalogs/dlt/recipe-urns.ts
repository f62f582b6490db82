import { namingOf } from "../../lineage/datahub/platforms.ts";
import { datasetUrn, DEFAULT_ENV, type Home, parseDatasetUrn } from "../../lineage/datahub/urns.ts";
import { groupBy, someOf } from "../../model/lists.ts";
import { nearest } from "../../model/spelling.ts";
import type { DltFolder } from "./folder.ts";
import type { DltPipeline } from "./pipeline.ts";
import type { SourceConfig } from "./source-config.ts";

// The datasets that a recipe gives a pipeline's tables, and why some will meet none in DataHub.

/** dlt's destinations whose tables DataHub knows under another platform. */
const OTHER_PLATFORM = [
  "filesystem",
  "sqlalchemy",
  "destination",
  "motherduck",
  "ducklake",
  "synapse",
];

export interface RecipeDataset {
  urn: string;
  home: Home;
  /** Without the instance. */
  name: string;
}

function entryOf({ destination }: DltPipeline, { destination_platform_map: map }: SourceConfig) {
  return map.get(destination?.name ?? "") ?? map.get(destination?.type ?? "");
}

/** `schema` is by default the dataset's name as it was written, as in DataHub's source. */
export function outletOf(
  pipeline: DltPipeline,
  table: string,
  config: SourceConfig,
  schema = pipeline.datasetName,
): RecipeDataset | undefined {
  if (!pipeline.destination) return undefined;
  const entry = entryOf(pipeline, config);
  const env = entry ? (entry.env ?? DEFAULT_ENV) : config.env;
  const home = { platform: pipeline.destination.type, instance: entry?.platform_instance, env };
  const name = [schema && entry?.database, schema, table].filter(Boolean).join(".");
  return { urn: datasetUrn(home, name), home, name };
}

export function inletsOf(
  { name }: DltPipeline,
  table: string,
  config: SourceConfig,
): RecipeDataset[] {
  const urns = [
    ...(config.source_dataset_urns.get(name) ?? []),
    ...(config.source_table_dataset_urns.get(name)?.get(table) ?? []),
  ];
  return [...new Set(urns)].flatMap((urn) => {
    const parsed = parseDatasetUrn(urn);
    if (!parsed) return [];
    const home = { platform: parsed.platform, instance: undefined, env: parsed.env };
    return { urn: datasetUrn(home, parsed.name), home, name: parsed.name };
  });
}

/** Completes "will not match DataHub's own tables: …". */
export function stitchProblem(pipeline: DltPipeline, config: SourceConfig): string | undefined {
  const { destination, datasetName, storedDataset } = pipeline;
  if (!destination) return undefined;
  const { type } = destination;
  const { database = "", platform_instance: instance } = entryOf(pipeline, config) ?? {};
  const { parts, isLowerCase } = namingOf(type);
  const key = `destination_platform_map.${type}.database`;
  if (OTHER_PLATFORM.includes(type))
    return `DataHub has no platform ${type}. \`rowprint import dlt\` and \`publish datahub\` can give them another`;
  if (parts === 3 && !database && !instance)
    return `its names for ${type} start with the database. Set ${key}`;
  if (isLowerCase && database !== database.toLowerCase())
    return `its names for ${type} are in lower case. Write ${key} so`;
  if (datasetName !== storedDataset)
    return `dlt stores the dataset ${datasetName} as ${storedDataset}. Give the pipeline that dataset_name`;
  return undefined;
}

function unusedKeys(
  { pipelines, filtered, unreadable }: DltFolder,
  config: SourceConfig,
): string[] {
  const unused = (place: string, keys: Iterable<string>, known: string[], kind: string) =>
    [...keys].flatMap((key) => {
      if (known.includes(key)) return [];
      const meant = nearest(key, known);
      return `${place}.${key} is not used, since there is no such ${kind}.${meant ? ` Did you mean ${meant}?` : ""}`;
    });
  const names = [...pipelines.map(({ name }) => name), ...filtered, ...unreadable];
  const destinations = pipelines.flatMap(({ destination }) =>
    [destination?.type, destination?.name].flatMap((it) => it ?? []),
  );
  const { destination_platform_map: map, source_table_dataset_urns: byTable } = config;
  // An entry for a destination that no pipeline has yet is no mistake, unless it is nearly another's.
  const nearMisses = [...map.keys()].filter((key) =>
    nearest(
      key,
      destinations.filter((it) => !map.has(it)),
    ),
  );
  return [
    ...unused("destination_platform_map", nearMisses, destinations, "destination"),
    ...unused("source_dataset_urns", config.source_dataset_urns.keys(), names, "pipeline"),
    ...unused("source_table_dataset_urns", byTable.keys(), names, "pipeline"),
    ...pipelines.flatMap(({ name, tables }) =>
      unused(
        `source_table_dataset_urns.${name}`,
        byTable.get(name)?.keys() ?? [],
        tables.map((table) => table.name),
        "table",
      ),
    ),
  ];
}

export function recipeDoubts(folder: DltFolder, config: SourceConfig): string[] {
  const { destination_platform_map: map, env } = config;
  const inOtherEnv = [...map].filter(([, entry]) => entry.env === undefined && env !== DEFAULT_ENV);
  return [
    ...(folder.pipelines.length > 0 ? unusedKeys(folder, config) : []),
    ...inOtherEnv.map(
      ([key]) =>
        `destination_platform_map.${key} has no env, so its tables are in ${DEFAULT_ENV}, not ${env}.`,
    ),
  ];
}

export function stitchDoubts(pipelines: DltPipeline[], config: SourceConfig): string[] {
  const loaded = pipelines.filter(({ tables }) => tables.length > 0);
  return [...groupBy(loaded, (it) => stitchProblem(it, config))].flatMap(([problem, same]) => {
    const [first] = same;
    const example = first && outletOf(first, first.tables[0]?.name ?? "", config)?.urn;
    return problem
      ? `The URNs of ${someOf(same.map(({ name }) => name))}, such as ${example}, will not match DataHub's own tables: ${problem}.`
      : [];
  });
}
