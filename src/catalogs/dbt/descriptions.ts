import type { DatasetDescription } from "../../lineage/description.ts";
import type { ColumnNote } from "../../lineage/graph/facts.ts";
import { foldColumn } from "../../lineage/graph/names.ts";
import type { Artifacts, DbtNode, Exposure } from "./artifacts.ts";

const SENSITIVE = /^(sensitive|pii|phi|contains_pii)$/i;

export function nameOfOwner(owner: Exposure["owner"]): string | undefined {
  return owner?.name ?? [owner?.email].flat()[0];
}

function metaText({ source_meta, meta, config }: DbtNode, key: string): string | undefined {
  const value = { ...source_meta, ...meta, ...config?.meta }[key];
  return (
    [value]
      .flat()
      .filter((each) => typeof each === "string")
      .join(", ") || undefined
  );
}

function notesOf({ columns, primary_key }: DbtNode): ColumnNote[] {
  const marked = [...columns.values()].filter(({ meta, tags, config }) => {
    const flags = Object.entries({ ...meta, ...config?.meta }).filter(
      ([, value]) => value === true,
    );
    return [...tags, ...(config?.tags ?? []), ...flags.map(([key]) => key)].some((key) =>
      SENSITIVE.test(key),
    );
  });
  return [
    ...primary_key.toSorted().map((name) => ({ name, key: true })),
    ...marked.map(({ name }) => ({ name, sensitive: true })),
  ];
}

/** What the project and the catalog say of a table. `names` are its columns, as far as they are known. */
export function describeNode(
  node: DbtNode,
  names: string[] | undefined,
  { manifest, catalog }: Artifacts,
): Omit<DatasetDescription, "namespace" | "name"> {
  const entry = catalog.get(node.unique_id);
  const byName = <Column extends { name: string }>(columns: Iterable<Column> = []) =>
    new Map([...columns].map((column) => [foldColumn(column.name), column]));
  const [documented, stored] = [byName(node.columns.values()), byName(entry?.columns.values())];
  const group = [...manifest.groups.values()].find(({ name }) => name === node.group);
  return {
    description: node.description ?? entry?.metadata.comment,
    owner: metaText(node, "owner") ?? nameOfOwner(group?.owner),
    layer: metaText(node, "layer"),
    columns: (names ?? [...documented.values()].map(({ name }) => name)).map((name) => ({
      name,
      type: stored.get(foldColumn(name))?.type,
      description:
        documented.get(foldColumn(name))?.description ?? stored.get(foldColumn(name))?.comment,
    })),
    notes: notesOf(node),
  };
}
