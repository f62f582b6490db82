import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { capture } from "../../scripts/lib/commands.mjs";
import { BIN } from "../../scripts/lib/paths.mjs";
import { datahubPython } from "../../scripts/lib/peers.mjs";
import { measureInTurn } from "../lib/measure.mjs";
import { leadTarget, reportResults } from "../lib/report.mjs";

const PIPELINES = 500;
const TABLES = ["orders", "orders__items", "orders__items__discounts", "orders__tags"];
const QUIET = { DATAHUB_TELEMETRY_ENABLED: "false", RUNTIME__DLTHUB_TELEMETRY: "false" };

const LOAD = `import dlt
order = {"id": 1, "buyer": {"name": "a", "city": "b"}, "total": 1.5, "tags": ["x"],
         "items": [{"sku": "a", "quantity": 1, "discounts": [{"code": "c", "amount": 1.0}]}]}
pipeline = dlt.pipeline("model", pipelines_dir=".", destination="duckdb", dataset_name="data")
pipeline.run([order], table_name="orders", write_disposition="merge", primary_key="id")`;

const names = Array.from({ length: PIPELINES }, (_, at) => `shop_${at}`);
const upstream = (name) =>
  `urn:li:dataset:(urn:li:dataPlatform:postgres,${name}.public.orders,PROD)`;

/** Copies of one folder that dlt wrote, each under a name of its own. */
async function makePipelines(python, folder) {
  await capture(python, ["-c", LOAD], { cwd: folder, env: { ...QUIET, HOME: folder } });
  const state = JSON.parse(await readFile(join(folder, "model/state.json"), "utf8"));
  for (const name of names) {
    await cp(join(folder, "model"), join(folder, "pipelines", name), { recursive: true });
    const own = { ...state, pipeline_name: name, dataset_name: name };
    await writeFile(join(folder, "pipelines", name, "state.json"), JSON.stringify(own));
  }
  const config = {
    pipelines_dir: join(folder, "pipelines"),
    destination_platform_map: { duckdb: { database: "lake" } },
    source_table_dataset_urns: Object.fromEntries(
      names.map((name) => [name, { orders: [upstream(name)] }]),
    ),
  };
  const recipe = {
    source: { type: "dlt", config },
    sink: { type: "file", config: { filename: "out.json" } },
  };
  await writeFile(join(folder, "recipe.json"), JSON.stringify(recipe));
  return join(folder, "recipe.json");
}

async function check(folder) {
  const found = JSON.parse(await readFile(join(folder, "out.json"), "utf8"))
    .filter(({ aspectName }) => aspectName === "dataJobInputOutput")
    .map(
      ({ aspect: { json } }) =>
        `${json.inputDatasets} ${json.outputDatasets} ${json.fineGrainedLineages.length}`,
    );
  const expected = names.flatMap((name) =>
    TABLES.map((table) => {
      const [input, columns] = table === "orders" ? [upstream(name), 4] : ["", 0];
      return `${input} urn:li:dataset:(urn:li:dataPlatform:duckdb,lake.${name}.${table},PROD) ${columns}`;
    }),
  );
  return found.toSorted().join() === expected.toSorted().join() ? [] : ["the lineage differs"];
}

export async function run({ repeats }) {
  const python = await datahubPython();
  const folder = await mkdtemp(join(tmpdir(), "rowprint-bench-"));
  try {
    const recipe = await makePipelines(python, folder);
    const script = join(import.meta.dirname, "../peers/datahub_ingest.py");
    const tool = (name, command, ...args) => ({
      name,
      prepare: () => ({ command, args, env: QUIET }),
      check,
    });
    const results = await measureInTurn(
      [
        tool("rowprint", process.execPath, BIN, "ingest", "-c", recipe),
        tool("DataHub's source", python, script, recipe),
        tool("DataHub's source without dlt", python, script, recipe, "without-dlt"),
      ],
      { repeats },
    );
    reportResults(`${PIPELINES} dlt pipelines to a file for DataHub`, results);
    const [rowprint, ...others] = results;
    return others.map((other) => leadTarget(rowprint, other, 5));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
