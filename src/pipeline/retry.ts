import { setTimeout as sleep } from "node:timers/promises";
import { RowprintError } from "../model/errors.ts";
import type { Workspace } from "./workspace.ts";

/** A server that never answered is more likely misnamed than restarting. */
export const RETRIES = { firstContact: 3, midLoad: 6 };

export function isPassing(error: unknown): error is RowprintError {
  return error instanceof RowprintError && ["connection", "target_changed"].includes(error.code);
}

/** Waits 0.5 s, then twice as long each time, up to 8 s. */
export function pauseAfter(failures: number, signal: AbortSignal): Promise<void> {
  return sleep(Math.min(500 * 2 ** failures, 8000), undefined, { signal });
}

/** Tries again after passing faults. An attempt that succeeds counts even if the signal aborted meanwhile: it may have committed. */
export async function withRetries<T>(
  { signal, warn }: Workspace,
  retries: number,
  attempt: () => Promise<T>,
): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      signal.throwIfAborted();
      return await attempt();
    } catch (error) {
      if (!isPassing(error) || failures === retries || signal.aborted) throw error;
      warn(`Trying again (${failures + 1} of ${retries}): ${error.message}`);
      await pauseAfter(failures, signal);
    }
  }
}

export function isBusy(error: unknown): boolean {
  return error instanceof RowprintError && error.code === "busy";
}
