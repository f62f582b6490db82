import { isOutOfMemory, type Session } from "../../engine/session.ts";
import { quoteName } from "../../engine/sql.ts";
import type { CheckSpec } from "../../manifest/checks.ts";
import { type CheckResult, describeFailedCheck, stopsCommit } from "../../model/check.ts";
import { messageOf, RowprintError } from "../../model/errors.ts";
import { redact } from "../../model/secrets.ts";
import type { PreparedCommit } from "../commit.ts";
import { ASSERTIONS, type Finding, rowCount } from "./assertions.ts";
import { subjectOf } from "./subject.ts";

function nameOf({ name, type, column }: CheckSpec, index: number): string {
  if (column) return name ?? `${type}(${column.join(", ")})`;
  return name ?? (type === "sql" ? `sql (check ${index + 1})` : type);
}

function withoutTable(spec: CheckSpec): Finding {
  if (spec.type === "row_count") return rowCount(0, spec);
  const passed = spec.type !== "freshness";
  return { passed, expected: passed ? "no row at fault" : "a recent row", actual: "no rows" };
}

function cannotRun(name: string, cause: unknown): unknown {
  if (isOutOfMemory(cause)) return cause;
  const hint = cause instanceof RowprintError ? cause.hint : undefined;
  return new RowprintError(
    "source",
    `The check ${name} cannot be run: ${messageOf(cause).split("\n")[0]}`,
    {
      hint:
        hint ??
        "Checks are in DuckDB's SQL, over the tables that the sink has: one SELECT, in which `this` is the table.",
      cause,
    },
  );
}

/** `db` must show the sink as it would be after the commit. */
export async function runChecks(
  db: Session,
  checks: CheckSpec[],
  prepared: PreparedCommit,
  secrets: readonly string[],
): Promise<CheckResult[]> {
  // A working table would hide one of the sink's that has its name.
  for (const [name] of await db.texts("select table_name from duckdb_tables() where temporary"))
    await db.run(`drop table temp.${quoteName(name ?? "")}`);
  const results: CheckResult[] = [];
  for (const [index, spec] of checks.entries()) {
    const { type, severity } = spec;
    const name = nameOf(spec, index);
    try {
      const subject = subjectOf(spec.column ?? [], prepared);
      const { passed, expected, actual } = subject
        ? await ASSERTIONS[type](db, subject, spec)
        : withoutTable(spec);
      results.push({
        name,
        type,
        table: (subject ?? prepared.commit.target).table.name,
        columns: subject?.columns.map((column) => column.name) ?? spec.column ?? [],
        severity,
        passed,
        expected: redact(expected, secrets),
        actual: redact(actual, secrets),
      });
    } catch (error) {
      throw cannotRun(name, error);
    }
  }
  return results;
}

export function refuseIfFailed(results: CheckResult[]): void {
  const failures = results
    .filter(stopsCommit)
    .map((result) => `The ${describeFailedCheck(result)}`);
  if (failures.length === 0) return;
  throw new RowprintError("bad_data", failures.join("\n"), {
    hint: "The table is as it was. Correct the source, or give the check severity: warn.",
  });
}
