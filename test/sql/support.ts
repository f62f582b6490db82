import { analyseQuery } from "../../src/lineage/sql/analyse-query.ts";
import { analyseScript } from "../../src/lineage/sql/analyse-script.ts";

/** The tables whose columns are known. Every other has no schema. */
export const SCHEMAS = {
  orders: ["id", "buyer", "amount", "day", "status"],
  buyers: ["buyer", "name", "city"],
  points: ["id", "x", "y"],
  heights: ["id", "z"],
  pairs: ["a", "b"],
};

function catalog(parts) {
  const name = parts.map((part) => (part.isQuoted ? part.name : part.name.toLowerCase())).join(".");
  return { dataset: { namespace: "sql", name }, columns: SCHEMAS[name] };
}

export const query = (sql, dialect = "duckdb") => analyseQuery(sql, { dialect, catalog } as never);
export const script = (sql, dialect = "ansi") => analyseScript(sql, { dialect, catalog } as never);

export const columnOf = ({ name, column }) => `${name}.${column}`;

/** Each column edge as `source.a>b`, with `prefix` before the target's column. */
export function edgesOf({ mappings }, prefix = ""): string[] {
  const edges = mappings.flatMap(({ from, to }) =>
    from.map((each) => `${columnOf(each)}>${prefix}${to}`),
  );
  return [...new Set<string>(edges)].toSorted();
}

export function scriptEdges({ targets }): string[] {
  return targets
    .flatMap(({ dataset, derivation }) => edgesOf(derivation, `${dataset.name}.`))
    .toSorted();
}

/** The edges that a text lists, as `edgesOf` gives them. */
export const listed = (text: string) => text.split(/\s+/).filter(Boolean).toSorted();
