import { streamQuery, type RowHandler } from "../engine/user-query.ts";
import { RowprintError } from "../model/errors.ts";
import { mentions } from "../shape/sql-names.ts";
import { ledgerTableOf } from "./ledger.ts";
import { destinationOf, specsOf } from "./task.ts";
import { isSelected } from "./resolve-tasks.ts";
import { type Job, type Options, withWorkspace } from "./workspace.ts";

/** Runs one reading statement, in DuckDB's SQL, over the tables of the pipeline's sink. */
export function querySink(
  job: Job,
  sql: string,
  options: Options,
  onRows: RowHandler,
): Promise<void> {
  return withWorkspace(job, options, async (workspace) => {
    const all = await Promise.all(
      specsOf(job.pipeline).map((spec) => destinationOf(workspace, spec)),
    );
    const chosen = all.filter(({ spec, table }) =>
      isSelected(options.select, [table, spec.source.table]),
    );
    const [first] = chosen;
    if (!first || chosen.some(({ sink }) => sink.id !== first.sink.id)) {
      throw new RowprintError(
        "usage",
        `The pipeline ${job.pipeline.name} loads more than one sink`,
        {
          hint: "Choose one with --select and the name of a table in it.",
        },
      );
    }
    await first.sink.use(
      "read",
      async (open) => {
        await open.exposeTables(ledgerTableOf(first.spec.sink), (name) => mentions(sql, name));
        await streamQuery(open.db, sql, onRows);
      },
      options.signal,
    );
  });
}
