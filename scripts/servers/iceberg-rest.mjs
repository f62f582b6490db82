import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findProgram } from "../lib/commands.mjs";
import { restCatalogJars } from "../lib/iceberg-jars.mjs";
import { QUICK_JVM } from "../lib/maven.mjs";
import { freePort, launchServer } from "./server.mjs";

/**
 * Starts an empty Iceberg REST catalog on a free loopback port. `warehouse` is a local folder, by
 * default one that goes with the server. `properties` go to the JdbcCatalog behind it.
 */
export async function startIcebergRest({ warehouse, properties = {} } = {}) {
  const java = findProgram("java");
  if (!java) throw new Error("The REST catalog needs a JDK, 17 or later. Put java on PATH.");
  const jars = await restCatalogJars();
  const folder = await mkdtemp(join(tmpdir(), "rowprint-iceberg-rest-"));
  let running;

  async function stop() {
    await running?.stop();
    await rm(folder, { recursive: true, force: true });
  }

  try {
    warehouse ??= join(folder, "warehouse");
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    const settings = {
      warehouse,
      uri: "jdbc:sqlite:catalog.db",
      "jdbc.schema-version": "V1",
      "jdbc.synchronous": "off",
      // SQLite would refuse a second writer, and a racing commit would get 500 in place of 409.
      clients: 1,
      ...properties,
    };
    running = await launchServer({
      command: java,
      args: [
        ...QUICK_JVM,
        // The SQLite driver unpacks its library there.
        `-Djava.io.tmpdir=${folder}`,
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        `--class-path=${join(jars, "*")}`,
        join(import.meta.dirname, "IcebergRest.java"),
        String(port),
        ...Object.entries(settings).map(([name, value]) => `${name}=${value}`),
      ],
      folder,
      stopSignal: "SIGKILL",
      async probe() {
        const reply = await fetch(`${url}/v1/namespaces`);
        if (!reply.ok) throw new Error(`The catalog answered ${reply.status}`);
      },
    });
    return { url, warehouse, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
