import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { CORPUS, isMatch, readCases } from "../../bench/lib/sql-cases.mjs";
import { script } from "./support.ts";

test("at least 95% of the public cases match exactly", async ({ skip }) => {
  skip(!existsSync(CORPUS), `The SQL lineage cases are not at ${CORPUS}`);
  const cases = readCases(CORPUS);
  const missed = [];
  for (const each of cases) {
    const { targets } = await script(each.sql, each.dialect);
    const pairs = targets.flatMap(({ dataset, derivation }) =>
      derivation.mappings.flatMap(({ from, to }) =>
        from.map(({ name, column }) => [`${name}.${column}`, `${dataset.name}.${to}`]),
      ),
    );
    if (!isMatch(each, pairs)) missed.push(each.id);
  }
  expect(cases.length).toBeGreaterThan(100);
  expect(missed.length / cases.length, missed.join(", ")).toBeLessThanOrEqual(0.05);
});
