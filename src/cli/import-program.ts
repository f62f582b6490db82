import { type Command, InvalidArgumentError, Option } from "commander";
import type { DbtOptions } from "../catalogs/dbt/import.ts";
import type { DltOptions } from "../catalogs/dlt/import.ts";
import type { SqlOptions } from "../catalogs/sql/import.ts";
import { type Dialect, dialectNamed, DIALECTS } from "../lineage/sql/dialects.ts";
import { parseAsOf, parseSince, parseValue } from "./arguments.ts";
import { addCommand, type Perform } from "./grammar.ts";

const commands = () => import("./commands/import.ts");

function parseDialect(text: string): Dialect {
  const dialect = dialectNamed(text);
  if (dialect) return dialect;
  throw new InvalidArgumentError(`Use one of ${DIALECTS.join(", ")}.`);
}

const dialectOption = (byDefault: string) =>
  new Option("--dialect <name>", `${DIALECTS.join(", ")} (default: ${byDefault})`).argParser(
    parseDialect,
  );

const namespaceOption = () =>
  new Option(
    "--namespace <system>",
    "where the tables are, such as postgres://db.example:5432",
  ).argParser(parseValue);

export function defineImports(program: Command, perform: Perform): void {
  const parent = addCommand(
    program,
    "import",
    "Bring in lineage from other tools",
    "import sql warehouse/ --dialect postgres",
    "import dbt analytics/",
    "import dlt",
    "import events spark.jsonl",
  );

  addCommand(
    parent,
    "sql",
    "Read SQL scripts, or the views of a PostgreSQL database",
    "import sql warehouse/ --dialect tsql --database sales",
    "import sql postgres://reader@db.example/shop",
  )
    .argument("<paths...>", "SQL files, folders of them, or PostgreSQL URLs")
    .addOption(dialectOption("ansi"))
    .addOption(namespaceOption())
    .option("--database <name>", "the database of tables that are named without one", parseValue)
    .option("--schema <name>", "the schema of tables that are named without one", parseValue)
    .action((paths: string[], options: SqlOptions) =>
      perform(async (session) => (await commands()).sql(paths, options, session)),
    );

  addCommand(
    parent,
    "dbt",
    "Read a dbt project's manifest, catalog and run results",
    "import dbt analytics/",
  )
    .argument("<path>", "the dbt project, its target folder or its manifest.json")
    .addOption(dialectOption("the adapter's"))
    .addOption(namespaceOption())
    .action((path: string, options: DbtOptions) =>
      perform(async (session) => (await commands()).dbt(path, options, session)),
    );

  addCommand(
    parent,
    "dlt",
    "Read dlt's pipelines and their run history",
    "import dlt",
    "import dlt /var/dlt/pipelines -c dlt.yml --since 30d",
  )
    .argument(
      "[folder]",
      "dlt's pipelines folder (default: the recipe's, or ~/.dlt/pipelines)",
      parseValue,
    )
    .option(
      "-c, --config <recipe>",
      "a DataHub recipe, for its destination map and upstreams",
      parseValue,
    )
    .option(
      "--since <time>",
      "only the loads from this date, timestamp or duration ago",
      parseSince,
    )
    .option("--until <time>", "only the loads up to it", parseAsOf)
    .action((path: string | undefined, options: DltOptions) =>
      perform(async (session) => (await commands()).dlt(path, options, session)),
    );

  addCommand(parent, "events", "Read OpenLineage events", "import events spark.jsonl exports/")
    .argument("<paths...>", "JSON Lines or JSON files, or folders of them")
    .action((paths: string[]) =>
      perform(async (session) => (await commands()).events(paths, session)),
    );
}
