import { measureInTurn } from "../lib/measure.mjs";
import { formatCount, memoryTarget, reportResults } from "../lib/report.mjs";
import { rowprintToParquet } from "../lib/rowprint.mjs";
import { withTrips } from "../lib/trips.mjs";

export function run({ largeRows }) {
  return withTrips(largeRows, async (source) => {
    const results = await measureInTurn([rowprintToParquet(source)], { repeats: 1, warmUp: false });
    reportResults(`Memory, PostgreSQL to Parquet, ${formatCount(largeRows)} rows`, results);
    return [memoryTarget(results[0], largeRows)];
  });
}
