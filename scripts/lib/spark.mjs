import { join } from "node:path";
import { sparkRuntimeJars } from "./iceberg-jars.mjs";
import { venvPython } from "./venv.mjs";

/** A Python with pyspark, and the folder of jars that teach it Iceberg. */
export async function installSpark() {
  const [python, jars] = await Promise.all([
    venvPython("pyspark", join(import.meta.dirname, "spark.txt"), { compile: false }),
    sparkRuntimeJars(),
  ]);
  return { python, jars };
}
