import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../model/lists.ts";
import { checkpointOf, type TableState } from "../../model/table-state.ts";
import type { LogPosition } from "../../sources/change-log.ts";
import { targetKey } from "../task.ts";
import { type LogTable, movedMeanwhile } from "./log-tasks.ts";

interface Advance {
  table: LogTable;
  to: LogPosition;
}

function advanced(state: TableState, own: Advance[]): TableState {
  const version = state.version + 1;
  const moved = new Map(
    own.map(({ table: { task, position }, to }) => {
      const checkpoint = checkpointOf(state, task.identity);
      if (!checkpoint || !isDeepStrictEqual(checkpoint.position, position))
        throw movedMeanwhile(task);
      return [checkpoint, { ...checkpoint, counter: version, position: to }];
    }),
  );
  return {
    ...state,
    version,
    checkpoints: state.checkpoints.map((each) => moved.get(each) ?? each),
  };
}

/** Saves the positions of tables that the log had nothing for, so that the server can let go of it. */
export async function advanceIdle(advances: Advance[], signal: AbortSignal): Promise<void> {
  for (const ofSink of groupBy(advances, ({ table }) => table.task.sink.id).values()) {
    const byTarget = groupBy(ofSink, ({ table }) => targetKey(table.task));
    const task = ofSink[0]?.table.task;
    const schemas = [...new Set(ofSink.map(({ table }) => table.task.table.schema))];
    await task?.sink.use(
      "write",
      async (open) => {
        const states = (await open.states(schemas)).flatMap(({ table, state }) => {
          const own = byTarget.get(targetKey({ ...task, table }));
          return own ? { table, state: advanced(state, own) } : [];
        });
        if (states.length !== byTarget.size) throw movedMeanwhile(task);
        await open.saveStates(states);
      },
      signal,
    );
    for (const { table, to } of ofSink) table.position = to;
  }
}
