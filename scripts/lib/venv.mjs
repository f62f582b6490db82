import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { cachedFolder } from "./cache.mjs";
import { capture } from "./commands.mjs";

/** The Python of a virtual environment that holds exactly these requirements. */
export async function venvPython(name, requirementsFile) {
  const folder = await cachedFolder({
    name,
    recipe: await readFile(requirementsFile, "utf8"),
    async install(target) {
      await capture("python3", ["-m", "venv", target]);
      const pip = join(target, "bin/pip");
      await capture(pip, ["install", "--quiet", "--requirement", requirementsFile]);
    },
  });
  return join(folder, "bin/python");
}
