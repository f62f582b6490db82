import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { createConnection } from "mysql2/promise";
import { cachedFolder } from "../lib/cache.mjs";
import { capture } from "../lib/commands.mjs";
import { condaBin } from "../lib/conda.mjs";
import { createCertificates } from "./certificates.mjs";
import { freePort, launchServer } from "./server.mjs";

/** They make a server small and quick. What it logs, and how, stays as MySQL has it by default. */
const DEFAULT_SETTINGS = {
  bind_address: "127.0.0.1",
  socket: "mysql.sock",
  mysqlx: "OFF",
  // MySQL's own default, which conda-forge's build changes.
  character_set_server: "utf8mb4",
  collation_server: "utf8mb4_0900_ai_ci",
  performance_schema: "OFF",
  innodb_doublewrite: "OFF",
  innodb_flush_log_at_trx_commit: 2,
  innodb_flush_method: "nosync",
  innodb_use_native_aio: "OFF",
  loose_innodb_redo_log_capacity: "16M",
  sync_binlog: 0,
  max_connections: 300,
};

/** All that change data capture needs beyond the defaults; and with transaction ids. */
export const FOR_CAPTURE = { binlog_row_metadata: "FULL" };
export const WITH_GTIDS = { ...FOR_CAPTURE, gtid_mode: "ON", enforce_gtid_consistency: "ON" };

const optionsOf = (settings) => [
  "--no-defaults",
  ...Object.entries({ ...DEFAULT_SETTINGS, ...settings }).map(
    ([name, value]) => `--${name}=${value}`,
  ),
  // It runs as root only if told to.
  ...(process.getuid?.() === 0 ? [`--user=${userInfo().username}`] : []),
];

/** Installs the server, and an empty data folder to copy, which saves each start several seconds. */
export async function installMysql() {
  const version = process.env.ROWPRINT_TEST_MYSQL_VERSION ?? "8.4";
  const command = join(await condaBin(`mysql-server=${version}`), "mysqld");
  const template = await cachedFolder({
    name: "mysql-data",
    recipe: [command, ...optionsOf({})].join(" "),
    async install(folder) {
      const datadir = join(folder, "data");
      await capture(command, [...optionsOf({ datadir }), "--initialize-insecure"], { cwd: folder });
      // Without it, each copy makes up a server UUID of its own.
      await rm(join(datadir, "auto.cnf"));
    },
  });
  return { command, template };
}

/** A session in which values come as text, and a call may hold several statements. */
export function connectMysql(uri) {
  return createConnection({
    uri,
    multipleStatements: true,
    rowsAsArray: true,
    typeCast: (field) => field.string("utf8"),
  });
}

/** Runs SQL on a connection of its own, and gives the rows of the last statement as lists of text. */
export async function queryMysql(url, sql, values) {
  const connection = await connectMysql(url);
  try {
    const [results, fields] = await connection.query(sql, values);
    const isSeveral = fields?.some((each) => each === undefined || Array.isArray(each));
    return isSeveral ? results.at(-1) : results;
  } finally {
    connection.destroy();
  }
}

/**
 * Starts a new MySQL on a free loopback port, where `root` needs no password. `tls` lists the names
 * for a certificate; without it the server makes its own.
 */
export async function startMysql({ settings = {}, tls } = {}) {
  const { command, template } = await installMysql();
  const folder = await mkdtemp(join(tmpdir(), "rowprint-mysql-"));
  let running;

  async function stop() {
    await running?.stop();
    await rm(folder, { recursive: true, force: true });
  }

  try {
    const files = tls && (await createCertificates(folder, tls));
    const ssl = files && { ssl_cert: files.certFile, ssl_key: files.keyFile };
    const port = await freePort();
    const datadir = join(folder, "data");
    await cp(join(template, "data"), datadir, { recursive: true });
    const args = optionsOf({ datadir, port, ...ssl, ...settings });

    const url = `mysql://root@127.0.0.1:${port}/`;
    const query = (sql, values) => queryMysql(url, sql, values);
    const launch = async () => {
      // A clean shutdown takes seconds, and a crash is the harder case for what reads the log.
      running = await launchServer({
        command,
        args,
        folder,
        stopSignal: "SIGKILL",
        probe: () => query("select 1"),
      });
    };
    await launch();

    /** Kills it, and comes back on the same port with the same data. */
    const restart = async () => {
      await running.stop();
      await launch();
    };
    return { url, port, caFile: files?.caFile, query, restart, stop, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
