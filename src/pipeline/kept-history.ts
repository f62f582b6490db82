import { comparesWhole, keepsHistory } from "../manifest/modes.ts";
import { formatTable } from "../model/dataset.ts";
import { RowprintError } from "../model/errors.ts";
import { isSameSource } from "../model/table-state.ts";
import type { Target } from "../model/target.ts";
import { settingsOf } from "./checkpoint.ts";
import type { Task } from "./task.ts";

export function holdsHistory({ hasRows, state }: Target): boolean {
  return hasRows && state.checkpoints.some(({ keeps_history }) => keeps_history);
}

/** Only `clear` erases history, and a table's rows are either all versions or none. */
export function refuseLossOfHistory(task: Task, target: Target, wantsRebuild: boolean): void {
  const { spec } = task;
  const table = formatTable(task.table);
  const { checkpoints } = target.state;
  const isScd2 = spec.sink.mode === "scd2";
  if (holdsHistory(target)) {
    const now = settingsOf(task, target);
    const fits = checkpoints.every(
      ({ mode, settings }) =>
        (mode === "scd2") === isScd2 &&
        String(settings.key) === String(now.key) &&
        settings.normalization === now.normalization,
    );
    if (!fits || !keepsHistory(spec)) {
      throw new RowprintError(
        "state",
        `${table} holds history, which this mode, delete policy, key or nesting would spoil`,
        {
          hint: "Undo the change, load into another table, or erase the history with `rowprint clear`.",
        },
      );
    }
  } else if (isScd2 && target.hasRows && !wantsRebuild) {
    throw new RowprintError(
      "state",
      `The rows of ${table} are not versions, so scd2 cannot go on from them`,
      {
        hint: "Run with --full-refresh to start its history, or load into another table.",
      },
    );
  }
  if (comparesWhole(spec) && !(wantsRebuild && !holdsHistory(target)))
    refuseOtherSources(task, target);
}

/** For a load that removes the rows which it does not find. */
export function refuseOtherSources({ identity, table }: Task, { state }: Target): void {
  const other = state.checkpoints.find(
    ({ source }) => !isSameSource(source, identity) && source.id !== identity.id,
  );
  if (!other) return;
  throw new RowprintError(
    "state",
    `${formatTable(table)} also has rows from ${other.source.id ?? other.source.address}, which this load would take for deleted`,
    { hint: "Give each source its own sink.table." },
  );
}
