import { formatTable, type TableName } from "../model/dataset.ts";
import type { Checkpoint } from "../model/table-state.ts";
import { describePosition } from "./checkpoint.ts";
import { isSelected } from "./resolve-tasks.ts";
import {
  type Destination,
  destinationOf,
  matchesPattern,
  NAMED_AFTER_SOURCE,
  specsOf,
} from "./task.ts";
import { type Job, type Options, withWorkspace } from "./workspace.ts";

export interface CheckpointView {
  table: string;
  source: string;
  counter: number;
  load_id: string;
  mode: string;
  cursor_column: string | null;
  cursor: string | null;
  position: string | null;
  name_map: Record<string, string>;
}

/** Decided without the source, which may be out of reach. */
function belongsTo(
  { spec, table }: Destination,
  pipeline: string,
  saved: TableName,
  { source, ...checkpoint }: Checkpoint,
): boolean {
  const same = (pattern: string, name: string) =>
    matchesPattern(pattern.toLowerCase(), name.toLowerCase());
  if (!same(table.schema, saved.schema) || !same(table.name, saved.name)) return false;
  if (table.name !== NAMED_AFTER_SOURCE) return true;
  const wanted = spec.source.table;
  if (!wanted || !source.table) return checkpoint.pipeline === pipeline;
  return (
    source.id === spec.source.id &&
    same(wanted.schema || "*", source.table.schema) &&
    same(wanted.name, source.table.name)
  );
}

/** The checkpoints of the pipeline's tables, as its sinks hold them. */
export function readCheckpoints(job: Job, options: Options): Promise<CheckpointView[]> {
  return withWorkspace(job, options, async (workspace) => {
    const destinations = await Promise.all(
      specsOf(job.pipeline).map((spec) => destinationOf(workspace, spec)),
    );
    const views: CheckpointView[] = [];
    for (const { sink } of await workspace.sinks()) {
      const ours = destinations.filter((destination) => destination.sink.id === sink.id);
      for (const { table, state } of await sink.use(
        "read",
        (open) => open.states(),
        options.signal,
      )) {
        const checkpoints = state.checkpoints.filter(
          (checkpoint) =>
            isSelected(options.select, [table, checkpoint.source.table]) &&
            ours.some((destination) =>
              belongsTo(destination, job.pipeline.name, table, checkpoint),
            ),
        );
        views.push(...checkpoints.map((checkpoint) => viewOf(table, checkpoint, state.names)));
      }
    }
    return views;
  });
}

function viewOf(
  table: TableName,
  checkpoint: Checkpoint,
  names: [string, string][],
): CheckpointView {
  const { source, counter, load_id, mode, settings, cursor } = checkpoint;
  const address = source.table ? formatTable(source.table) : source.address;
  return {
    table: formatTable(table),
    source: `${source.type} ${address}${source.id === undefined ? "" : ` (${source.id})`}`,
    counter,
    load_id,
    mode,
    cursor_column: settings.cursor_column,
    cursor: cursor?.value ?? null,
    position: describePosition(checkpoint),
    name_map: Object.fromEntries(names),
  };
}
