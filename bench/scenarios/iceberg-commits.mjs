import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { capture } from "../../scripts/lib/commands.mjs";
import { BIN } from "../../scripts/lib/paths.mjs";
import { readersPython } from "../../scripts/lib/readers.mjs";
import { readIceberg } from "../lib/iceberg.mjs";
import { median } from "../lib/measure.mjs";
import { printTable } from "../lib/report.mjs";

const COMMITS = 500;
const ROWS = 100;
/** Of a merge's rows, these change rows of earlier loads. */
const UPDATES = 10;
const SAMPLES = 9;

const COUNT = `import sys, pyarrow.parquet as pq
ids = pq.read_table(sys.argv[1])["id"]
print(len(ids), len(ids.unique()))`;

/** A table that takes one small load after another, from the library or from the command line. */
async function growing(folder, table, mode) {
  const { run: runManifest } = await import("../../dist/index.js");
  const path = join(folder, `${table}.csv`);
  const manifest = {
    name: table,
    source: { type: "file", path },
    sink: {
      type: "iceberg",
      path: join(folder, "lake"),
      table,
      strategy: { mode, unique_key: "id" },
    },
  };
  await writeFile(`${path}.json`, JSON.stringify(manifest));
  const ways = {
    library: () => runManifest(manifest, { project: folder, folder }),
    cli: () =>
      capture(process.execPath, [BIN, "run", `${path}.json`], {
        env: { ROWPRINT_PROJECT: folder },
      }),
  };
  let [rows, loads] = [0, 0];
  return {
    rows: () => rows,
    async load(way) {
      const changed = mode === "incremental_merge" && rows > 0 ? UPDATES : 0;
      const ids = Array.from({ length: ROWS }, (_, at) =>
        at < changed ? ((loads * UPDATES + at) * 7919) % rows : rows + at - changed,
      );
      await writeFile(path, `id,load\n${ids.map((id) => `${id},${loads}\n`).join("")}`);
      [rows, loads] = [rows + ROWS - changed, loads + 1];
      const start = performance.now();
      await ways[way]();
      return performance.now() - start;
    },
  };
}

async function measure(folder, mode) {
  console.error(`${COMMITS} loads under ${mode}`);
  const old = await growing(folder, mode, mode);
  for (let count = 0; count < COMMITS; count++) await old.load("library");
  const results = [];
  for (const way of ["library", "cli"]) {
    // In turn, so that both meet the same machine and equally warm code.
    const [first, later] = [[], []];
    for (let sample = 0; sample < SAMPLES; sample++) {
      first.push(await (await growing(folder, `${mode}_${way}_${sample}`, mode)).load(way));
      later.push(await old.load(way));
    }
    results.push({ mode, way, first: median(first), later: median(later) });
  }
  const read = await readIceberg(join(folder, "lake/default", mode));
  const counts = await capture(await readersPython(), ["-c", COUNT, read]);
  if (counts.trim() !== `${old.rows()} ${old.rows()}`)
    throw new Error(`Rows and keys are ${counts}, not ${old.rows()}`);
  return results;
}

export async function run() {
  const folder = await mkdtemp(join(tmpdir(), "rowprint-bench-"));
  try {
    const results = [
      ...(await measure(folder, "incremental_append")),
      ...(await measure(folder, "incremental_merge")),
    ];
    const ratio = ({ first, later }) => (later / first).toFixed(2);
    printTable(
      `A load of ${ROWS} rows into Iceberg`,
      ["Strategy", "Run from", "First load, ms", `After ${COMMITS}, ms`, "Ratio"],
      results.map((it) => [it.mode, it.way, it.first.toFixed(0), it.later.toFixed(0), ratio(it)]),
    );
    return results.map((it) => ({
      goal: `After ${COMMITS} commits, at most twice the first: ${it.mode}, ${it.way}`,
      measured: `${ratio(it)} times as long`,
      met: it.later <= 2 * it.first,
    }));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
