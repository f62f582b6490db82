import { isAbsolute, relative } from "node:path";
import { type Dataset, datasetKey } from "../../model/dataset.ts";
import { distinctBy, groupBy } from "../../model/lists.ts";
import { fullName, isConsumer } from "../graph/names.ts";

export type Label = (end: Dataset & { column?: string | null }) => string;

function shortName(dataset: Dataset, root: string): string {
  if (isConsumer(dataset) || /^(s3|gs):/.test(dataset.namespace)) return fullName(dataset);
  const nearby =
    dataset.namespace === "file" && isAbsolute(dataset.name) && relative(root, dataset.name);
  return nearby && !nearby.startsWith("..") ? nearby : dataset.name;
}

/** Short names, which commands take back. Two of these datasets never get the same one. */
export function labelsFor(datasets: Iterable<Dataset>, root: string): Label {
  const alike = groupBy(distinctBy(datasets, datasetKey), (dataset) => shortName(dataset, root));
  return (end) => {
    const short = shortName(end, root);
    const name = (alike.get(short)?.length ?? 0) > 1 ? fullName(end) : short;
    return end.column == null ? name : `${name}.${end.column}`;
  };
}
