export const CHECK_TYPES = [
  "not_null",
  "unique",
  "accepted_values",
  "range",
  "row_count",
  "freshness",
  "references",
  "sql",
] as const;
export type CheckType = (typeof CHECK_TYPES)[number];

export const SEVERITIES = ["error", "warn"] as const;

export interface CheckResult {
  /** As the manifest names it, or such as `unique(id)`. */
  name: string;
  type: CheckType;
  /** The load's table or one of its child tables, without the schema. */
  table: string;
  columns: string[];
  severity: (typeof SEVERITIES)[number];
  passed: boolean;
  expected: string;
  actual: string;
}

export function stopsCommit({ passed, severity }: CheckResult): boolean {
  return !passed && severity === "error";
}

export function describeFailedCheck({ name, expected, actual }: CheckResult): string {
  return `check ${name} failed: expected ${expected}, but found ${actual}`;
}
