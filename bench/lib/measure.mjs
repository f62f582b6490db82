import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { capture } from "../../scripts/lib/commands.mjs";
import { readersPython } from "../../scripts/lib/readers.mjs";

/**
 * A contender is `{name, prepare, check}`. `prepare(folder)` is not timed, and gives the
 * `{command, args, env}` that is. `check(folder, stdout)` lists what is wrong with the result.
 * Resolves to a summary for each contender, in the same order.
 */
export async function measureInTurn(contenders, { repeats, warmUp = true }) {
  const runs = new Map(contenders.map((contender) => [contender, []]));
  for (let round = warmUp ? 0 : 1; round <= repeats; round++) {
    console.error(round === 0 ? "Warming up" : `Round ${round} of ${repeats}`);
    // Rotated, so that no tool always runs in the wake of the same other one.
    const first = round % contenders.length;
    for (const contender of [...contenders.slice(first), ...contenders.slice(0, first)]) {
      const run = await measureOnce(contender);
      if (round > 0) runs.get(contender).push(run);
    }
  }
  return contenders.map((contender) => summarise(contender.name, runs.get(contender)));
}

async function measureOnce({ prepare, check }) {
  const folder = await mkdtemp(join(tmpdir(), "rowprint-bench-"));
  try {
    const { command, args, env } = await prepare(folder);
    const meter = join(import.meta.dirname, "measure.py");
    const output = await capture(await readersPython(), [meter, command, ...args], {
      cwd: folder,
      // Not inherited: the developer's own settings and backends must not reach a tool.
      env: { PATH: process.env.PATH, HOME: folder, AWS_EC2_METADATA_DISABLED: "true", ...env },
    });
    const { stdout, ...cost } = JSON.parse(output);
    return { ...cost, problems: await check(folder, stdout) };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function summarise(name, runs) {
  const seconds = runs.map((run) => run.seconds);
  return {
    name,
    seconds: median(seconds),
    fastest: Math.min(...seconds),
    slowest: Math.max(...seconds),
    cpuSeconds: median(runs.map((run) => run.cpuSeconds)),
    megabytes: Math.max(...runs.map((run) => run.peakBytes)) / 1e6,
    problems: [...new Set(runs.flatMap((run) => run.problems))],
  };
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}
