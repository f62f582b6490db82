import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { listFolder } from "../../engine/durable.ts";
import { messageOf } from "../../model/errors.ts";
import { parseInstant, type Timestamp, timestampAt } from "../../model/time.ts";
import type { ImportContext } from "../stated-jobs.ts";
import { JSON_FORMAT, readDltFile } from "./files.ts";
import type { DltPipeline } from "./pipeline.ts";

/** One of dlt's loads that has ended. */
export interface DltLoad {
  id: string;
  schema: string | undefined;
  hasFailed: boolean;
  startedAt: Timestamp;
  endedAt: Timestamp;
  /** Empty where the package's job files are gone. */
  tables: { completed: string[]; failed: string[] };
}

/** Some releases put it before a time. */
const TIME_TAG = "\uF027";
const DAY_MS = 86_400_000;
const WORD = { name: "text", parse: (text: string) => text.trim() };
const Ending = z.enum(["loaded", "aborted"]);
const PackageState = z.object({
  load_metrics: z.record(z.string(), z.object({ finished_at: z.string().nullish() })).default({}),
});
const SchemaName = z.object({ name: z.string() });

/** A load's id is the time at which it began, in seconds. */
export function startOf(id: string): Timestamp | undefined {
  const [, seconds, fraction = ""] = /^(\d{1,11})(?:\.(\d+))?$/.exec(id) ?? [];
  const digits = fraction.padEnd(6, "0");
  return seconds && timestampAt(Number(seconds + digits.slice(0, 3)), digits.slice(3, 6));
}

async function tablesIn(folder: string): Promise<string[]> {
  return [...new Set((await listFolder(folder)).map((file) => file.split(".")[0] ?? ""))];
}

/** Only newer releases record it. */
async function recordedEnd(folder: string, signal: AbortSignal): Promise<Timestamp | undefined> {
  const path = join(folder, "load_package_state.json");
  if (!existsSync(path)) return undefined;
  const { load_metrics: jobs } = await readDltFile(path, JSON_FORMAT, PackageState, signal);
  return Object.values(jobs)
    .flatMap(({ finished_at }) => parseInstant(finished_at?.replace(TIME_TAG, "") ?? "") ?? [])
    .toSorted()
    .at(-1);
}

/** A file's time that is far from the load's start is that of a copy or a checkout. */
async function markedEnd(marker: string, startedAt: Timestamp): Promise<Timestamp> {
  const { mtimeMs } = await stat(marker);
  return mtimeMs - Date.parse(startedAt) < DAY_MS ? timestampAt(mtimeMs) : startedAt;
}

async function readPackage(
  { folder: root, schemas }: DltPipeline,
  id: string,
  startedAt: Timestamp,
  signal: AbortSignal,
): Promise<DltLoad> {
  const folder = join(root, "load/loaded", id);
  const marker = join(folder, "package_completed.json");
  const ending = await readDltFile(marker, WORD, Ending, signal);
  const endedAt = (await recordedEnd(folder, signal)) ?? (await markedEnd(marker, startedAt));
  return {
    id,
    schema:
      schemas.length > 1
        ? (await readDltFile(join(folder, "schema.json"), JSON_FORMAT, SchemaName, signal)).name
        : schemas[0],
    hasFailed: ending === "aborted",
    startedAt,
    endedAt: endedAt < startedAt ? startedAt : endedAt,
    tables: {
      completed: await tablesIn(join(folder, "completed_jobs")),
      failed: await tablesIn(join(folder, "failed_jobs")),
    },
  };
}

/** The loads that the pipeline's own folder knows. One that is still pending has no outcome, and is left out. */
export async function packagedLoads(
  pipeline: DltPipeline,
  { signal, warn }: ImportContext,
): Promise<DltLoad[]> {
  const loads: DltLoad[] = [];
  const skip = (what: string, error: unknown): string[] => {
    signal.throwIfAborted();
    warn(`${what} of ${pipeline.name} is left out, since ${messageOf(error).replace(/\.$/, "")}.`);
    return [];
  };
  const ids = await listFolder(join(pipeline.folder, "load/loaded")).catch((error: unknown) =>
    skip("The local history", error),
  );
  for (const id of ids) {
    const startedAt = startOf(id);
    try {
      if (startedAt) loads.push(await readPackage(pipeline, id, startedAt, signal));
    } catch (error) {
      skip(`The load ${id}`, error);
    }
  }
  return loads;
}
