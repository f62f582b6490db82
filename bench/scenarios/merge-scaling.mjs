import { measureInTurn } from "../lib/measure.mjs";
import { withChangingTrips } from "../lib/merges.mjs";
import { costTarget, formatCount, labelled, reportResults } from "../lib/report.mjs";
import { rowprintLoader } from "../lib/rowprint.mjs";
import { SINK_NAMES } from "../lib/sinks.mjs";

const CHANGES = 1000;

/** A summary for each sink. */
function mergeInto(rows, repeats) {
  return withChangingTrips({ rows, changes: CHANGES, repeats }, ({ source, merging }) => {
    const loader = { ...rowprintLoader(source), name: `rowprint into ${formatCount(rows)} rows` };
    return measureInTurn(
      Object.keys(SINK_NAMES).map((type) => merging(loader, type)),
      { repeats },
    );
  });
}

export async function run({ rows, largeRows, repeats }) {
  const small = await mergeInto(rows, repeats);
  const large = await mergeInto(largeRows, repeats);
  return Object.values(SINK_NAMES).map((sinkName, index) => {
    const title = `${formatCount(CHANGES)} changes on ${sinkName}`;
    reportResults(title, [small[index], large[index]]);
    if (large[index].problems.length > 0) throw new Error("rowprint's result is wrong");
    return labelled(
      `${title}, into ${formatCount(largeRows)} rows`,
      costTarget(large[index], small[index], 3),
    );
  });
}
