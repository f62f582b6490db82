import { groupBy } from "../../../model/lists.ts";
import type { ContentFile, Entry } from "../format/manifest.ts";
import type { Field } from "../format/metadata.ts";

export const FILE_PATH: Field = {
  id: 2_147_483_546,
  name: "file_path",
  type: "string",
  required: true,
};
export const POSITION: Field = { id: 2_147_483_545, name: "pos", type: "long", required: true };

export const isData = ({ file }: Entry) => file.content === "data";

export function partitionKey({ specId, partition }: ContentFile): string {
  const spell = (value: ContentFile["partition"][number]) =>
    Buffer.isBuffer(value) ? value.toString("hex") : Object.is(value, -0) ? "-0" : String(value);
  return [specId, ...partition.map(spell)].join("/");
}

/** An equality delete with no partition reaches every partition. */
export const isGlobal = ({ content, partition }: ContentFile) =>
  content === "equality" && partition.length === 0;

/** The data file of a position delete file that has only one. */
export function soleTarget({ content, referenced, columns }: ContentFile): string | undefined {
  if (content !== "positions") return undefined;
  const { lower, upper } = columns.get(FILE_PATH.id) ?? {};
  return referenced ?? (lower && upper?.equals(lower) ? lower.toString() : undefined);
}

/** Finds the delete files that may remove rows of a data file. */
export function indexDeletes(entries: Entry[]): (data: Entry) => Entry[] {
  const byScope = groupBy(
    entries.filter((entry) => !isData(entry)),
    ({ file }) => soleTarget(file) ?? (isGlobal(file) ? "" : partitionKey(file)),
  );
  return ({ file, sequence }) =>
    [file.location, partitionKey(file), ""]
      .flatMap((scope) => byScope.get(scope) ?? [])
      .filter(
        (it) =>
          it.sequence > sequence || (it.sequence === sequence && it.file.content === "positions"),
      );
}

/** The delete files that reach none of the data files. */
export function danglingDeletes(entries: Entry[]): Entry[] {
  const deletesOf = indexDeletes(entries);
  const dangling = new Set(entries.filter((entry) => !isData(entry)));
  for (const data of entries.filter(isData))
    for (const used of deletesOf(data)) dangling.delete(used);
  return [...dangling];
}
