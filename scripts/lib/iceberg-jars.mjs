import { mavenJars } from "./maven.mjs";

const ICEBERG = "1.12.0";
const SQLITE_DRIVER = "org.xerial:sqlite-jdbc:3.54.1.0";

/** Apache publishes its REST catalog's server among the core's test classes. */
export function restCatalogJars() {
  return mavenJars("iceberg-rest", [
    `org.apache.iceberg:iceberg-core:${ICEBERG}`,
    `org.apache.iceberg:iceberg-core:${ICEBERG}:tests`,
    "org.eclipse.jetty.ee10:jetty-ee10-servlet:12.1.15",
    SQLITE_DRIVER,
    "org.apache.hadoop:hadoop-client-api:3.4.2",
    "org.apache.hadoop:hadoop-client-runtime:3.4.2",
    "org.slf4j:slf4j-simple:2.0.17",
  ]);
}

/** For the release of Spark in spark.txt. */
export function sparkRuntimeJars() {
  return mavenJars("iceberg-spark", [
    `org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:${ICEBERG}`,
    SQLITE_DRIVER,
  ]);
}
