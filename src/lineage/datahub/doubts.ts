import type { DataHubSettings } from "../../manifest/datahub.ts";
import { type Dataset, isSomewhere, UNPLACED } from "../../model/dataset.ts";
import { distinctBy, groupBy, someOf } from "../../model/lists.ts";
import type { DatasetNode } from "../graph/graph.ts";
import { fullName, systemOf } from "../graph/names.ts";
import type { Process } from "./jobs.ts";
import { addressOf, namingOf } from "./platforms.ts";
import { parseDatasetUrn } from "./urns.ts";

const named = (all: Dataset[]) => someOf(all.map(fullName));

/** One warning for each set of namespaces that clash. */
function clashes(kind: string, all: (Dataset & { urn: string })[]): string[] {
  const shared = [...groupBy(all, ({ urn }) => urn)].filter(([, same]) => same.length > 1);
  return distinctBy(shared, ([, same]) => same.map(({ namespace }) => namespace).join()).map(
    ([urn, same]) =>
      `${named(same)} are one ${kind} to DataHub, ${urn}, and only the first is described. To keep them apart, give one's namespace a platform_instance under datahub.systems.`,
  );
}

function lacksDatabase(node: DatasetNode, urn: string): boolean {
  const { platform = "", name = "" } = parseDatasetUrn(urn) ?? {};
  return (
    isSomewhere(node) &&
    (platform === "filesystem" || name.split(".").length < (namingOf(platform).parts ?? 0))
  );
}

/** What will not meet DataHub's own datasets, or will meet the wrong one. */
export function doubtsAbout(
  nodes: DatasetNode[],
  processes: Process[],
  settings: DataHubSettings,
): string[] {
  const all = nodes.map((node) => ({ node, ...node, urn: addressOf(node, settings).urn }));
  const unplaced = settings.systems?.[UNPLACED]
    ? []
    : nodes.filter((it) => systemOf(it) === UNPLACED);
  const partial = all.filter(({ node, urn }) => lacksDatabase(node, urn));
  const renamed = all.filter(({ node, urn }) => (node.readUrn ?? node.urn ?? urn) !== urn);
  const [example] = renamed;
  return [
    unplaced.length > 0 &&
      `The system of ${named(unplaced)} is not known, so no table in DataHub will match. Import with --namespace, or set datahub.systems.sql.platform.`,
    partial.length > 0 &&
      `The database or bucket of ${named(partial)} is not known, so no table in DataHub will match. Import with dlt's credentials, or a recipe's destination_platform_map.`,
    example &&
      `A recipe has another URN for ${named(renamed)}: ${example.node.readUrn ?? example.node.urn}, where ${example.urn} is sent. If the recipe is right, say so under datahub.systems.`,
    ...clashes("dataset", all),
    ...clashes(
      "job",
      processes.map(({ node, urn }) => ({ ...node, urn })),
    ),
  ].filter((doubt) => typeof doubt === "string");
}
