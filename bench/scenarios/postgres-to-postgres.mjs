import { measureInTurn } from "../lib/measure.mjs";
import { costTarget, formatCount, labelled, leadTarget, reportResults } from "../lib/report.mjs";
import { rowprintLoader } from "../lib/rowprint.mjs";
import { copyingToPostgres } from "../lib/sinks.mjs";
import { withTrips } from "../lib/trips.mjs";
import { installPeers, LOADERS } from "../peers/registry.mjs";

export function run({ rows, repeats, peers }) {
  return withTrips(rows, async (source) => {
    const installed = await installPeers(LOADERS, peers, source);
    const results = await measureInTurn(
      [rowprintLoader(source), ...installed.values()].map((each) =>
        copyingToPostgres(each, source),
      ),
      { repeats },
    );
    reportResults(`PostgreSQL ${source.version} to PostgreSQL, ${formatCount(rows)} rows`, results);

    const [rowprint, ...others] = results;
    return [...installed.keys()]
      .map((peer, index) =>
        peer === "copy"
          ? costTarget(rowprint, others[index], 2.5)
          : leadTarget(rowprint, others[index]),
      )
      .map((target) => labelled(`${formatCount(rows)} rows to PostgreSQL`, target));
  });
}
