import { messageOf } from "../../model/errors.ts";
import { compareText, groupBy, someOf } from "../../model/lists.ts";
import { redact } from "../../model/secrets.ts";
import type { Timestamp } from "../../model/time.ts";
import type { ImportContext } from "../stated-jobs.ts";
import { type Destination, destinationOf, OTHER_SYSTEM } from "./destination.ts";
import { LoadsTables } from "./loads-table.ts";
import { type DltLoad, packagedLoads } from "./packages.ts";
import type { DltPipeline } from "./pipeline.ts";
import { DltSettings } from "./settings.ts";

/** Both ends count. */
export interface Window {
  since?: Timestamp;
  until?: Timestamp;
}

export interface PipelineHistory {
  pipeline: DltPipeline;
  destination: Destination;
  /** Oldest first. */
  loads: DltLoad[];
}

function storedLoads(
  tables: LoadsTables,
  { storedDataset }: DltPipeline,
  destination: Destination,
) {
  if (destination.kind === "duckdb") return tables.inDuckDb(destination.path, storedDataset);
  if (destination.kind === "postgres") return tables.inPostgres(destination.server, storedDataset);
  throw new Error(destination.kind === "unknown" ? destination.reason : OTHER_SYSTEM);
}

/** The destination knows when a load ended, and the package what it touched and whether it was aborted. */
function combined(packaged: DltLoad[], stored: DltLoad[]): DltLoad[] {
  const loads = new Map(packaged.map((load) => [load.id, load]));
  for (const load of stored)
    loads.set(load.id, { ...load, tables: (loads.get(load.id) ?? load).tables });
  return [...loads.values()].toSorted((a, b) => compareText(a.startedAt, b.startedAt));
}

/** A destination that cannot be read is a warning. */
export async function readHistories(
  pipelines: DltPipeline[],
  { since = "", until }: Window,
  env: Record<string, string | undefined>,
  context: ImportContext,
): Promise<PipelineHistory[]> {
  const settings = new DltSettings(env, context);
  await using tables = new LoadsTables(context.signal);
  const histories: PipelineHistory[] = [];
  const unread: { name: string; reason: string }[] = [];
  for (const found of pipelines) {
    const setting = await settings.of(found);
    const keepsName = /^(false|no|off|0)$/i.test(
      setting("enable_dataset_name_normalization") ?? "",
    );
    const pipeline = keepsName ? { ...found, storedDataset: found.datasetName } : found;
    let destination: Destination = { kind: "unknown", reason: "" };
    let stored: DltLoad[] = [];
    try {
      destination = destinationOf(pipeline, setting, env);
      stored = await storedLoads(tables, pipeline, destination);
    } catch (error) {
      context.signal.throwIfAborted();
      const password = destination.kind === "postgres" ? destination.server.password : undefined;
      const [reason = ""] = redact(messageOf(error), [password ?? ""]).split("\n");
      unread.push({ name: pipeline.name, reason });
    }
    // Pipelines may share a dataset, and with it the table.
    const own = stored.filter(
      ({ schema }) => schema === undefined || pipeline.schemas.includes(schema),
    );
    const loads = combined(await packagedLoads(pipeline, context), own);
    histories.push({
      pipeline,
      destination,
      loads: loads.filter(({ endedAt }) => endedAt >= since && endedAt <= (until ?? endedAt)),
    });
  }
  for (const [reason, same] of groupBy(unread, (it) => it.reason))
    context.warn(
      `The run history of ${someOf(same.map(({ name }) => name))} is from local load packages alone. _dlt_loads was not read: ${reason.replace(/[.!]$/, "")}.`,
    );
  return histories;
}
