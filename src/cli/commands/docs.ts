import { join, resolve } from "node:path";
import { labelsFor } from "../../lineage/formats/labels.ts";
import { shownPath } from "../../manifest/text-file.ts";
import { documentMappings } from "../../pipeline/mapping-docs.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { type GraphFlags, onGraph } from "../graphs.ts";
import { printLines } from "../lists.ts";
import type { Session } from "../session.ts";
import { escapeText } from "../terminal/escape.ts";
import { countOf } from "../terminal/format.ts";

const DEFAULT_FOLDER = "lineage-docs";

export function docs(
  flags: GraphFlags & { out?: string; check?: boolean },
  session: Session,
): Promise<ExitCode> {
  const { out, check = false } = flags;
  return onGraph(flags, session, async (graph, { root }) => {
    const folder = out === undefined ? (check ? null : join(root, DEFAULT_FOLDER)) : resolve(out);
    const result = await documentMappings(graph, root, folder);
    const { tables, problems } = result;
    const label = labelsFor(problems, root);
    const done =
      folder === null
        ? `Checked ${countOf(tables, "table")}`
        : `Wrote the mappings of ${countOf(tables, "table")} to ${shownPath(folder)}`;
    const gaps =
      problems.length === 0
        ? "no gaps"
        : countOf(problems.length, "gap") + (check ? "" : ", which --check lists");
    const lines = [
      ...(check ? problems.map((problem) => `${label(problem)}: ${problem.message}`) : []),
      `${done}: ${gaps}.`,
    ];
    await (session.json ? session.printJson(result) : printLines(lines.map(escapeText), session));
    return check && problems.length > 0 ? EXIT.checkFailed : EXIT.done;
  });
}
