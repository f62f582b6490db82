import { withOtherChildren } from "./descendants.ts";
import { withLackingColumns } from "./lacking-columns.ts";
import {
  businessColumns,
  keysAndStamps,
  type Outcome,
  sameValues,
  type Strategy,
  type StrategyInput,
  withStagedKeys,
} from "./strategy.ts";
import { upsertLatest } from "./upsert.ts";

async function apply(given: StrategyInput): Promise<Outcome> {
  const input = { ...given, staged: await withLackingColumns(given) };
  const { staged, stored, overlap } = input;
  if (!overlap || !stored) return upsertLatest(input, "false");
  const names = businessColumns(staged.columns, input).map(({ name }) => name);
  const changed = await withOtherChildren(input);
  const outcome = await upsertLatest(
    input,
    `${sameValues(names, "s", "t")} ${changed ? `and s."#record" not in (${changed})` : ""}`,
  );
  return { ...outcome, readAgain: outcome.unchanged, unchanged: 0 };
}

export const incrementalMerge: Strategy = {
  replaces: false,
  needsKey: true,
  operation: "insert",
  reads(input) {
    const comparesValues = input.overlap !== undefined || input.lacking.length > 0;
    return { ...(!comparesValues && keysAndStamps(input)), ...withStagedKeys(input) };
  },
  apply,
};
