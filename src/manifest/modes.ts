import type { TableSpec } from "./pipeline.ts";

/** Whether every load reads all of the source, and so finds which rows are gone. */
export function comparesWhole({ source, sink: { mode } }: TableSpec): boolean {
  return mode === "snapshot_diff" || (mode === "scd2" && !source.cursor && !source.tracking);
}

/** Whether the table holds rows that the source could not give again. */
export function keepsHistory({ source, sink: { mode, deletePolicy } }: TableSpec): boolean {
  return (
    mode === "scd2" ||
    deletePolicy === "soft" ||
    (source.tracking === "log" && mode === "incremental_append")
  );
}
