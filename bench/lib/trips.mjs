import { existsSync } from "node:fs";
import { join } from "node:path";
import { capture } from "../../scripts/lib/commands.mjs";
import { ROOT } from "../../scripts/lib/paths.mjs";
import { postgresBin, startPostgres } from "../../scripts/servers/postgres.mjs";
import { createChecks } from "./checksum.mjs";
import { formatCount } from "./report.mjs";

const GENERATOR = join(ROOT, "../shared/data/trips.sql");

// Wider than any number in the table, so that the cast does not round a wrong value into place.
const EXACT = "decimal(18,8)";
export const COMPARED_AS = {
  id: EXACT,
  vendor: EXACT,
  pickup: "timestamptz",
  dropoff: "timestamp",
  passengers: EXACT,
  distance: "double",
  fare: EXACT,
  tip: EXACT,
  paid: "boolean",
  zone: "text",
  note: "text",
  ref: "uuid",
};

/** Calls `use` with a table of this many trips, on a PostgreSQL that lasts as long as the call. */
export async function withTrips(
  rows,
  use,
  settings = { wal_level: "minimal", max_wal_senders: 0 },
) {
  if (!existsSync(GENERATOR)) {
    throw new Error(
      `${GENERATOR} is missing. It generates the benchmark's table, and is kept outside the ` +
        "repository: put the shared folder beside the checkout.",
    );
  }
  console.error(`Generating ${formatCount(rows)} trips`);
  const psql = join(await postgresBin(), "psql");
  const server = await startPostgres({ settings });
  try {
    const { url } = server;
    await capture(psql, [
      "-X",
      "-v",
      "ON_ERROR_STOP=1",
      "-v",
      `rows=${rows}`,
      "-f",
      GENERATOR,
      url,
    ]);
    // Or the server would write the new table out during a timed run.
    await server.query("checkpoint");
    const [{ server_version: version }] = await server.query("show server_version");
    const source = { psql, url, table: "trips", rows, version, query: server.query };
    // Read at the first check, so a scenario may change the table until then.
    let checks;
    const check = (kind) => async (copy, addedColumns) => {
      checks ??= await createChecks({ ...source, types: COMPARED_AS });
      return checks[kind](copy, addedColumns);
    };
    return await use({
      ...source,
      checkParquet: check("parquet"),
      checkSink: (sink, addedColumns) => check(sink.type)(sink, addedColumns),
    });
  } finally {
    await server.stop();
  }
}
