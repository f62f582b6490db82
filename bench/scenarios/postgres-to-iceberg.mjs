import { availableParallelism } from "node:os";
import { measureInTurn } from "../lib/measure.mjs";
import {
  costTarget,
  formatCount,
  leadTarget,
  memoryTarget,
  reportResults,
} from "../lib/report.mjs";
import { rowprintToIceberg, rowprintToParquet } from "../lib/rowprint.mjs";
import { withTrips } from "../lib/trips.mjs";
import { ICEBERG_PEERS, installPeers } from "../peers/registry.mjs";

const OLAKE = { rowsASecond: 580_113, cores: 64 };

export function run({ rows, repeats, peers }) {
  return withTrips(rows, async (source) => {
    const wanted = peers.filter((name) => name in ICEBERG_PEERS);
    const installed = await installPeers(ICEBERG_PEERS, wanted, source);
    const toParquet = { ...rowprintToParquet(source), name: "rowprint to Parquet" };
    const results = await measureInTurn(
      [rowprintToIceberg(source), toParquet, ...installed.values()],
      { repeats },
    );
    reportResults(`PostgreSQL ${source.version} to Iceberg, ${formatCount(rows)} rows`, results);

    const [rowprint, parquet, ...others] = results;
    const perCore = (rate, cores) => formatCount(Math.round(rate / cores / 100) * 100);
    console.log(
      `${perCore(rows / rowprint.seconds, availableParallelism())} rows a second for each core, with the server on the same cores.`,
      `OLake publishes ${perCore(OLAKE.rowsASecond, OLAKE.cores)}, for another table on other hardware.`,
    );
    return [
      costTarget(rowprint, parquet, 1.2),
      ...others.map((other) => leadTarget(rowprint, other, 3)),
      memoryTarget(rowprint, rows),
    ];
  });
}
