import { expect, test } from "vitest";
import { loading, nested, SINKS, sourceDatabase } from "../support/sinks.ts";

const SHOP = `create schema old; create table old.orders (other int);
  create table orders (id int, customer_id int, total int, items jsonb); create table "Customers" (id int, email text);
  insert into orders values (1, 1, 5, '[{"sku": "a"}]'); insert into "Customers" values (1, 'ada@example.com')`;

async function edgesOf(query, rest = {}) {
  const { url } = await sourceDatabase(SHOP);
  const p = loading(SINKS[0]);
  await p.load({ type: "postgres", url, query }, nested(), rest);
  const [{ inputs, outputs }] = (await p.events()).filter(
    ({ eventType, job }) => eventType === "COMPLETE" && job.name === "test.t",
  );
  const short = ({ name }) => name.replace(/^\w+\./, "");
  const edges = outputs.flatMap((output) =>
    Object.entries(output.facets.columnLineage.fields).flatMap(([to, { inputFields }]) =>
      inputFields.map(
        ({ field, transformations: [how], ...from }) =>
          `${short(from)}.${field} ${how.rowprint_class}${how.masking ? " masked" : ""} ${to}`,
      ),
    ),
  );
  return {
    inputs: inputs.map(short),
    edges,
    indirect: outputs[0].facets.columnLineage.dataset.map(({ field }) => field),
  };
}

test("the lineage of a source's query starts at its tables", async () => {
  const query = `select o.id, total * 2, email, items from orders o join "Customers" c on c.id = customer_id; -- all`;
  expect(await edgesOf(query, { columns: { email: { mask: "redact" } } })).toEqual({
    inputs: ["public.orders", "public.Customers"],
    edges: [
      "public.orders.id direct_copy id",
      "public.orders.total calculation column",
      "public.Customers.email lookup masked email",
      "public.orders.items direct_copy sku",
    ],
    indirect: ["id", "customer_id"],
  });
});

test("a query that reads no table is a dataset of its own", async () => {
  expect((await edgesOf("select 1 as n")).inputs).toEqual([
    expect.stringMatching(/^query_\w{12}$/),
  ]);
});
