import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startMysql } from "../../scripts/servers/mysql.mjs";
import { createParquetCheck } from "../lib/checksum.mjs";
import { measureInTurn } from "../lib/measure.mjs";
import { formatCount, labelled, leadTarget, memoryTarget, reportResults } from "../lib/report.mjs";
import { rowprintToParquet } from "../lib/rowprint.mjs";
import { COMPARED_AS } from "../lib/trips.mjs";
import { installPeers, PEERS } from "../peers/registry.mjs";

/** The PostgreSQL scenarios' table, in MySQL's nearest types. */
const generator = (rows) => `
  set sql_log_bin = 0; create database bench; use bench; set cte_max_recursion_depth = ${rows};
  create table trips (
    id bigint primary key, vendor int, pickup timestamp(6), dropoff datetime(6), passengers smallint, distance double,
    fare decimal(10,2), tip decimal(10,2), paid boolean, zone varchar(20), note text, ref char(36));
  insert into trips
  with recursive numbers (i) as (select 1 union all select i + 1 from numbers where i < ${rows})
  select i, i % 7, timestamp '2024-01-01 00:00:00' + interval i * 1000123 microsecond,
    timestamp '2024-01-01 00:00:00' + interval i * 1500000 microsecond, i % 6, (i % 9973) / 97e0, (i % 100000) / 100,
    (i % 997) / 100, i % 3 = 0, concat('zone ', i % 263), if(i % 10 <> 0, left(sha2(i, 256), 32), null),
    bin_to_uuid(unhex(left(sha2(i * 7, 256), 32)))
  from numbers;
  analyze table trips`;

/** The server writes the table out itself, for each copy to be compared with. */
async function checkFor(server, folder) {
  const csv = join(folder, "trips.csv");
  const columns = Object.keys(COMPARED_AS).map((name) => `coalesce(concat(${name}), '')`);
  await server.query(
    `select ${columns.join()} from bench.trips into outfile ? fields terminated by ','`,
    [csv],
  );
  return createParquetCheck({ csv, types: COMPARED_AS });
}

export async function run({ rows, repeats, peers }) {
  console.error(`Generating ${formatCount(rows)} trips`);
  const folder = await mkdtemp(join(tmpdir(), "rowprint-bench-"));
  let server;
  try {
    server = await startMysql({
      settings: {
        innodb_buffer_pool_size: "1G",
        loose_innodb_redo_log_capacity: "1G",
        default_time_zone: "+00:00",
        secure_file_priv: folder,
      },
    });
    await server.query(generator(rows));
    const [[version]] = await server.query("select version()");
    const checkParquet = await checkFor(server, folder);
    const source = {
      type: "mysql",
      url: `${server.url}bench`,
      schema: "bench",
      table: "trips",
      checkParquet,
    };

    const installed = await installPeers(
      PEERS,
      peers.filter((name) => name.startsWith("dlt")),
      source,
    );
    const results = await measureInTurn([rowprintToParquet(source), ...installed.values()], {
      repeats,
    });
    reportResults(`MySQL ${version} to Parquet, ${formatCount(rows)} rows`, results);
    const [rowprint, ...others] = results;
    return [
      ...others.map((other) => leadTarget(rowprint, other, 2)),
      memoryTarget(rowprint, rows),
    ].map((target) => labelled("MySQL", target));
  } finally {
    await server?.stop();
    await rm(folder, { recursive: true, force: true });
  }
}
