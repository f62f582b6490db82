import { join } from "node:path";
import { venvPython } from "../../scripts/lib/venv.mjs";
import { readIceberg } from "../lib/iceberg.mjs";

const env = {
  RUNTIME__DLTHUB_TELEMETRY: "false",
  // Off by default for Arrow data, and the counterpart of rowprint's default preset.
  NORMALIZE__PARQUET_NORMALIZER__ADD_DLT_LOAD_ID: "true",
  NORMALIZE__PARQUET_NORMALIZER__ADD_DLT_ID: "true",
};

const dltPython = () => venvPython("dlt", join(import.meta.dirname, "dlt.txt"));

export async function dltToParquet({ url, table, checkParquet }, backend) {
  const python = await dltPython();
  const script = join(import.meta.dirname, "dlt_to_parquet.py");
  return {
    name: `dlt with ${backend}`,
    prepare: () => ({ command: python, args: [script, url, table, backend], env }),
    check: (folder) => checkParquet(join(folder, "lake/raw", table), ["_dlt_load_id", "_dlt_id"]),
  };
}

export async function dltToIceberg({ url, table, checkParquet }, backend) {
  const python = await venvPython("dlt-iceberg", join(import.meta.dirname, "dlt_iceberg.txt"));
  const script = join(import.meta.dirname, "dlt_to_parquet.py");
  return {
    name: `dlt with ${backend}`,
    prepare: () => ({ command: python, args: [script, url, table, backend, "iceberg"], env }),
    check: async (folder) =>
      checkParquet(await readIceberg(join(folder, "lake/raw", table)), ["_dlt_load_id", "_dlt_id"]),
  };
}

export async function dltLoader({ url, table }, backend) {
  const python = await dltPython();
  const script = join(import.meta.dirname, "dlt_to_database.py");
  return {
    name: `dlt with ${backend}`,
    idColumns: ["_dlt_load_id", "_dlt_id"],
    command(sink, folder, cursor = "") {
      const args = [script, url, table, backend, sink.url ?? sink.path, folder, cursor];
      return { command: python, args, env };
    },
  };
}

export async function dltNested(path, check) {
  const python = await dltPython();
  const args = [join(import.meta.dirname, "dlt_nested.py"), path];
  return {
    name: "dlt with Parquet load files",
    prepare: () => ({ command: python, args, env }),
    check: (folder) => check(folder, "_dlt_id", "_dlt_parent_id"),
  };
}

export async function dltMongo({ url, collection, check }, driver) {
  const python = await venvPython("dlt-mongodb", join(import.meta.dirname, "dlt_mongodb.txt"));
  const args = [join(import.meta.dirname, "dlt_mongodb.py"), url, collection, driver];
  return {
    name: `dlt with ${driver}`,
    prepare: () => ({ command: python, args, env }),
    check: (folder) => check(folder, ["_dlt_load_id", "_dlt_id"]),
  };
}
