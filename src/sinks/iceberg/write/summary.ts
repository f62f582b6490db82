import type { ContentFile, Entry } from "../format/manifest.ts";
import type { Properties, Snapshot } from "../format/metadata.ts";
import { isData } from "../read/deletes.ts";

const of =
  (content: ContentFile["content"], amount: (file: ContentFile) => number) => (file: ContentFile) =>
    file.content === content ? amount(file) : 0;

/** What the spec counts, with the word that it has for each one's removal. */
const COUNTS: [name: string, removed: string, amount: (file: ContentFile) => number][] = [
  ["data-files", "deleted", of("data", () => 1)],
  ["records", "deleted", of("data", ({ records }) => records)],
  ["delete-files", "removed", ({ content }) => Number(content !== "data")],
  ["position-deletes", "removed", of("positions", ({ records }) => records)],
  ["equality-deletes", "removed", of("equality", ({ records }) => records)],
  ["files-size", "removed", ({ bytes }) => bytes],
];

/** The standard part of a snapshot's summary, from the entries of the manifests that it writes. */
export function summarise(
  entries: Entry[],
  parent: Snapshot | undefined,
  keepsRows: boolean,
): Properties {
  const added = entries.filter(({ status }) => status === "added");
  const removed = entries.filter(({ status }) => status === "deleted");
  const onlyAdds = removed.length === 0 && added.every(isData);
  const summary: Properties = {
    operation: keepsRows
      ? "replace"
      : onlyAdds
        ? "append"
        : added.some(isData)
          ? "overwrite"
          : "delete",
  };
  for (const [name, word, amount] of COUNTS) {
    const sum = (some: Entry[]) => some.reduce((total, { file }) => total + amount(file), 0);
    const [gained, lost] = [sum(added), sum(removed)];
    const before = parent ? Number(parent.summary?.[`total-${name}`]) : 0;
    if (gained > 0) summary[`added-${name}`] = String(gained);
    if (lost > 0) summary[`${word}-${name}`] = String(lost);
    if (!Number.isNaN(before)) summary[`total-${name}`] = String(before + gained - lost);
  }
  return summary;
}
