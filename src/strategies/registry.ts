import type { Mode } from "../manifest/pipeline.ts";
import { backfill } from "./backfill.ts";
import { cdcApply } from "./cdc-apply.ts";
import { fullRefresh } from "./full-refresh.ts";
import { incrementalAppend } from "./incremental-append.ts";
import { incrementalMerge } from "./incremental-merge.ts";
import { scd2 } from "./scd2.ts";
import { snapshotDiff } from "./snapshot-diff.ts";
import type { Strategy } from "./strategy.ts";

export const strategies: Record<Mode, Strategy> = {
  full_refresh: fullRefresh,
  incremental_append: incrementalAppend,
  incremental_merge: incrementalMerge,
  snapshot_diff: snapshotDiff,
  scd2,
  cdc_apply: cdcApply,
  backfill,
};
