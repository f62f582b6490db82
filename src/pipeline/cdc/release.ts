import { resolveTasks } from "../resolve-tasks.ts";
import type { Run } from "../run-scope.ts";
import { isRunnable } from "../task.ts";
import { lockLog, logGroups, ownerOf } from "./log-groups.ts";

/** Clears tables, and then drops what a server kept for a log that no table has a position in any more. */
export async function releasingLogs<T>(run: Run, clear: () => Promise<T>): Promise<T> {
  const { workspace } = run;
  if (
    !workspace.pipeline.tables.some(
      ({ source }) => source.options["incremental_strategy"] === "cdc",
    )
  )
    return clear();
  const tasks = await resolveTasks(workspace, { select: undefined, retries: 0 });
  const logs = [];
  const locks: AsyncDisposable[] = [];
  try {
    for (const group of logGroups(tasks)) {
      const owner = await ownerOf(workspace, group);
      locks.push(await lockLog(run, group.log, owner));
      logs.push({ group, owner });
    }
    const result = await clear();
    const lost = tasks.flatMap((task) =>
      isRunnable(task) || task.spec.source.tracking !== "log" ? [] : [task.error],
    );
    if (lost.length > 0) {
      workspace.warn(
        `Whatever the source keeps for this pipeline, such as a replication slot, is still there: ${workspace.explain(lost[0])}`,
      );
      return result;
    }
    for (const { group, owner } of logs) {
      if ((await ownerOf(workspace, group)).saved.length > 0) continue;
      for (const thing of (await group.log.drop?.(owner)) ?? [])
        workspace.reporter.note(`Dropped ${thing}.`);
    }
    return result;
  } finally {
    for (const lock of locks) await lock[Symbol.asyncDispose]();
  }
}
