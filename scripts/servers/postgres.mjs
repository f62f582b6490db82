import { existsSync, readdirSync } from "node:fs";
import { appendFile, chown, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Client, escapeLiteral } from "pg";
import { capture, findProgram } from "../lib/commands.mjs";
import { condaBin } from "../lib/conda.mjs";
import { createCertificates } from "./certificates.mjs";
import { freePort, launchServer } from "./server.mjs";

const DEBIAN_VERSIONS = "/usr/lib/postgresql";
const INITDB_FLAGS = ["--username=postgres", "--encoding=UTF8", "--locale=C", "--no-sync"];
const NOBODY = 65_534;

const DEFAULT_SETTINGS = {
  listen_addresses: "127.0.0.1",
  unix_socket_directories: "",
  wal_level: "logical",
  fsync: "off",
  timezone: "UTC",
  max_connections: 200,
  max_replication_slots: 40,
  max_wal_senders: 40,
};

const ACCESS_RULES = `
host all postgres 127.0.0.1/32 trust
host all all 127.0.0.1/32 scram-sha-256
`;

/** The folder that holds `postgres`, `initdb` and `psql`. */
export async function postgresBin() {
  const debianFolders = (existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [])
    .toSorted((a, b) => Number(b) - Number(a))
    .map((version) => join(DEBIAN_VERSIONS, version, "bin"));
  const installed = findProgram("postgres", debianFolders);
  return installed ? dirname(installed) : condaBin("postgresql=17");
}

/** Runs SQL on a connection of its own, and gives the rows of the last statement. */
export async function queryOnce(url, sql, values) {
  const client = new Client({ connectionString: url });
  await client.connect();
  try {
    return [await client.query(sql, values)].flat().at(-1).rows;
  } finally {
    await client.end();
  }
}

/**
 * Starts a new PostgreSQL on a free loopback port. The role `postgres` needs no password, and every
 * other role does. `tls` is `true`, or `{hosts}` to choose the names in the certificate.
 */
export async function startPostgres({ settings = {}, tls = false } = {}) {
  const bin = await postgresBin();
  // PostgreSQL refuses to run as root, and only some machines have a postgres account.
  const account = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  // Not in the checkout, which that account may be unable to enter.
  const folder = await mkdtemp(join(tmpdir(), "rowprint-postgres-"));
  let running;

  async function stop() {
    await running?.stop();
    await rm(folder, { recursive: true, force: true });
  }

  try {
    const caFile = await createCluster({ bin, folder, account, settings, tls });
    const port = await freePort();
    const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
    const launch = async () => {
      running = await launchServer({
        command: join(bin, "postgres"),
        args: ["-D", "data", "-p", String(port)],
        folder,
        account,
        // SIGTERM would wait for every client to leave.
        stopSignal: "SIGINT",
        probe: () => queryOnce(`${url}?sslmode=disable`, "select 1"),
      });
    };
    await launch();

    /** Drops every connection, and comes back on the same port with the same data. */
    const restart = async (whileStopped = async () => {}) => {
      await running.stop();
      await whileStopped({ bin, options: { ...account, cwd: folder } });
      await launch();
    };
    const query = (sql, values) => queryOnce(url, sql, values);
    return { url, port, caFile, query, restart, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Gives the certificate authority's file, if there is one. */
async function createCluster({ bin, folder, account, settings, tls }) {
  if (account) await chown(folder, account.uid, account.gid);
  await capture(join(bin, "initdb"), [...INITDB_FLAGS, "data"], { ...account, cwd: folder });

  const hosts = tls?.hosts ?? ["localhost", "127.0.0.1"];
  const files = tls ? await createCertificates(folder, hosts, account) : undefined;
  const ssl = files && { ssl: "on", ssl_cert_file: files.certFile, ssl_key_file: files.keyFile };
  const lines = Object.entries({ ...DEFAULT_SETTINGS, ...ssl, ...settings }).map(
    ([name, value]) => `${name} = ${escapeLiteral(String(value))}\n`,
  );
  await appendFile(join(folder, "data/postgresql.conf"), lines.join(""));
  await writeFile(join(folder, "data/pg_hba.conf"), ACCESS_RULES);
  return files?.caFile;
}
