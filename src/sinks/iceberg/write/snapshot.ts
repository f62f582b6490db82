import { randomBytes, randomUUID } from "node:crypto";
import { inParallel } from "../../../storage/parallel.ts";
import type { TableCommit } from "../catalog/catalog.ts";
import { describeManifest, writeManifestList } from "../format/manifest-list.ts";
import { writeManifest } from "../format/manifest.ts";
import type { Metadata, Properties, Snapshot } from "../format/metadata.ts";
import { currentSchema, typedSpec } from "../format/schemas.ts";
import { applyUpdates, type Update } from "../format/updates.ts";
import { PARALLEL_FILES, type Table } from "../table.ts";
import { layoutUpdates } from "./layout.ts";
import { planManifests } from "./manifests.ts";
import { addedEntries, removedBy, type TablePlan } from "./plan.ts";
import { summarise } from "./summary.ts";

/** What rowprint adds to a table's commit. */
export interface Notes {
  summary: Properties;
  properties: Properties;
}

export interface WrittenSnapshot extends TableCommit {
  id: bigint;
  /** Its manifests and their list. */
  locations: string[];
}

export function folderOf({ location, properties }: Metadata, kind: "data" | "metadata"): string {
  return (properties[`write.${kind}.path`] ?? `${location.replace(/\/$/, "")}/${kind}`).replace(
    /\/$/,
    "",
  );
}

/** Writes the manifests of a plan whose files are in place, on top of the table as it is. */
export async function writeSnapshot(
  table: Table,
  plan: TablePlan,
  notes: Notes,
): Promise<WrittenSnapshot> {
  const { metadata: before, snapshot: parent, files } = table;
  const updates = layoutUpdates(before, plan.layout);
  const metadata = applyUpdates(before, updates);
  const snapshotId = randomBytes(8).readBigUInt64BE() >> 1n;
  const sequence = before["last-sequence-number"] + 1;
  const tidies = plan.compactedAt !== undefined;
  const { kept, written } = await planManifests(
    table,
    {
      added: addedEntries(plan, snapshotId, sequence),
      removed: plan.replaces ? "all" : removedBy(plan),
      tidies,
    },
    snapshotId,
  );

  // Some stores accept only names of these forms.
  const [folder, uuid] = [folderOf(metadata, "metadata"), randomUUID()];
  const manifests = await inParallel(
    [...written.entries()],
    PARALLEL_FILES,
    async ([index, entries]) => {
      const spec = typedSpec(metadata, entries[0]?.file.specId);
      const location = `${folder}/${uuid}-m${index}.avro`;
      const content = writeManifest(entries, currentSchema(metadata), spec);
      await files.write(location, content);
      return {
        ...describeManifest(entries, spec, { snapshotId, sequence }),
        location,
        bytes: content.length,
      };
    },
  );
  const snapshot: Snapshot = {
    "snapshot-id": snapshotId,
    "parent-snapshot-id": parent?.["snapshot-id"],
    "sequence-number": sequence,
    "timestamp-ms": metadata["last-updated-ms"],
    "manifest-list": `${folder}/snap-${snapshotId}-1-${uuid}.avro`,
    "schema-id": metadata["current-schema-id"],
    summary: {
      ...summarise(written.flat(), parent, tidies),
      "engine-name": "rowprint",
      ...notes.summary,
    },
  };
  await files.write(
    snapshot["manifest-list"],
    writeManifestList([...manifests, ...kept], snapshot),
  );

  const own: Update[] = [
    { action: "add-snapshot", snapshot },
    {
      ...before.refs["main"],
      action: "set-snapshot-ref",
      "ref-name": "main",
      type: "branch",
      "snapshot-id": snapshotId,
    },
  ];
  if (Object.keys(notes.properties).length > 0)
    own.push({ action: "set-properties", updates: notes.properties });
  return {
    id: snapshotId,
    locations: [snapshot["manifest-list"], ...manifests.map(({ location }) => location)],
    table: { ...table.loaded, metadata: before },
    updates: [...updates, ...own],
  };
}
