import { join, resolve } from "node:path";
import { RowprintError } from "../../model/errors.ts";
import { EXIT, type ExitCode } from "../failure.ts";
import { stepLines } from "../next-steps.ts";
import type { Session } from "../session.ts";
import { commandLine, pathForShell } from "../shell.ts";
import { isTaken, readTemplate, writeTemplate } from "../templates.ts";
import { escapeText } from "../terminal/escape.ts";

export async function init(dir: string | undefined, session: Session): Promise<ExitCode> {
  const folder = resolve(dir ?? session.project ?? (process.env.ROWPRINT_PROJECT || "."));
  const template = readTemplate("init");
  // Most repositories have one, and that is no reason to refuse.
  const keepsIgnoreFile = isTaken(join(folder, ".gitignore")) && template.delete(".gitignore");
  const files = [...template.keys()];

  const taken = files.filter((name) => isTaken(join(folder, name)));
  if (taken.length > 0) {
    throw new RowprintError("usage", `${folder} already has ${taken.join(", ")}`, {
      hint: "Nothing was written. Name another folder: rowprint init DIR",
    });
  }
  writeTemplate(template, folder);
  if (keepsIgnoreFile) {
    session.warn("Your .gitignore was kept. It should list .rowprint/, .env and *.duckdb.");
  }

  const manifest = pathForShell(join(folder, "pipeline.yaml"));
  const next = [
    { purpose: "Load the sample file", command: commandLine("run", manifest) },
    {
      purpose: "Look at the rows",
      command: commandLine("query", manifest, "select * from products"),
    },
    {
      purpose: "Point pipeline.yaml at your own data, then test it",
      command: commandLine("check", manifest),
    },
  ];
  if (session.json) await session.printJson({ project: folder, files, next });
  else {
    const { out } = session;
    await session.print(
      `${out.paint("green", "Made a project")} in ${escapeText(folder)}`,
      "",
      ...files.map((name) => `  ${name}`),
      "",
      out.paint("bold", "Next"),
      ...stepLines(next, out),
    );
  }
  return EXIT.done;
}
