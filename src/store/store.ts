import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Project } from "../manifest/pipeline.ts";
import { hasCode } from "../model/errors.ts";
import type { Load } from "../model/load.ts";
import { EventLog } from "./event-log.ts";
import { storeFailure } from "./failure.ts";
import { Ledger } from "./ledger.ts";
import { fileLocks, type Locks } from "./locks.ts";
import { openSqlite } from "./sqlite.ts";

const STORE_FILE = "store.db";

/**
 * A project's history. Many processes may use it at once, and a write that has resolved survives
 * a crash. It holds no position: those are in the sinks. Failures have the code `state`.
 */
export interface Store extends Locks, AsyncDisposable {
  readonly ledger: Ledger;
  readonly events: EventLog;
  /** Failed and cancelled loads that this sink's own ledger lacks, oldest first. */
  unmirroredLoads(sinkId: string): Promise<Load[]>;
  markMirrored(loadIds: readonly string[]): Promise<void>;
}

/** Creates the store if there is none. */
export async function openStore({ stateFolder }: Project): Promise<Store> {
  createFolder(stateFolder);
  const db = await openSqlite(join(stateFolder, STORE_FILE));
  const ledger = new Ledger(db);
  return {
    ...fileLocks(join(stateFolder, "locks")),
    ledger,
    events: new EventLog(db),
    unmirroredLoads: (sinkId) => ledger.unmirroredLoads(sinkId),
    markMirrored: (loadIds) => ledger.markMirrored(loadIds),
    [Symbol.asyncDispose]: () => db.destroy(),
  };
}

/** Undefined if the project has no store. One that cannot be looked at is an error. */
export async function openExistingStore(project: Project): Promise<Store | undefined> {
  const path = join(project.stateFolder, STORE_FILE);
  try {
    statSync(path);
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    throw storeFailure(path, error);
  }
  return openStore(project);
}

function createFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
    const ignoreFile = join(folder, ".gitignore");
    if (!statSync(ignoreFile, { throwIfNoEntry: false })) writeFileSync(ignoreFile, "*\n");
  } catch (error) {
    throw storeFailure(folder, error);
  }
}
