import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { findProgram } from "../lib/commands.mjs";
import { startPostgres } from "./postgres.mjs";
import { freePort, launchServer } from "./server.mjs";

/** Why Marquez cannot be started on this machine, if it cannot. */
export function marquezProblem() {
  return process.env.MARQUEZ_CLASSPATH
    ? undefined
    : "Set MARQUEZ_CLASSPATH to Marquez's API jar, or to FOLDER/* for a folder of jars.";
}

/** JSON is YAML too. Search and Sentry, which would call other hosts, are off by default. */
function configOf(port, postgres) {
  const connector = (number) => [{ type: "http", bindHost: "127.0.0.1", port: number }];
  return JSON.stringify({
    server: {
      applicationConnectors: connector(port),
      adminConnectors: connector(0),
      requestLog: { appenders: [] },
    },
    db: {
      driverClass: "org.postgresql.Driver",
      url: `jdbc:postgresql://127.0.0.1:${postgres.port}/postgres`,
      user: "postgres",
    },
    logging: { level: "WARN" },
  });
}

/** Starts an empty Marquez on loopback, with a PostgreSQL of its own that has these `settings`. */
export async function startMarquez({ port, settings } = {}) {
  const problem = marquezProblem();
  if (problem) throw new Error(problem);
  const java = findProgram("java");
  if (!java) throw new Error("Marquez needs Java 17 or later. Put java on PATH.");
  const postgres = await startPostgres({ settings });
  const folder = await mkdtemp(join(tmpdir(), "rowprint-marquez-"));
  let running;

  async function stop() {
    await running?.stop();
    await postgres.stop();
    await rm(folder, { recursive: true, force: true });
  }

  try {
    port ??= await freePort();
    const url = `http://127.0.0.1:${port}`;

    /** Reads a path under `api/v1`. */
    const get = async (path, query = {}, signal = null) => {
      const reply = await fetch(`${url}/api/v1/${path}?${new URLSearchParams(query).toString()}`, {
        signal,
      });
      if (!reply.ok) throw new Error(`Marquez answered ${reply.status} to ${path}`);
      return reply.json();
    };
    await writeFile(join(folder, "marquez.yml"), configOf(port, postgres));
    const classPath = resolve(process.env.MARQUEZ_CLASSPATH);
    running = await launchServer({
      command: java,
      args: ["-cp", classPath, "marquez.MarquezApp", "server", "marquez.yml"],
      folder,
      // Its data goes with it, so it need not finish its requests.
      stopSignal: "SIGKILL",
      probe: () => get("namespaces"),
    });
    return { url, get, postgres, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
