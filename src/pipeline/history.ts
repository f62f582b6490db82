import { backendOf } from "../lineage/backend.ts";
import { countEvents, type DeliveryCounts, Outbox } from "../lineage/outbox.ts";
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

/** Sends the waiting events. `sent` and `rejected` count this call; `waiting` is what is left. */
export async function flushEvents(
  project: Project,
  warn: (message: string) => void,
): Promise<DeliveryCounts> {
  await using store = await openExistingStore(project);
  if (!store) return { sent: 0, waiting: 0, rejected: 0 };
  const backend = backendOf(project);
  if (backend.kind === "http") return await new Outbox(store, backend.endpoint, warn).flush();
  const waiting = await store.events.countWaiting();
  if (waiting > 0) warn(`Cannot send ${countEvents(waiting)}: ${backend.reason}`);
  return { sent: 0, waiting, rejected: 0 };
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
