import type { Command } from "commander";
import { addCommand, type Perform } from "./grammar.ts";

const commands = () => import("./commands/import.ts");

export function defineImports(program: Command, perform: Perform): void {
  const parent = addCommand(
    program,
    "import",
    "Bring in lineage from other tools",
    "import events spark.jsonl",
  );

  addCommand(parent, "events", "Read OpenLineage events", "import events spark.jsonl exports/")
    .argument("<paths...>", "JSON Lines or JSON files, or folders of them")
    .action((paths: string[]) =>
      perform(async (session) => (await commands()).events(paths, session)),
    );
}
