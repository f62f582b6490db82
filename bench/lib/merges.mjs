import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSink } from "./sinks.mjs";
import { withTrips } from "./trips.mjs";

const CURSOR = "pickup";

/** Updates rows spread evenly over the key, other ones in each round, and moves them past the cursor. */
async function change({ query, table, rows }, changes, round) {
  const stride = Math.floor(rows / changes);
  await query(
    `update ${table} set fare = fare + 1, note = 'round ${round}',
       ${CURSOR} = (select max(${CURSOR}) from ${table}) + (n + 1) * interval '1 ms'
     from generate_series(0, ${changes - 1}) n where id = n * ${stride} + ${round % stride} + 1`,
  );
  await query(`vacuum analyze ${table}`);
}

/**
 * Calls `use` with the trips, and with `merging(loader, sinkType)`, which gives a contender. All of
 * them must go to one `measureInTurn`: its warm-up is their first load, and each round a merge.
 */
export function withChangingTrips({ rows, changes, repeats }, use) {
  if (changes > rows) throw new Error(`${changes} changes need at least as many rows`);
  return withTrips(rows, async (source) => {
    await source.query(`create index on ${source.table} (${CURSOR})`);
    const root = await mkdtemp(join(tmpdir(), "rowprint-merges-"));
    let changedFor = 0;

    function merging(loader, sinkType) {
      let round = -1;
      let folder, sink;
      return {
        name: loader.name,
        async prepare() {
          round += 1;
          folder ??= await mkdtemp(join(root, "state-"));
          sink ??= await createSink(sinkType, source, folder);
          if (changedFor < round) await change(source, changes, (changedFor = round));
          await source.query("checkpoint");
          return loader.command(sink, folder, CURSOR);
        },
        // A change that any round lost is still missing after the last.
        check: () => (round === repeats ? source.checkSink(sink, loader.idColumns) : []),
      };
    }

    try {
      return await use({ source, merging });
    } finally {
      await rm(root, { recursive: true, force: true });
    }
  });
}
