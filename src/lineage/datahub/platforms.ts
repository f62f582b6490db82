import type { DataHubSettings } from "../../manifest/datahub.ts";
import { type Dataset, isSomewhere, somewhereIn } from "../../model/dataset.ts";
import type { DatasetFacts } from "../graph/facts.ts";
import { systemOf } from "../graph/names.ts";
import { datasetUrn, DEFAULT_ENV, type Home, parseDatasetUrn } from "./urns.ts";

// From OpenLineage's names for a dataset to those of DataHub's connectors, and back.

interface Platform {
  /** Where it is not the system's name. */
  name?: string;
  /** Of a table's whole name. */
  parts?: number;
  /** OpenLineage has more of them. */
  dropsFirstParts?: true;
  isLowerCase?: true;
  holds?: "objects" | "files";
}

const PLATFORMS = new Map<string, Platform>([
  ["abfss", { name: "abs", holds: "objects" }],
  ["awsathena", { name: "athena", parts: 2, dropsFirstParts: true }],
  ["bigquery", { parts: 3 }],
  ["duckdb", { parts: 3 }],
  ["file", { holds: "files" }],
  ["gs", { name: "gcs", holds: "objects" }],
  ["hdfs", { holds: "files" }],
  ["mongodb", { parts: 2 }],
  ["mssql", { parts: 3 }],
  ["mysql", { parts: 2 }],
  ["oracle", { parts: 2, dropsFirstParts: true, isLowerCase: true }],
  ["postgres", { parts: 3 }],
  ["redshift", { parts: 3 }],
  ["s3", { holds: "objects" }],
  ["snowflake", { parts: 3, isLowerCase: true }],
  ["unitycatalog", { name: "databricks", parts: 3 }],
]);

/** A glob of a whole folder, which DataHub's connector takes for one table. */
const WHOLE_FOLDER = /(\/\*\*)?\/\*(\.\w+)*$/;

/** A dataset as DataHub knows it. */
export interface Address {
  urn: string;
  home: Home;
  isLowerCase: boolean;
}

const lastParts = (name: string, parts = Infinity) => name.split(".").slice(-parts).join(".");

function nameIn({ holds, parts, dropsFirstParts }: Platform, { namespace, name }: Dataset): string {
  if (!holds) return dropsFirstParts ? lastParts(name, parts) : name;
  const bucket = holds === "objects" ? (/\/\/([^@/]*)/.exec(namespace)?.[1] ?? "") : "";
  return `${bucket}/${name}`.replace(WHOLE_FOLDER, "").replaceAll(/^\/+|\/+$/g, "");
}

/** A recipe's URN counts, but not over the project's own word, nor a reader's over the table's writer. */
export function addressOf(
  dataset: Dataset & Partial<DatasetFacts>,
  { env = DEFAULT_ENV, systems = {} }: DataHubSettings,
): Address {
  const system = systemOf(dataset);
  const known = PLATFORMS.get(system) ?? {};
  const settings = new Map(Object.entries(systems));
  const own = { ...settings.get(system), ...settings.get(dataset.namespace) };
  const isLowerCase = own.convert_urns_to_lowercase ?? known.isLowerCase ?? false;
  const isSet = Object.keys(own).length > 0 && !isSomewhere(dataset);
  const urn = isSet ? undefined : dataset.isWritten ? dataset.urn : dataset.readUrn;
  const given = urn && parseDatasetUrn(urn);
  if (given) {
    const home = { ...given, instance: undefined };
    return { urn: datasetUrn(home, given.name), home, isLowerCase };
  }
  const home = {
    platform: own.platform ?? known.name ?? (system || "external"),
    instance: own.platform_instance,
    env: own.env ?? env,
  };
  const name = nameIn(known, dataset) || dataset.name;
  return { urn: datasetUrn(home, isLowerCase ? name.toLowerCase() : name), home, isLowerCase };
}

function platformNamed(name: string): [system: string, platform: Platform] {
  return [...PLATFORMS].find(([system, it]) => (it.name ?? system) === name) ?? [name, {}];
}

export function namingOf(platform: string): Pick<Platform, "parts" | "isLowerCase"> {
  return platformNamed(platform)[1];
}

/** DataHub names no server, so a table joins the graph's that has its system and its name. */
export function datasetNamed({ platform, instance, env }: Home, name: string): Dataset {
  const [system, { holds, parts }] = platformNamed(platform);
  if (system === "file") return { namespace: system, name: name.replace(/^\/?/, "/") };
  const [bucket, ...key] = name.split("/");
  if (holds === "objects" && system !== "abfss")
    return { namespace: `${system}://${bucket}`, name: key.join("/") || "/" };
  const table = lastParts(name, parts);
  const place = [instance, name.slice(0, -table.length - 1), env !== DEFAULT_ENV && env];
  return { namespace: somewhereIn(system, place.filter(Boolean).join(".")), name: table };
}
