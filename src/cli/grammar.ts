import { Argument, type Command, Option } from "commander";
import { parseNames, parseValue } from "./arguments.ts";
import type { ExitCode } from "./failure.ts";
import type { Session } from "./session.ts";

export type Perform = (command: (session: Session) => Promise<ExitCode>) => Promise<void>;

export function examples(...samples: string[]): string {
  return `\nExamples:\n${samples.map((sample) => `  rowprint ${sample}`).join("\n")}`;
}

export function addCommand(
  parent: Command,
  name: string,
  summary: string,
  ...samples: string[]
): Command {
  return parent
    .command(name)
    .description(summary)
    .addHelpText("after", examples(...samples));
}

export function manifestArgument(): Argument {
  return new Argument("<manifest>", "the pipeline's YAML or JSON file").argParser(parseValue);
}

export function selectOption(): Option {
  return new Option("--select <tables>", "only these tables; repeat it or use commas").argParser(
    parseNames,
  );
}
