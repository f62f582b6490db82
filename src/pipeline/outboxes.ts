import { backendOf } from "../lineage/backend.ts";
import { countEvents, type DeliveryCounts, Outbox } from "../lineage/outbox.ts";
import type { Project } from "../manifest/pipeline.ts";
import { openExistingStore, type Store } from "../store/store.ts";

interface Context {
  store: Store;
  project: Project;
  warn: (message: string) => void;
}

async function openDataHub(context: Context) {
  if (!context.project.datahub.after_load) return undefined;
  return new (await import("../lineage/datahub/after-load.ts")).AfterLoad(context);
}

/** Delivers a run's lineage to the OpenLineage backend and to DataHub, where those are set. */
export async function openOutbox(context: Context) {
  const { store, project, warn } = context;
  const backend = backendOf(project);
  if (backend.kind === "invalid") warn(`OpenLineage events are kept, not sent: ${backend.reason}`);
  const outboxes = [
    backend.kind === "http" ? new Outbox(store, backend.endpoint, warn) : undefined,
    await openDataHub(context),
  ].filter((outbox) => outbox !== undefined);
  return {
    wake: () => outboxes.forEach((outbox) => outbox.wake()),
    close: (signal: AbortSignal) => Promise.allSettled(outboxes.map((it) => it.close(signal))),
  };
}

/** Sends the waiting events. `sent` and `rejected` count this call; `waiting` is what is left. */
export async function flushEvents(
  project: Project,
  warn: Context["warn"],
): Promise<DeliveryCounts> {
  await using store = await openExistingStore(project);
  const none = { sent: 0, waiting: 0, rejected: 0 };
  if (!store) return none;
  const published = await (await openDataHub({ store, project, warn }))?.close();
  const backend = backendOf(project);
  if (backend.kind === "http") {
    const { sent, waiting, rejected } = await new Outbox(store, backend.endpoint, warn).flush();
    return {
      sent: Math.max(sent, published?.sent ?? 0),
      waiting: Math.max(waiting, published?.waiting ?? 0),
      rejected,
    };
  }
  if (published && backend.kind === "none") return { ...none, ...published };
  const waiting = await store.events.countWaiting();
  if (waiting > 0) warn(`Cannot send ${countEvents(waiting)}: ${backend.reason}`);
  return { ...none, waiting };
}
