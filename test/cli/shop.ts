import { createProject } from "../support/project.ts";

export const ULID = /\b[0-9A-HJKMNP-TV-Z]{26}\b/g;

/** A project whose `shop.yaml` refreshes `customers` and merges `orders`. */
export function createShop(files = {}) {
  return createProject({
    "customers.csv": "id,name\n1,Heron\n2,Comet\n",
    "orders/1.csv": "id,status\n10,paid\n11,paid\n12,paid\n",
    "shop.yaml": {
      defaults: { source: { type: "file" }, sink: { type: "duckdb", path: "shop.duckdb" } },
      tables: [
        { source: { path: "customers.csv" }, sink: { table: "customers" } },
        {
          source: { path: "orders/*.csv" },
          sink: { table: "orders", strategy: { mode: "incremental_merge", unique_key: "id" } },
        },
      ],
    },
    ...files,
  });
}

export async function createLoadedShop() {
  const shop = createShop();
  const { json, code, stderr } = await shop.json(["run", "shop.yaml"]);
  if (code !== 0) throw new Error(`The shop did not load:\n${stderr}`);
  return { ...shop, run: json };
}

export const targetsOf = (loads) => loads.map((load) => load.target_table).toSorted();
