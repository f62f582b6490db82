import { DLT } from "../../lineage/datahub/jobs.ts";
import type { JobDescription } from "../../lineage/description.ts";
import type { Graph, JobNode } from "../../lineage/graph/graph.ts";
import { NO_DATASET } from "../../lineage/graph/links.ts";
import { nodeOf } from "../../lineage/graph/names.ts";
import { groupBy, someOf } from "../../model/lists.ts";

/** Warnings of what these jobs take out of the graph, since a forgotten recipe or variable does that too. */
export async function lossesBy(
  jobs: JobDescription[],
  earlier: JobNode[],
  folder: string,
  graph: Graph,
): Promise<string[]> {
  const byName = new Map(jobs.map((job) => [job.name, job]));
  const links = groupBy(await graph.linksOf(earlier.map(({ id }) => id)), ({ job }) => job);
  function losesEdges({ id, name }: JobNode): boolean {
    const job = byName.get(name);
    if (!job) return false;
    const ids = [...job.inputs, ...job.outputs].map((it) =>
      graph.mainId(nodeOf("dataset", it).node_id),
    );
    const kept = new Set([NO_DATASET, ...ids]);
    return links.get(id)?.some(({ from, to }) => !kept.has(from) || !kept.has(to)) ?? false;
  }
  const warning = (isAbout: (job: JobNode) => boolean, text: string) => {
    const names = earlier.filter(isAbout).map(({ name }) => name);
    return names.length > 0 ? [`${someOf(names)}: ${text}`] : [];
  };
  return [
    ...warning(
      ({ type, properties }) => type === DLT.pipeline && properties?.pipelines_dir !== folder,
      "replaced, though last imported from another folder. To keep both, give one a recipe with a platform_instance.",
    ),
    ...warning(({ name }) => !byName.has(name), "retired, since dlt's folder no longer has them."),
    ...warning(
      losesEdges,
      "no longer read or fill a table that they did. If that is not meant, import with the same recipe and credentials as before.",
    ),
  ];
}
