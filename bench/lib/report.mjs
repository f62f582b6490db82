const MEMORY_LIMIT_MB = 600;

export const formatCount = (count) => count.toLocaleString("en-US");

/** Prints summaries, rowprint's first. A fast wrong answer from rowprint is a failure. */
export function reportResults(title, results) {
  const [rowprint] = results;
  const seconds = (value) => value.toFixed(value < 1 ? 3 : 2);
  printTable(
    title,
    ["Tool", "Median s", "Range s", "Time / rowprint's", "CPU s", "Peak MB", "Result"],
    results.map((result) => [
      result.name,
      seconds(result.seconds),
      `${seconds(result.fastest)} to ${seconds(result.slowest)}`,
      (result.seconds / rowprint.seconds).toFixed(2),
      seconds(result.cpuSeconds),
      result.megabytes.toFixed(0),
      result.problems.join("; ") || "correct",
    ]),
  );
  if (rowprint.problems.length > 0) throw new Error("rowprint's result is wrong");
}

export function memoryTarget(result, rows) {
  return {
    goal: `Under ${MEMORY_LIMIT_MB} MB at ${formatCount(rows)} rows`,
    measured: `${result.megabytes.toFixed(0)} MB`,
    met: result.megabytes < MEMORY_LIMIT_MB,
  };
}

export function costTarget(result, { name, seconds }, most) {
  const cost = result.seconds / seconds;
  return {
    goal: `At most ${most} times as long as ${name}`,
    measured: `${cost.toFixed(2)} times as long`,
    met: cost <= most,
  };
}

/** With no `least`, any lead will do. */
export function leadTarget(result, { name, seconds }, least) {
  const lead = seconds / result.seconds;
  return {
    goal: least ? `At least ${least} times as fast as ${name}` : `Faster than ${name}`,
    measured: `${lead.toFixed(2)} times as fast`,
    met: least ? lead >= least : lead > 1,
  };
}

/** Says which load the target is about, where several have the same goal. */
export const labelled = (label, target) => ({ ...target, goal: `${label}: ${target.goal}` });

export function printTargets(targets) {
  if (targets.length === 0) return;
  printTable(
    "Targets",
    ["Target", "Measured", "Verdict"],
    targets.map(({ goal, measured, met }) => [goal, measured, met ? "met" : "MISSED"]),
  );
}

/** Markdown, so that it can be pasted into docs/benchmarks.md. */
export function printTable(title, header, rows) {
  const widths = header.map((_, index) =>
    Math.max(...[header, ...rows].map((row) => row[index].length)),
  );
  const line = (row) => `| ${row.map((cell, index) => cell.padEnd(widths[index])).join(" | ")} |`;
  const rule = widths.map((width) => "-".repeat(width));
  console.log(["", title, "", ...[header, rule, ...rows].map(line), ""].join("\n"));
}
