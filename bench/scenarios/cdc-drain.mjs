import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { capture } from "../../scripts/lib/commands.mjs";
import { measureInTurn } from "../lib/measure.mjs";
import { costTarget, formatCount, memoryTarget, reportResults } from "../lib/report.mjs";
import { ID_COLUMNS, mirroring } from "../lib/rowprint.mjs";
import { createSink } from "../lib/sinks.mjs";
import { withTrips } from "../lib/trips.mjs";

const PER_TRANSACTION = 1000;

/** Of every five changes, three update, one deletes and one inserts. So the table's ids stay one range. */
async function change({ query, table, rows }, round) {
  const fifth = PER_TRANSACTION / 5;
  const [first, next] = [((round - 1) * rows) / 5, ((round - 1) * rows) / 5 + rows];
  await query(`do $$ begin for n in 0..${rows / PER_TRANSACTION - 1} loop
    update ${table} set fare = fare + 1, note = 'round ${round}'
      where id > ${first + rows / 5} + n * ${3 * fifth} and id <= ${first + rows / 5} + (n + 1) * ${3 * fifth};
    with gone as (
      delete from ${table} where id > ${first} + n * ${fifth} and id <= ${first} + (n + 1) * ${fifth} returning *)
    insert into ${table}
      select id - ${first} + ${next}, vendor, pickup, dropoff, passengers, distance, fare, tip, paid, zone, note, ref from gone;
    commit;
  end loop; end $$`);
  await query(`vacuum analyze ${table}`);
  await query("checkpoint");
  return (await query("select pg_logical_emit_message(true, 'round', '')::text as lsn"))[0].lsn;
}

async function compare(source, folder, repeats) {
  const { query, url, psql, table } = source;
  const sink = await createSink("duckdb", source, folder);
  const mirror = await mirroring(source, sink, folder);
  await capture(mirror.command, mirror.args, { env: { ...process.env, ...mirror.env } });
  await query(`create publication peer for table ${table}`);
  await query("select pg_create_logical_replication_slot('peer', 'pgoutput')");

  // Both read the same changes, each through its own slot. Whichever goes first has them made.
  const ends = [];
  const turns = { rowprint: 0, peer: 0 };
  const endOfRound = async (who) => (ends[++turns[who]] ??= await change(source, turns[who]));
  const rowprint = {
    name: "rowprint",
    prepare: () => endOfRound("rowprint").then(() => mirror),
    check: () => (turns.rowprint > repeats ? source.checkSink(sink, ID_COLUMNS) : []),
  };
  const peer = {
    name: "pg_recvlogical to /dev/null",
    prepare: async () => ({
      command: join(dirname(psql), "pg_recvlogical"),
      args: [
        ...`--slot peer --start --no-loop --file /dev/null -o proto_version=1 -o publication_names=peer`.split(
          " ",
        ),
        `--dbname=${url}`,
        `--endpos=${await endOfRound("peer")}`,
      ],
    }),
    async check() {
      const [{ unread }] = await query(
        "select count(*)::int as unread from pg_logical_slot_peek_binary_changes('peer', null, 1, 'proto_version', '1', 'publication_names', 'peer')",
      );
      return unread === 0 ? [] : ["changes were left unread"];
    },
  };
  return measureInTurn([rowprint, peer], { repeats });
}

export async function run({ rows, repeats }) {
  if (rows % PER_TRANSACTION !== 0)
    throw new Error(`--rows must be a multiple of ${PER_TRANSACTION}`);
  const folder = await mkdtemp(join(tmpdir(), "rowprint-bench-"));
  try {
    const results = await withTrips(rows, (source) => compare(source, folder, repeats), {
      max_wal_size: "8GB",
    });
    reportResults(`${formatCount(rows)} changes from PostgreSQL's log into DuckDB`, results);
    return [costTarget(results[0], results[1], 3), memoryTarget(results[0], rows)];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
