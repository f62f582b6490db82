import { join } from "node:path";
import { capture } from "../../scripts/lib/commands.mjs";
import { venvPython } from "../../scripts/lib/venv.mjs";

/** For each case in the file, the `[source, target]` pairs that sqlglot finds. */
export async function sqlglotPairs(casesPath) {
  const python = await venvPython("sqlglot", join(import.meta.dirname, "sqlglot.txt"));
  const script = join(import.meta.dirname, "sqlglot_lineage.py");
  return JSON.parse(await capture(python, [script, casesPath]));
}
