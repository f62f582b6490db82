import type { Mode } from "../manifest/pipeline.ts";
import { fullRefresh } from "./full-refresh.ts";
import { incrementalAppend } from "./incremental-append.ts";
import { incrementalMerge } from "./incremental-merge.ts";
import type { Strategy } from "./strategy.ts";

export const strategies: Record<Mode, Strategy> = {
  full_refresh: fullRefresh,
  incremental_append: incrementalAppend,
  incremental_merge: incrementalMerge,
};
