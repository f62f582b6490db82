import { measureInTurn } from "../lib/measure.mjs";
import { formatCount, memoryTarget, reportResults } from "../lib/report.mjs";
import { rowprintToParquet } from "../lib/rowprint.mjs";
import { withTrips } from "../lib/trips.mjs";
import { PEERS } from "../peers/registry.mjs";

const TARGET_ROWS = 1_000_000;

export function run({ rows, repeats, peers }) {
  return withTrips(rows, async (source) => {
    const installed = new Map();
    for (const peer of peers) {
      try {
        installed.set(peer, await PEERS[peer](source));
      } catch (error) {
        console.log(`${peer} is left out, and its target is not judged: ${error.message}`);
      }
    }

    const contenders = [rowprintToParquet(source), ...installed.values()];
    const results = await measureInTurn(contenders, { repeats });
    reportResults(`PostgreSQL ${source.version} to Parquet, ${formatCount(rows)} rows`, results);
    if (rows !== TARGET_ROWS) {
      console.log(`The speed targets are set for ${formatCount(TARGET_ROWS)} rows, not this size.`);
    }

    const [rowprint, ...others] = results;
    return [
      ...[...installed.keys()].map((peer, index) => speedTarget(peer, rowprint, others[index])),
      memoryTarget(rowprint, rows),
    ];
  });
}

function speedTarget(peer, rowprint, { name, seconds }) {
  if (peer === "copy") {
    const cost = rowprint.seconds / seconds;
    const measured = `${cost.toFixed(2)} times as long`;
    return { goal: `At most 2.5 times as long as ${name}`, measured, met: cost <= 2.5 };
  }
  const lead = seconds / rowprint.seconds;
  const measured = `${lead.toFixed(2)} times as fast`;
  return peer === "dlt-pyarrow"
    ? { goal: `At least 4 times as fast as ${name}`, measured, met: lead >= 4 }
    : { goal: `Faster than ${name}`, measured, met: lead > 1 };
}
