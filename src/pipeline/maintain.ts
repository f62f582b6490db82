import { noRows } from "../engine/rows.ts";
import { countOf } from "../model/counts.ts";
import { formatTable } from "../model/dataset.ts";
import type { Load, RunResult } from "../model/load.ts";
import { now } from "../model/time.ts";
import { NO_EVOLUTION } from "../shape/evolution.ts";
import { insertOnly } from "../strategies/strategy.ts";
import { ledgerTableOf } from "./ledger.ts";
import type { OpenLoad } from "./open-load.ts";
import { resolveDestinations } from "./resolve-tasks.ts";
import { inRun, recordLoad } from "./run-scope.ts";
import type { Destination } from "./task.ts";
import { type Job, type Options, withWorkspace, type Workspace } from "./workspace.ts";

function countFiles({ signal }: Workspace, { sink, table }: Destination) {
  return sink.use(
    "read",
    async (open) =>
      (await open.countFiles?.(await open.describe(table))) ?? { all: 0, joinable: 0 },
    signal,
  );
}

async function compact({ table, spec }: Destination, load: OpenLoad): Promise<Load> {
  await load.stage({ staged_at: now() });
  const { commit } = await load.commit(async (open) => {
    const target = await open.describe(table);
    const { changes } = insertOnly(noRows([]));
    return {
      lineage: {},
      commit: {
        target,
        tables: [target, ...target.children].map((each) => ({
          target: each,
          evolution: NO_EVOLUTION,
          changes,
        })),
        state: { ...target.state, version: target.state.version + 1 },
        load: { ...load.record, status: "committed" as const, committed_at: now() },
        adopt: false,
        ledgerTable: ledgerTableOf(spec.sink),
        compacts: true,
      },
    };
  });
  return commit.load;
}

/** Joins the small files of the pipeline's tables, as one load a table. No row changes. */
export function maintainPipeline(job: Job, options: Options): Promise<RunResult> {
  const description = {
    kind: "maintain",
    source: { schema: "", name: "" },
    strategy: "maintain",
  } as const;
  return withWorkspace(
    job,
    options,
    async (workspace) => {
      const destinations = await resolveDestinations(workspace, options.select);
      return inRun(workspace, undefined, async (run) => {
        const loads: Load[] = [];
        for (const destination of destinations) {
          if ("error" in destination) throw destination.error;
          const before = await countFiles(workspace, destination);
          if (before.joinable === 0) continue;
          loads.push(
            await recordLoad(run, destination, description, (load) => compact(destination, load)),
          );
          const after = await countFiles(workspace, destination);
          workspace.reporter.note(
            `${formatTable(destination.table)}: ${countOf(before.all, "file")} before, and ${after.all} now.`,
          );
        }
        return loads;
      });
    },
    job.project.stateFolder,
  );
}
