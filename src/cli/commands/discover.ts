import { openProject, sourceAt } from "../../manifest/load.ts";
import { formatTable } from "../../model/dataset.ts";
import { connectors } from "../../pipeline/connectors.ts";
import { discoverSource } from "../../pipeline/discover.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { printList } from "../lists.ts";
import { withReporter } from "../reporting.ts";
import type { Session } from "../session.ts";
import { formatCount } from "../terminal/format.ts";
import { tableLines } from "../terminal/table.ts";

export async function discover(
  location: string,
  flags: { columns?: boolean },
  session: Session,
): Promise<ExitCode> {
  const project = await openProject({ project: session.project }, connectors);
  const source = sourceAt(location, { project, folder: process.cwd() }, connectors);
  session.hide(source.secrets);
  const tables = await withReporter(session, (options) => discoverSource(source, options));

  await printList(
    tables,
    {
      headings: [
        { title: "table" },
        { title: "kind" },
        { title: "~rows", numeric: true },
        { title: "key" },
        { title: "cursors" },
        { title: "modes" },
      ],
      cells: (table) => [
        formatTable(table),
        table.kind,
        table.estimated_rows === null ? "" : formatCount(table.estimated_rows),
        table.primary_key.join(", "),
        table.cursor_columns.join(", "),
        table.modes.join(", "),
      ],
      whenEmpty: "The source has no tables that this user can read.",
    },
    session,
  );

  if (flags.columns && !session.json) {
    for (const table of tables) {
      const headings = [{ title: formatTable(table) }, { title: "type" }];
      const rows = table.columns.map(({ name, type }) => [name, type]);
      if (rows.length > 0) await session.print("", ...tableLines(headings, rows, session.out));
      else session.note(`The columns of ${formatTable(table)} are known only once it is loaded.`);
    }
  }
  return EXIT.done;
}
