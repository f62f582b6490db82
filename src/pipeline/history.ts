import type { Project } from "../manifest/pipeline.ts";
import type { Json } from "../model/json.ts";
import type { Load } from "../model/load.ts";
import type { LoadFilter } from "../store/ledger.ts";
import type { Entry, QuarantineFilter } from "../store/quarantine.ts";
import { openExistingStore } from "../store/store.ts";

/** The ledger, newest last. */
export async function listLoads(project: Project, filter: LoadFilter = {}): Promise<Load[]> {
  await using store = await openExistingStore(project);
  return (await store?.ledger.listLoads(filter)) ?? [];
}

/** Every stored event as raw OpenLineage, newest last. */
export async function listEvents(project: Project): Promise<Json[]> {
  await using store = await openExistingStore(project);
  return (await store?.events.list()) ?? [];
}

/** The rows in quarantine, oldest first, in pages. */
export async function* listQuarantine(
  project: Project,
  filter: QuarantineFilter,
): AsyncGenerator<Entry[]> {
  await using store = await openExistingStore(project);
  if (store) yield* store.quarantine.entries(filter);
}

export async function countQuarantine(project: Project, filter: QuarantineFilter): Promise<number> {
  await using store = await openExistingStore(project);
  return (await store?.quarantine.count(filter)) ?? 0;
}

/** Gives the number of rows removed. */
export async function purgeQuarantine(project: Project, filter: QuarantineFilter): Promise<number> {
  await using store = await openExistingStore(project);
  return (await store?.quarantine.purge(filter)) ?? 0;
}
