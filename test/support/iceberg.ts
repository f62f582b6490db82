import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { readWithDuckDb } from "./project.ts";
import { pyiceberg } from "./pyiceberg.ts";

const qualified = (table) => (table.includes(".") ? table : `default.${table}`);

/** PyIceberg's settings for a project's embedded catalog. */
export const embedded = (project, folder = "out") => ({
  type: "sql",
  uri: `sqlite:///${project.path(folder, "catalog.db")}`,
  warehouse: `file://${project.path(folder)}`,
});

const OPEN = `
import pyarrow as pa, pyarrow.parquet as pq
from pyiceberg.catalog import load_catalog
catalog = load_catalog("rowprint", **args["catalog"])
name = args["table"]
try:
    exec(args["code"])
finally:
    catalog.close()`;

/** Runs Python with PyIceberg's `catalog`, the table's `name` and `args`, and gives its `result`. */
export function inCatalog(catalog, table, code, args = {}) {
  const margin = /^ *(?=\S)/m.exec(code)?.[0] ?? "";
  const plain = code.replaceAll(new RegExp(`^${margin}`, "gm"), "");
  return pyiceberg(OPEN, { ...args, catalog, table: qualified(table), code: plain });
}

/** A sink for the conformance suite, whose tables PyIceberg reads. */
export function icebergSink(name, prepare, catalogOf) {
  return {
    name,
    prepare,
    async read(project, table, sql) {
      const path = project.path(`.read-${randomUUID()}`);
      const scan = `pq.write_table(catalog.load_table(name).scan().to_arrow(), args["path"])`;
      await inCatalog(catalogOf(project), table, scan, { path });
      const rows = await readWithDuckDb(`with t as (from read_parquet('${path}')) ${sql}`);
      rmSync(path);
      return rows;
    },
    async has(project, table) {
      const catalog = catalogOf(project);
      if (catalog.type === "sql" && !existsSync(project.path("out", "catalog.db"))) return false;
      const code = `result = catalog.table_exists(name) and len(catalog.load_table(name).schema().fields) > 0`;
      return inCatalog(catalog, table, code);
    },
    async createForeign(project, table, query) {
      const path = project.path("theirs.parquet");
      mkdirSync(project.path("out"), { recursive: true });
      await readWithDuckDb(`copy (${query}) to '${path}'`);
      const code = `
        rows = pq.read_table(args["path"])
        catalog.create_namespace_if_not_exists(name.split(".")[0])
        catalog.create_table(name, rows.schema).append(rows)`;
      await inCatalog(catalogOf(project), table, code, { path });
    },
  };
}

export const ICEBERG_SINK = icebergSink(
  "iceberg",
  () => ({ type: "iceberg", path: "out" }),
  embedded,
);
