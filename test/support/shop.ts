import { file, loading } from "./sinks.ts";

const FILES = {
  "customers.csv": "id,name,city\n1,Ada,London\n2,Grace,\n3,Edsger,London\n",
  "orders.csv":
    "id,customer_id,total,state\n10,1,5,paid\n11,1,7,paid\n12,2,9,paid\n13,2,100,void\n",
};

/** A pipeline that loads `raw.customers` and `raw.orders` from files, and then runs the given models. */
export function shop(sink, options = {}) {
  const project = loading(sink, FILES);
  const table = (name) => ({
    source: file(`${name}.csv`),
    sink: { table: `raw.${name}`, strategy: { mode: "full_refresh", unique_key: "id" } },
  });
  const manifest = (models) => ({
    name: "shop",
    defaults: { sink: { ...project.keys, options } },
    tables: [table("customers"), table("orders")],
    models,
  });
  const attempt = (models, runOptions = {}) => {
    project.write("shop.json", manifest(models));
    return project.runManifest(manifest(models), runOptions);
  };
  async function run(models, runOptions = {}) {
    const { loads } = await attempt(models, runOptions);
    const failed = loads.find(({ status }) => status !== "committed");
    if (failed) throw new Error(`${failed.target_table}: ${failed.error_message}`);
    return loads;
  }
  return { ...project, manifest, attempt, run };
}
