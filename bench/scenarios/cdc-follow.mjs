import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DuckDBInstance } from "@duckdb/node-api";
import { Client } from "pg";
import { queryOnce } from "../../scripts/servers/postgres.mjs";
import { formatCount, printTable } from "../lib/report.mjs";
import { ID_COLUMNS, mirroring } from "../lib/rowprint.mjs";
import { createSink, SINK_NAMES } from "../lib/sinks.mjs";
import { withTrips } from "../lib/trips.mjs";

const SECONDS = 30;
const PER_SECOND = 1000;
const PER_TRANSACTION = 10;
const POLL_MS = 50;
const PATIENCE_MS = 300_000;
const LIMIT_SECONDS = 2;

/** The highest id that another program sees. None while the table is missing, or the file is locked. */
async function highestId(sink) {
  const sql = `select max(id)::int as id from ${sink.table}`;
  if (sink.type === "postgres") return (await queryOnce(sink.url, sql))[0].id;
  const settings = {
    access_mode: "read_only",
    autoinstall_known_extensions: "false",
    threads: "1",
  };
  const database = await DuckDBInstance.create(sink.path, settings);
  const connection = await database.connect();
  try {
    return (await connection.runAndReadAll(sql)).getRowObjects()[0].id;
  } finally {
    connection.closeSync();
    database.closeSync();
  }
}

/** Polls until the sink has `last`, and gives each id that it saw, with the time. */
async function watch(sink, last) {
  const sightings = [];
  const deadline = performance.now() + PATIENCE_MS;
  for (let id = 0; id < last; await sleep(POLL_MS)) {
    if (performance.now() > deadline) throw new Error(`The sink never showed the id ${last}`);
    id = await highestId(sink).catch(() => 0);
    sightings.push({ id, at: performance.now() });
  }
  return sightings;
}

/** Each transaction is half updates, spread over the key, and half inserts. Its last id marks it. */
async function write({ url, table, rows }, transactions) {
  const half = PER_TRANSACTION / 2;
  const client = new Client({ connectionString: url });
  await client.connect();
  const commits = [];
  const start = performance.now();
  for (let number = 0; number < transactions; number++) {
    await sleep(
      Math.max(0, start + (number * PER_TRANSACTION * 1000) / PER_SECOND - performance.now()),
    );
    const ids = Array.from({ length: half }, (_, at) => (((number * half + at) * 7919) % rows) + 1);
    const id = rows + (number + 1) * half;
    await client.query(`update ${table} set fare = fare + 1 where id in (${ids.join(", ")});
      insert into ${table} (id, zone) select generate_series(${id - half + 1}, ${id}), 'new'`);
    commits.push({ id, at: performance.now() });
  }
  await client.end();
  return commits;
}

async function follow(source, sinkType, folder) {
  const sink = await createSink(sinkType, source, folder);
  const { command, args, env } = await mirroring(source, sink, folder);
  const child = spawn(command, [...args, "--follow"], { env, stdio: "ignore" });
  const exit = once(child, "exit");
  const transactions = (SECONDS * PER_SECOND) / PER_TRANSACTION;
  let commits, sightings;
  try {
    await watch(sink, source.rows);
    [commits, sightings] = await Promise.all([
      write(source, transactions),
      watch(sink, source.rows + (transactions * PER_TRANSACTION) / 2),
    ]);
  } finally {
    child.kill("SIGTERM");
    await exit;
  }
  const problems = await source.checkSink(sink, ID_COLUMNS);
  if (problems.length > 0) throw new Error(`rowprint's result is wrong: ${problems.join("; ")}`);
  const delays = commits
    .map(({ id, at }) => (sightings.find((seen) => seen.id >= id).at - at) / 1000)
    .toSorted((a, b) => a - b);
  const [median, most, all] = [0.5, 0.95, 1].map(
    (share) => delays[Math.ceil(share * delays.length) - 1],
  );
  const rate = ((transactions - 1) * PER_TRANSACTION * 1000) / (commits.at(-1).at - commits[0].at);
  return { name: SINK_NAMES[sinkType], rate, median, most, all };
}

export async function run({ rows }) {
  const results = [];
  for (const sinkType of Object.keys(SINK_NAMES)) {
    const folder = await mkdtemp(join(tmpdir(), "rowprint-bench-"));
    try {
      results.push(await withTrips(rows, (source) => follow(source, sinkType, folder), {}));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
  printTable(
    `Seconds from commit to visible under --follow, in a mirror of ${formatCount(rows)} rows`,
    ["Sink", "Changes a second", "Median", "95%", "Slowest"],
    results.map(({ name, rate, median, most, all }) => [
      name,
      rate.toFixed(0),
      ...[median, most, all].map((seconds) => seconds.toFixed(2)),
    ]),
  );
  return results.map(({ name, most }) => ({
    goal: `${name}: 95% of changes visible within ${LIMIT_SECONDS} s`,
    measured: `${most.toFixed(2)} s`,
    met: most <= LIMIT_SECONDS,
  }));
}
