import { type Command, InvalidArgumentError, Option } from "commander";
import type { PublishOptions } from "../catalogs/datahub/publish.ts";
import { parseSince, parseValue } from "./arguments.ts";
import { addCommand, type Perform } from "./grammar.ts";

const commands = () => import("./commands/datahub.ts");

export interface IngestFlags {
  config: string;
  testSourceConnection?: boolean;
}

function parseToken(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It needs a value.");
  return text;
}

export function defineDataHub(program: Command, perform: Perform): void {
  const samples = [
    "publish datahub --server http://localhost:8080",
    "publish datahub --file lineage.json",
  ];
  addCommand(
    addCommand(program, "publish", "Send the lineage graph to a catalog", ...samples),
    "datahub",
    "Send jobs, datasets, column lineage, runs, owners and terms to DataHub",
    ...samples,
  )
    .option(
      "--server <url>",
      "DataHub's GMS (default: DATAHUB_GMS_URL, or rowprint.yaml)",
      parseValue,
    )
    .option(
      "--token <token>",
      "its token; DATAHUB_GMS_TOKEN keeps it off the command line",
      parseToken,
    )
    .addOption(
      new Option("--file <path>", "write a file for `datahub ingest` instead")
        .argParser(parseValue)
        .conflicts(["server", "token", "resend"]),
    )
    .option("--env <name>", "DataHub's environment (default: PROD)", parseValue)
    .option("--since <time>", "only the runs from this date, timestamp or duration ago", parseSince)
    .option("--resend", "add owners, tags and terms again, also where people removed them")
    .action((options: PublishOptions) =>
      perform(async (session) => (await commands()).publish(options, session)),
    );

  addCommand(
    program,
    "ingest",
    "Run a recipe for DataHub's dlt source",
    "ingest -c dlt.yml",
    "ingest -c dlt.yml --test-source-connection",
  )
    .requiredOption("-c, --config <recipe>", "the recipe's YAML file", parseValue)
    .option("--test-source-connection", "read the pipelines, and send nothing")
    .action((flags: IngestFlags) =>
      perform(async (session) => (await commands()).ingest(flags, session)),
    );
}
