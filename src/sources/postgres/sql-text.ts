import { escapeIdentifier, escapeLiteral } from "pg";
import { selfContained } from "../../engine/sql-tokens.ts";
import { RowprintError } from "../../model/errors.ts";

export function identifier(...parts: string[]): string {
  return parts.map((part) => escapeIdentifier(part)).join(".");
}

/** Right whatever `standard_conforming_strings` is. */
export function literal(text: string): string {
  return escapeLiteral(text);
}

export function allOf(conditions: (string | undefined)[]): string {
  return conditions.flatMap((each) => (each ? [`(${each})`] : [])).join(" and ") || "true";
}

/** A query or filter that reached outside its parentheses could make chunks overlap. */
export function embeddable(sql: string, key: "query" | "filter"): string {
  const hint =
    key === "query" ? "Give one SELECT statement." : "Give one condition, as after WHERE.";
  return selfContained(
    sql,
    (problem) => new RowprintError("source", `The source's ${key} ${problem}`, { hint }),
  );
}
