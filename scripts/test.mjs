import { build } from "./lib/build.mjs";
import { runOrExit } from "./lib/commands.mjs";
import { condaBin } from "./lib/conda.mjs";
import { restCatalogJars } from "./lib/iceberg-jars.mjs";
import { tool } from "./lib/paths.mjs";
import { readersPython } from "./lib/readers.mjs";
import { installSpark } from "./lib/spark.mjs";

await build();
// Imported only now, since the build installs the driver that it needs.
const { installMysql } = await import("./servers/mysql.mjs");

// Installed here, so that a slow download does not count against one test's time limit.
const installers = {
  "Python readers": readersPython,
  Spark: installSpark,
  "The REST catalog": restCatalogJars,
  MySQL: installMysql,
  MongoDB: () => condaBin("mongodb"),
  SeaweedFS: () => condaBin("seaweedfs"),
};
await Promise.all(
  Object.entries(installers).map(([name, install]) =>
    install().catch((error) => {
      if (process.env.CI === "true") throw error;
      console.warn(`${name} could not be installed, so some tests will fail. ${error.message}`);
    }),
  ),
);
runOrExit(tool("vitest"), ["run", ...process.argv.slice(2)]);
