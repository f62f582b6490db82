import { SHOP } from "../catalogs/support.ts";

export const MANIFEST = {
  ...SHOP["shop.yaml"],
  owner: "team:sales/ops",
  description: "Orders, as paid: é€",
  layer: "raw",
  columns: { buyer: { sensitive: true }, amount: { term: "Order value", description: "Gross" } },
  models: [
    {
      name: "mart.revenue",
      owner: "ada",
      sql: "select buyer, sum(amount) as total from raw.orders where status = 'paid' group by 1",
    },
  ],
};

export const SETTINGS = {
  glossary: { "Order value": { description: "What was paid", owner: "finance" } },
  consumers: [{ name: "Board (Q1, Q2)", type: "dashboard", reads: ["mart.revenue.total"] }],
};

/** A project whose graph has one of everything that is published. */
export const CATALOG = { ...SHOP, "shop.yaml": MANIFEST, "rowprint.yaml": SETTINGS };
