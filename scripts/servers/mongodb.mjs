import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { randomBytes } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MongoClient } from "mongodb";
import { condaBin } from "../lib/conda.mjs";
import { freePort, launchServer } from "./server.mjs";

const FLAGS = [
  ["--dbpath", "data", "--bind_ip", "127.0.0.1", "--nounixsocket"],
  ["--wiredTigerCacheSizeGB", "0.25"],
  ["--setParameter", "diagnosticDataCollectionEnabled=false"],
  // Otherwise a replica set's member waits 15 seconds before it stops.
  ["--setParameter", "shutdownTimeoutMillisForSignaledShutdown=0"],
].flat();

/** Runs a command of the database `admin` on a connection of its own. */
async function commandOnce(url, command) {
  const client = new MongoClient(url, { serverSelectionTimeoutMS: 200 });
  try {
    return await client.db("admin").command(command);
  } finally {
    await client.close();
  }
}

/**
 * Starts a new MongoDB on a free loopback port: a replica set of one member, unless `standalone`.
 * With `auth`, the URL is that of the user `root`. `flags` go to mongod.
 */
export async function startMongo({ standalone = false, auth = false, flags = [] } = {}) {
  const bin = await condaBin("mongodb");
  const folder = await mkdtemp(join(tmpdir(), "rowprint-mongodb-"));
  let running;

  async function stop() {
    await running?.stop();
    await rm(folder, { recursive: true, force: true });
  }

  try {
    const port = await freePort();
    const host = `127.0.0.1:${port}`;
    const direct = `mongodb://${host}/?directConnection=true`;
    await mkdir(join(folder, "data"));
    await writeFile(join(folder, "key"), randomBytes(16).toString("hex"), { mode: 0o600 });
    const launch = async () => {
      running = await launchServer({
        command: join(bin, "mongod"),
        args: [
          ...FLAGS,
          `--port=${port}`,
          ...(standalone ? [] : ["--replSet=rs0"]),
          ...(auth ? ["--keyFile=key"] : []),
          ...flags,
        ],
        folder,
        probe: () => commandOnce(direct, { ping: 1 }),
      });
    };
    const elected = async () => {
      while (!(await commandOnce(direct, { hello: 1 })).isWritablePrimary) await sleep(50);
    };

    await launch();
    if (!standalone)
      await commandOnce(direct, { replSetInitiate: { _id: "rs0", members: [{ _id: 0, host }] } });
    await elected();
    const password = randomBytes(8).toString("hex");
    if (auth) await commandOnce(direct, { createUser: "root", pwd: password, roles: ["root"] });

    /** Drops every connection, and comes back on the same port with the same data. */
    const restart = async () => {
      await running.stop();
      await launch();
      await elected();
    };
    const url = `mongodb://${auth ? `root:${password}@` : ""}${host}`;
    return { url, port, restart, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
