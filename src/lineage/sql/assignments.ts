import { Cursor, findOutside, splitAtCommas } from "./cursor.ts";
import type { Dialect } from "./dialects.ts";
import { MAX_STATEMENT_BYTES, tooLong } from "./limits.ts";
import { joinWithCommas, made, spaced, type Token } from "./tokens.ts";

/** One assignment for each column of `(a, b) = …`, and `a = a + …` for `a += …`. */
export function plainAssignments(assignment: Token[], dialect: Dialect): Token[][] {
  const [first] = assignment;
  const sql = (text: string) => made(text, first);
  const equals = findOutside(assignment, (word) => word === "=");
  if (equals === assignment.length) return [assignment];
  const [left, right] = [assignment.slice(0, equals), assignment.slice(equals + 1)];
  // The parser takes a table before the column, but no schema before that.
  if (left.at(-2)?.word === "." && left.at(-4)?.word === ".")
    return [spaced(assignment.slice(equals - 3))];
  const operator = left.at(-1);
  if (operator && /^[-+*/%&|^]$/u.test(operator.word)) {
    return [[...left.slice(0, -1), ...sql("="), ...left, ...sql("("), ...right, ...sql(")")]];
  }
  const index = left.findIndex(({ word }) => word === "[");
  if (index > 0) return [[...left.slice(0, index), ...sql("= ARRAY["), ...right, ...sql("]")]];
  const names = new Cursor(left, dialect).group();
  const row = new Cursor(right, dialect, right[0]?.word === "ROW" ? 1 : 0).group();
  if (!names || !row) return [assignment];
  const isQuery = /^(SELECT|WITH)$/u.test(row[0]?.word ?? "");
  const columns = splitAtCommas(names);
  if (isQuery && columns.length * row.length > MAX_STATEMENT_BYTES) throw tooLong();
  const cells = splitAtCommas(row);
  const list = joinWithCommas(columns.map((column) => column.slice(-1)));
  return columns.map((column, at) => {
    const picked = [
      ...sql("(SELECT"),
      ...spaced(column.slice(-1)),
      ...sql("FROM ("),
      ...row,
      ...sql(") assigned ("),
    ];
    return [
      ...spaced(column),
      ...sql("="),
      ...(isQuery ? [...picked, ...list, ...sql("))")] : (cells[at] ?? [])),
    ];
  });
}
