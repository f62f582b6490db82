import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { ROOT } from "../../scripts/lib/paths.mjs";

export const CORPUS =
  process.env.ROWPRINT_SQL_CASES ?? join(ROOT, "../shared/data/sql-lineage/cases.jsonl");

/** Each is `{id, dialect, sql, expected}`, where `expected` lists `[source, target]` columns. */
export function readCases(path) {
  return readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

const asSet = (pairs) => new Set(pairs.map((pair) => pair.join(">").toLowerCase()));

export const isMatch = ({ expected }, pairs) => isDeepStrictEqual(asSet(expected), asSet(pairs));
