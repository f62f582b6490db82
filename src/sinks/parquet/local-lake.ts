import { join } from "node:path";
import { unescape as decodePercents } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import { listFolder } from "../../engine/durable.ts";
import { tryFileLock } from "../../engine/file-lock.ts";
import type { TableName } from "../../model/dataset.ts";
import { messageOf, RowprintError } from "../../model/errors.ts";
import { METADATA_FOLDER, pathStep, tablesOf } from "./layout.ts";
import { LocalFolder } from "./local-folder.ts";
import type { Lake } from "./table-folder.ts";

const LOCK_POLL_MS = 20;

function tryLock(root: string): Disposable | undefined {
  try {
    return tryFileLock(join(root, METADATA_FOLDER, ".lock"));
  } catch (cause) {
    throw new RowprintError("sink", `The folder ${root} cannot be written: ${messageOf(cause)}`, {
      hint: "Check that sink.path is a folder, and that you may write there.",
      cause,
    });
  }
}

/** Only another rowprint's commit can hold it, so the wait needs no limit. */
async function takeLock(root: string, signal: AbortSignal | undefined): Promise<Disposable> {
  for (;;) {
    const lock = tryLock(root);
    if (lock) return lock;
    await sleep(LOCK_POLL_MS, undefined, { signal });
  }
}

export async function openLocalLake(
  root: string,
  mayWrite: boolean,
  warn: (message: string) => void,
  signal: AbortSignal | undefined,
): Promise<Lake> {
  const lock = mayWrite ? await takeLock(root, signal) : undefined;
  const folder = (table: TableName) => new LocalFolder(root, table, warn);
  return {
    root,
    isRemote: false,
    folder,
    folders: async () => tablesOf(await listFolder(join(root, METADATA_FOLDER))).map(folder),
    namesIn: async (schema) =>
      (await listFolder(join(root, pathStep(schema)))).map((name) => decodePercents(name)),
    [Symbol.asyncDispose]: () => Promise.resolve(lock?.[Symbol.dispose]()),
  };
}
