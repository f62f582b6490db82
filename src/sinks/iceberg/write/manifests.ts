import { groupBy, inChunks } from "../../../model/lists.ts";
import { inParallel } from "../../../storage/parallel.ts";
import { live, type ManifestFile } from "../format/manifest-list.ts";
import type { Entry } from "../format/manifest.ts";
import { danglingDeletes, isData } from "../read/deletes.ts";
import { PARALLEL_FILES, type Table } from "../table.ts";

/** A change of one file rewrites its manifest, so manifests are kept to this many entries. */
const FULL_MANIFEST = 4000;
/** Small manifests of one kind are joined at this count, so that a commit's cost stays level. */
const MANIFESTS_TO_MERGE = 32;

export interface FileMoves {
  added: Entry[];
  /** Locations, or every file. */
  removed: Set<string> | "all";
  /** Small manifests are joined however few they are, and delete files that reach nothing go. */
  tidies: boolean;
}

/** The small manifests, where at least `least` of them have one kind of file and one partitioning. */
export function mergeable(manifests: ManifestFile[], least: number): ManifestFile[] {
  const small = manifests.filter(({ files }) => live(files) < FULL_MANIFEST / 2);
  const groups = groupBy(small, ({ holdsDeletes, specId }) => `${holdsDeletes} ${specId}`);
  return [...groups.values()].filter((group) => group.length >= least).flat();
}

/** With the delete files that only the removed data files needed. */
async function allRemoved(
  table: Table,
  { added, removed, tidies }: FileMoves,
): Promise<Set<string>> {
  if (removed !== "all" && removed.size === 0 && !tidies) return removed;
  const { entries } = await table.contents();
  const kept = entries.filter(({ file }) => removed !== "all" && !removed.has(file.location));
  const stays = new Set(kept);
  for (const entry of danglingDeletes([...kept, ...added])) stays.delete(entry);
  return new Set(entries.filter((entry) => !stays.has(entry)).map(({ file }) => file.location));
}

/** The manifests that the next snapshot keeps, and the entries of each that it must write. */
export async function planManifests(
  table: Table,
  moves: FileMoves,
  snapshotId: bigint,
): Promise<{ kept: ManifestFile[]; written: Entry[][] }> {
  const manifests = await table.manifests();
  const removed = await allRemoved(table, moves);
  const isRemoved = ({ file }: Entry) => removed.has(file.location);
  const opened = new Set(mergeable(manifests, moves.tidies ? 1 : MANIFESTS_TO_MERGE));
  for (const manifest of removed.size > 0 ? manifests : [])
    if ((await table.entriesOf(manifest)).some(isRemoved)) opened.add(manifest);
  const carried = (await inParallel([...opened], PARALLEL_FILES, (it) => table.entriesOf(it)))
    .flat()
    .map((entry): Entry =>
      isRemoved(entry)
        ? { ...entry, status: "deleted", snapshotId }
        : { ...entry, status: "existing" },
    );
  const groups = groupBy(
    [...moves.added, ...carried],
    (entry) => `${isData(entry)} ${entry.file.specId}`,
  );
  return {
    kept: manifests.filter((manifest) => !opened.has(manifest)),
    written: [...groups.values()].flatMap((entries) => [...inChunks(entries, FULL_MANIFEST)]),
  };
}
