import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { QUICK_JVM } from "../../scripts/lib/maven.mjs";
import { installSpark } from "../../scripts/lib/spark.mjs";
import { startPythonSession } from "./python-session.ts";

const SETTINGS = {
  "spark.master": "local[1]",
  "spark.driver.host": "127.0.0.1",
  "spark.driver.bindAddress": "127.0.0.1",
  "spark.ui.enabled": "false",
  "spark.ui.showConsoleProgress": "false",
  "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
  "spark.sql.session.timeZone": "UTC",
  "spark.sql.shuffle.partitions": "1",
  // Compiling a query takes longer than interpreting it over a test's few rows.
  "spark.sql.codegen.wholeStage": "false",
  "spark.sql.codegen.factoryMode": "NO_CODEGEN",
};

const START = `
  from pyspark.sql import SparkSession
  kept["spark"] = SparkSession.builder.config(map=args).getOrCreate()`;

const CONFIGURE = `
  for name, value in args.items():
      kept["spark"].conf.set(name, value)`;

const QUERY = `result = [row.asDict(recursive=True) for row in kept["spark"].sql(args).collect()]`;

/** One Spark session with Iceberg's runtime. Starting it takes seconds, so share it among tests. */
export async function startSpark() {
  const { python, jars } = await installSpark();
  const folder = await mkdtemp(join(tmpdir(), "rowprint-spark-"));
  const session = startPythonSession(python, {
    cwd: folder,
    // pyspark gives times in the process's zone.
    env: { TZ: "UTC", SPARK_LOCAL_IP: "127.0.0.1", SPARK_HOME: undefined, PYSPARK_PYTHON: python },
  });

  async function stop() {
    await session.stop();
    // The JVM removes its own files there as it follows Python out.
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  }

  try {
    await session.run(START, {
      ...SETTINGS,
      "spark.driver.extraClassPath": join(jars, "*"),
      "spark.driver.extraJavaOptions": [...QUICK_JVM, `-Djava.io.tmpdir=${folder}`].join(" "),
    });
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    /** Adds an Iceberg catalog, which sees others' commits at once. A name serves only one. */
    async useCatalog(name, properties) {
      const key = `spark.sql.catalog.${name}`;
      const entries = Object.entries({ "cache-enabled": "false", ...properties });
      await session.run(CONFIGURE, {
        [key]: "org.apache.iceberg.spark.SparkCatalog",
        ...Object.fromEntries(entries.map(([each, value]) => [`${key}.${each}`, String(value)])),
      });
    },
    /** The rows, as objects. Cast an integer beyond 2^53, such as a snapshot's id, to a string. */
    sql: (text) => session.run(QUERY, text),
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
