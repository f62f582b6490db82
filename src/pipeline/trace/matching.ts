import type { Session } from "../../engine/session.ts";
import { quoteText, type Sql } from "../../engine/sql.ts";
import { groupBy } from "../../model/lists.ts";
import { type Column, isFloating } from "../../model/types.ts";
import type { StoredRow, Texts } from "./stored-table.ts";

/** A stored column, and SQL for its value among rows that were made again. */
export interface Remade extends Column {
  value: Sql;
}

export interface Match {
  /** The text of `extra`. */
  extra: string;
  /** The columns in which it is not as the stored row. */
  differs: string[];
}

const MAX_CANDIDATES = 200_000;

/** True for at least these rows' values of a column, in either dialect. */
export function isAmong(value: Sql, rows: StoredRow[], column: string): Sql {
  const texts = new Set(rows.map((row) => row.texts.get(column) ?? null));
  const literals = [...texts].flatMap((text) => (text === null ? [] : quoteText(text)));
  const tests = [
    literals.length > 0 && `${value} in (${literals.join(", ")})`,
    texts.has(null) && `${value} is null`,
  ];
  return `(${tests.filter(Boolean).join(" or ") || "false"})`;
}

/** A sum of floats depends on the order of its terms. */
function agrees({ name, type }: Column, a: Texts, b: Texts): boolean {
  const [x, y] = [a.get(name), b.get(name)];
  if (x === y) return true;
  return (
    isFloating(type) &&
    Boolean(x && y) &&
    Math.abs(Number(x) - Number(y)) <= Math.abs(Number(x)) * 1e-9
  );
}

/** For each stored row, the rows of `from` that agree with it in the columns `by`. */
export async function matchRows(
  db: Session,
  rows: StoredRow[],
  { from, columns, by, extra }: { from: Sql; columns: Remade[]; by: Remade[]; extra: Sql },
): Promise<Match[][]> {
  const textOf = ({ value, type }: Remade) => `cast(try_cast(${value} as ${type}) as text)`;
  const exact = by.filter(({ type }) => !isFloating(type));
  const conditions = ["true", ...exact.map((column) => isAmong(textOf(column), rows, column.name))];
  const found = await db.texts(
    `select ${[`cast(${extra} as text)`, ...columns.map(textOf)].join(", ")} from ${from}
     where ${conditions.join(" and ")} limit ${MAX_CANDIDATES + 1}`,
  );
  if (found.length > MAX_CANDIDATES) return rows.map(() => []);
  const signature = ({ texts }: { texts: Texts }) =>
    JSON.stringify(exact.map(({ name }) => texts.get(name)));
  const candidates = groupBy(
    found.map(([own, ...texts]) => ({
      extra: own ?? "",
      texts: new Map(columns.map(({ name }, at) => [name, texts[at] ?? null])),
    })),
    signature,
  );
  return rows.map((row) =>
    (candidates.get(signature(row)) ?? [])
      .filter(({ texts }) => by.every((column) => agrees(column, row.texts, texts)))
      .map((candidate) => ({
        extra: candidate.extra,
        differs: columns.flatMap((column) =>
          agrees(column, row.texts, candidate.texts) ? [] : column.name,
        ),
      })),
  );
}

/** Tries each set of columns in turn, on the rows that no earlier one has matched. */
export async function matchInTurn(
  rows: StoredRow[],
  attempts: Remade[][],
  match: (rows: StoredRow[], by: Remade[]) => Promise<Match[][]>,
): Promise<Map<StoredRow, Match[]>> {
  const matched = new Map<StoredRow, Match[]>();
  for (const by of attempts) {
    const left = rows.filter((row) => !matched.has(row));
    if (left.length === 0) break;
    const found = await match(left, by);
    for (const [at, row] of left.entries()) if (found[at]?.length) matched.set(row, found[at]);
  }
  return matched;
}
