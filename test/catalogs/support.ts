import { basename } from "node:path";
import { expect } from "vitest";

const endOf = ({ name, column }) => `${basename(name)}.${column ?? "(rows)"}`;

/** The edges between columns in a command's JSON, as `a.x>b.y`. */
export function columnEdges({ edges }): string[] {
  const found = edges.flatMap(({ from, to }) =>
    from.column === null ? [] : `${endOf(from)}>${endOf(to)}`,
  );
  return [...new Set<string>(found)].toSorted();
}

export const nodeNames = ({ nodes }): string[] =>
  nodes.map(({ name }) => basename(name)).toSorted();

/** The document of a command that must succeed. */
export async function succeed(project, ...args) {
  const { code, json, stderr } = await project.json(args);
  expect(code, stderr).toBe(0);
  return json;
}

/** Loads `orders.csv` into `raw.orders` of `warehouse.duckdb`, by `shop.yaml`. */
export const SHOP = {
  "orders.csv": "id,buyer,amount,status\n1,heron@example.com,10,paid\n2,comet@example.com,5,new\n",
  "shop.yaml": {
    source: { type: "file", path: "orders.csv" },
    sink: {
      type: "duckdb",
      path: "warehouse.duckdb",
      table: "raw.orders",
      options: { lineage: false },
    },
  },
};
