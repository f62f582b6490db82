import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { capture } from "../../scripts/lib/commands.mjs";
import { BIN } from "../../scripts/lib/paths.mjs";
import { printTable } from "../lib/report.mjs";
import { CORPUS, isMatch, readCases } from "../lib/sql-cases.mjs";
import { sqlglotPairs } from "../peers/sqlglot.mjs";

/** As a user would: the command, in an empty project. */
async function rowprintPairs({ sql, dialect }) {
  const folder = await mkdtemp(join(tmpdir(), "rowprint-bench-"));
  try {
    await writeFile(join(folder, "case.sql"), sql);
    const args = [BIN, "import", "sql", "case.sql", "--dialect", dialect, "--json"];
    const output = await capture(process.execPath, args, {
      cwd: folder,
      env: { ROWPRINT_PROJECT: folder },
    });
    return JSON.parse(output)
      .edges.filter(({ to }) => to.column !== null)
      .map(({ from, to }) => [from, to].map(({ name, column }) => `${name}.${column}`));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export async function run() {
  if (!existsSync(CORPUS)) {
    console.log(`sql-lineage is left out: no cases at ${CORPUS}. Set ROWPRINT_SQL_CASES.`);
    return [];
  }
  const cases = readCases(CORPUS);
  const ours = [];
  for (const each of cases) ours.push(await rowprintPairs(each));
  const scores = Object.entries({ rowprint: ours, sqlglot: await sqlglotPairs(CORPUS) }).map(
    ([name, answers]) => {
      const exact = cases.filter((each, at) => isMatch(each, answers[at])).length;
      return { name, exact, share: `${((100 * exact) / cases.length).toFixed(1)}%` };
    },
  );
  printTable(
    "Column lineage from SQL",
    ["Tool", "Exact", "Share"],
    scores.map(({ name, exact, share }) => [name, `${exact} of ${cases.length}`, share]),
  );
  const [{ exact, share }] = scores;
  return [
    {
      goal: "At least 95% of the SQL cases exact",
      measured: share,
      met: exact >= 0.95 * cases.length,
    },
  ];
}
