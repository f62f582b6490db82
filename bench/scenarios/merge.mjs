import { measureInTurn } from "../lib/measure.mjs";
import { withChangingTrips } from "../lib/merges.mjs";
import { formatCount, labelled, leadTarget, reportResults } from "../lib/report.mjs";
import { rowprintLoader } from "../lib/rowprint.mjs";
import { SINK_NAMES } from "../lib/sinks.mjs";
import { installPeers, LOADERS } from "../peers/registry.mjs";

export async function run({ rows, repeats, peers }) {
  const changes = Math.ceil(rows / 10);
  const dlts = peers.filter((peer) => peer.startsWith("dlt-"));
  const targets = [];
  for (const [sinkType, sinkName] of Object.entries(SINK_NAMES)) {
    const results = await withChangingTrips(
      { rows, changes, repeats },
      async ({ source, merging }) => {
        const installed = await installPeers(LOADERS, dlts, source);
        const loaders = [rowprintLoader(source), ...installed.values()];
        return measureInTurn(
          loaders.map((loader) => merging(loader, sinkType)),
          { repeats },
        );
      },
    );
    const title = `${formatCount(changes)} changes into ${formatCount(rows)} rows on ${sinkName}`;
    reportResults(title, results);
    const [rowprint, ...others] = results;
    targets.push(...others.map((other) => labelled(title, leadTarget(rowprint, other))));
  }
  return targets;
}
