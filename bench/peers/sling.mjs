import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { capture } from "../../scripts/lib/commands.mjs";
import { venvPython } from "../../scripts/lib/venv.mjs";

async function installSling() {
  if (process.platform !== "linux" || process.arch !== "x64") {
    throw new Error("the pinned package is for Linux on x64");
  }
  const python = await venvPython("sling", join(import.meta.dirname, "sling.txt"));
  const packages = await capture(python, ["-c", "import site; print(site.getsitepackages()[0])"]);
  const command = join(packages.trim(), "sling_linux_amd64/bin/sling-linux-amd64");
  const env = {
    SLING_DISABLE_TELEMETRY: "true",
    // Its default Parquet writer is the DuckDB program and an extension, which it downloads.
    SLING_DUCKDB_COMPUTE: "false",
    // Its check for a newer release has no switch.
    HTTPS_PROXY: await startRefusingProxy(),
  };
  return { command, env };
}

export async function slingLoader({ url, table }) {
  const { command, env } = await installSling();
  return {
    name: "Sling",
    command(sink) {
      const source = ["--src-conn", `${url}?sslmode=disable`, "--src-stream", `public.${table}`];
      const target = ["--tgt-conn", `${sink.url}?sslmode=disable`, "--tgt-object", sink.table];
      return { command, args: ["run", ...source, ...target, "--mode", "full-refresh"], env };
    },
  };
}

export async function slingToParquet({ url, table, checkParquet }) {
  const { command, env } = await installSling();
  return {
    name: "Sling, built-in writer",
    prepare(folder) {
      const source = ["--src-conn", `${url}?sslmode=disable`, "--src-stream", `public.${table}`];
      const target = ["--tgt-object", `file://${folder}/lake/${table}.parquet`];
      return { command, args: ["run", ...source, ...target], env };
    },
    check: (folder) => checkParquet(join(folder, "lake")),
  };
}

async function startRefusingProxy() {
  const proxy = createServer((socket) => socket.destroy());
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${proxy.address().port}`;
}
