import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { cachedFolder } from "./cache.mjs";
import { capture } from "./commands.mjs";

/**
 * The Python of a virtual environment that holds exactly these requirements. Without `compile` it
 * installs sooner, and each module is compiled on its first import.
 */
export async function venvPython(name, requirementsFile, { compile = true } = {}) {
  const folder = await cachedFolder({
    name,
    recipe: await readFile(requirementsFile, "utf8"),
    async install(target) {
      await capture("python3", ["-m", "venv", target]);
      const pip = join(target, "bin/pip");
      const flags = compile ? [] : ["--no-compile"];
      await capture(pip, ["install", "--quiet", ...flags, "--requirement", requirementsFile]);
    },
  });
  return join(folder, "bin/python");
}
