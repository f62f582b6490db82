import type { Json } from "../../model/json.ts";
import type { Column } from "../../model/types.ts";
import { querySink } from "../../pipeline/query.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { openJob } from "../jobs.ts";
import { printJsonList, stream } from "../lists.ts";
import { withReporter } from "../reporting.ts";
import { cellOf, headingsOf, rowEncoder } from "../row-views.ts";
import type { Session } from "../session.ts";
import { countOf } from "../terminal/format.ts";
import { Table } from "../terminal/table.ts";

type OnRows = (columns: Column[], rows: Json[][]) => Promise<void>;

export async function query(
  manifest: string,
  sql: string,
  flags: { select?: string[] },
  session: Session,
): Promise<ExitCode> {
  const job = await openJob(manifest, session);

  async function read(onRows: OnRows): Promise<void> {
    try {
      await withReporter(session, (options) =>
        querySink(job, sql, { ...options, ...flags }, async (columns, rows) => {
          await onRows(columns, rows);
          if (session.out.closed) throw new Error("Nobody reads the rest");
        }),
      );
    } catch (error) {
      if (!session.out.closed) throw error;
    }
  }

  if (session.json) {
    await printJsonList(session, (add) =>
      read((columns, rows) => add(rows.map(rowEncoder(columns)))),
    );
    return EXIT.done;
  }

  let table: Table | undefined;
  let count = 0;
  await read(async (columns, rows) => {
    table ??= new Table(headingsOf(columns), session.out, { stackWhenWide: true });
    count += rows.length;
    const lines = table.lines(rows.map((row) => row.map(cellOf)));
    await stream(lines.map((line) => `${line}\n`).join(""), session);
  });
  if (session.out.isTerminal) await session.print(session.out.paint("dim", countOf(count, "row")));
  return EXIT.done;
}
