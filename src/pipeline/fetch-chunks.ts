import type { LimitFunction } from "p-limit";
import { now, type Timestamp } from "../model/time.ts";
import type { Batch } from "../sources/batch.ts";
import type { Read } from "../sources/source.ts";
import type { SpoolFolder } from "../sources/spool-folder.ts";

export interface FetchedBatch {
  batch: Batch;
  readAt: Timestamp;
}

/** What to do with a read's chunks. Calls for one chunk come in order; chunks overlap. */
export interface ChunkHandler {
  /** Resolves true if the chunk need not be fetched. */
  reuse?(index: number): Promise<boolean>;
  batch(index: number, fetched: FetchedBatch): Promise<void>;
  finish?(index: number): Promise<void>;
}

interface Fetching {
  read: Read;
  folder: SpoolFolder;
  /** The caller holds one of these already. */
  slots: LimitFunction;
  signal: AbortSignal;
}

/**
 * Fetches chunks in parallel lanes. A lane fetches its next batch while the last is handled, and no
 * further, so a slow handler slows the source. Settles only once all work has stopped.
 */
export async function fetchChunks(
  { read, folder, slots, signal }: Fetching,
  handler: ChunkHandler,
): Promise<void> {
  const waiting = read.chunks.entries();
  const failures: unknown[] = [];
  const fail = (error: unknown) => void failures.push(error);
  const isStopped = () => failures.length > 0 || signal.aborted;

  async function lane(): Promise<void> {
    let handling = Promise.resolve();
    const handle = (step: () => Promise<void> | undefined) => {
      handling = handling.then(() => (isStopped() ? undefined : step())).catch(fail);
    };
    try {
      for (const [index, chunk] of waiting) {
        if (isStopped()) return;
        if (await handler.reuse?.(index)) continue;
        for await (const batch of read.fetch(chunk, folder)) {
          const readAt = now();
          await handling;
          if (isStopped()) return;
          handle(() => handler.batch(index, { batch, readAt }));
        }
        handle(() => handler.finish?.(index));
      }
    } catch (error) {
      fail(error);
    } finally {
      await handling;
    }
  }

  const lanes = [lane()];
  let isOver = false;
  for (let extra = 1; extra < Math.min(slots.concurrency, read.chunks.length); extra++) {
    // Not awaited while it is queued: the slot may never come free before this table is done.
    void slots(() => {
      if (isOver) return undefined;
      lanes.push(lane());
      return lanes.at(-1);
    });
  }
  for (const running of lanes) await running;
  isOver = true;
  signal.throwIfAborted();
  if (failures.length > 0) throw failures[0];
}
