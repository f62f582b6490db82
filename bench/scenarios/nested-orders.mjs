import { execFileSync } from "node:child_process";
import { mkdtemp, open, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { capture } from "../../scripts/lib/commands.mjs";
import { BIN, ROOT } from "../../scripts/lib/paths.mjs";
import { readersPython } from "../../scripts/lib/readers.mjs";
import { measureInTurn } from "../lib/measure.mjs";
import { formatCount, reportResults } from "../lib/report.mjs";
import { dltNested } from "../peers/dlt.mjs";

const GENERATOR = join(ROOT, "../shared/data/orders.mjs");
const SUMS = join(import.meta.dirname, "../lib/orders.py");

/** Writes the orders, and gives a function that lists how a loaded database differs from them. */
async function generate(path, count) {
  const output = await open(path, "w");
  execFileSync(process.execPath, [GENERATOR, String(count)], {
    stdio: ["ignore", output.fd, "inherit"],
  });
  await output.close();
  const python = await readersPython();
  const expected = await capture(python, [SUMS, path]);
  return async (folder, ...idColumns) => {
    const loaded = await capture(python, [SUMS, join(folder, "out.duckdb"), ...idColumns]);
    return loaded === expected ? [] : ["its tables do not add up to the orders"];
  };
}

function rowprint(path, check) {
  const options = { normalization: { nested: { enabled: true } } };
  const manifest = {
    source: { type: "file", path },
    sink: { type: "duckdb", path: "out.duckdb", table: "raw.orders", options },
  };
  return {
    name: "rowprint",
    async prepare(folder) {
      await writeFile(join(folder, "bench.json"), JSON.stringify(manifest));
      const env = { ROWPRINT_PROJECT: folder };
      return { command: process.execPath, args: [BIN, "run", "bench.json"], env };
    },
    check: (folder) => check(folder, "__rowprint__row_id", "__rowprint__parent_row_id"),
  };
}

export async function run({ orders, repeats }) {
  const folder = await mkdtemp(join(tmpdir(), "rowprint-orders-"));
  try {
    const path = join(folder, "orders.jsonl");
    const check = await generate(path, orders);
    const [ours, dlt] = await measureInTurn([rowprint(path, check), await dltNested(path, check)], {
      repeats,
    });
    reportResults(`${formatCount(orders)} nested orders to DuckDB`, [ours, dlt]);

    const checkLarge = await generate(path, orders * 10);
    const [large] = await measureInTurn([rowprint(path, checkLarge)], {
      repeats: 1,
      warmUp: false,
    });
    reportResults(`${formatCount(orders * 10)} nested orders to DuckDB`, [large]);

    const [lead, growth] = [dlt.seconds / ours.seconds, large.seconds / ours.seconds];
    return [
      {
        goal: `At least 4 times as fast as ${dlt.name}`,
        measured: `${lead.toFixed(2)} times as fast`,
        met: lead >= 4,
      },
      {
        goal: "Ten times the orders in at most 12 times as long",
        measured: `${growth.toFixed(2)} times as long`,
        met: growth <= 12,
      },
      {
        goal: "Ten times the orders in under 1000 MB",
        measured: `${large.megabytes.toFixed(0)} MB`,
        met: large.megabytes < 1000,
      },
    ];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
