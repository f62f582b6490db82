import { groupBy } from "../../../model/lists.ts";
import { NO_EVOLUTION } from "../../../shape/evolution.ts";
import { SMALL_FILE_BYTES } from "../../sized-files.ts";
import type { Entry } from "../format/manifest.ts";
import { columnsOf } from "../properties.ts";
import { danglingDeletes, indexDeletes, isData, partitionKey } from "../read/deletes.ts";
import { scan } from "../read/scan.ts";
import type { Contents, Table } from "../table.ts";
import { FileWriter } from "./file-writer.ts";
import { mergeable } from "./manifests.ts";
import { type Planning, planLayout, type TablePlan } from "./plan.ts";
import type { FileChanges } from "./row-changes.ts";

/** The data files worth rewriting: those of each partition, and those of former partitionings together. */
function groupsToRewrite({ metadata, entries }: Contents): Entry[][] {
  if (columnsOf(metadata).some(({ type }) => !type)) return [];
  const deletesOf = indexDeletes(entries);
  const isCurrent = ({ file }: Entry) => file.specId === metadata["default-spec-id"];
  const mustGo = (entry: Entry) => !isCurrent(entry) || deletesOf(entry).length > 0;
  const candidates = entries
    .filter(isData)
    .filter((entry) => mustGo(entry) || entry.file.bytes < SMALL_FILE_BYTES);
  const groups = groupBy(candidates, (entry) => (isCurrent(entry) ? partitionKey(entry.file) : ""));
  return [...groups.values()].filter((group) => group.length > 1 || group.some(mustGo));
}

/** How many files the table has, and how many files and manifests a compaction would do away with. */
export async function countFiles(table: Table): Promise<{ all: number; joinable: number }> {
  const contents = await table.contents();
  const unneeded = [...groupsToRewrite(contents).flat(), ...danglingDeletes(contents.entries)];
  return {
    all: contents.entries.length,
    joinable: unneeded.length + mergeable(await table.manifests(), 2).length,
  };
}

export async function planCompaction(
  { tables: { db }, newPath }: Planning,
  base: Table,
): Promise<TablePlan> {
  const contents = await base.contents();
  const { name, metadata } = base;
  const writer = new FileWriter({ db, newPath }, name, metadata);
  const steps: FileChanges[] = [];
  for (const removed of groupsToRewrite(contents)) {
    // By age, so that bounds of a column that grows with time stay apart.
    const rows = await scan(
      db,
      contents,
      removed.toSorted((a, b) => a.sequence - b.sequence),
    );
    const place = removed[0]?.file;
    const added =
      place?.specId === metadata["default-spec-id"]
        ? await writer.writeAt(place, rows)
        : await writer.write(rows);
    steps.push({ added, removed });
  }
  const { layout } = planLayout(name, base, NO_EVOLUTION, undefined);
  return {
    name,
    base,
    layout,
    replaces: false,
    steps,
    inserted: [],
    compactedAt: base.snapshot?.["sequence-number"] ?? 0,
  };
}

/** The steps that the commits since `compactedAt` have left right. */
export async function stepsThatHold(
  { steps, compactedAt = 0 }: TablePlan,
  now: Table,
): Promise<FileChanges[]> {
  const { entries } = await now.contents();
  const live = new Set(entries.map(({ file }) => file.location));
  const newDeletesOf = indexDeletes(
    entries.filter(({ fileSequence }) => fileSequence > compactedAt),
  );
  return steps.filter(({ added, removed }) => {
    // A later equality delete reaches the new files too, if they are in its partition.
    const follows = ({ file, sequence }: Entry) =>
      file.content === "equality" &&
      sequence > compactedAt &&
      added.every((it) => partitionKey(it) === partitionKey(file));
    return removed.every(
      (entry) => live.has(entry.file.location) && newDeletesOf(entry).every(follows),
    );
  });
}
