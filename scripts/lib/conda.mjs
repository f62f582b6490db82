import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { cachedFolder } from "./cache.mjs";
import { capture, findProgram } from "./commands.mjs";
import { CACHE, ROOT } from "./paths.mjs";

/** Installs conda-forge packages, such as `postgresql=17`, and gives their `bin` folder. */
export async function condaBin(...specs) {
  // Servers do not run as root, and their account may be unable to enter root's checkout.
  // Not TMPDIR, which a test run moves into memory.
  const parent = process.getuid?.() === 0 && !isOpenToOthers(ROOT) ? "/tmp" : CACHE;
  const folder = await cachedFolder({
    name: specs[0].split("=")[0],
    recipe: `${specs.join(" ")} in ${parent}`,
    parent,
    install: (target) => createEnvironment(specs, join(target, "env")),
  });
  return join(folder, "env/bin");
}

async function createEnvironment(specs, prefix) {
  const micromamba = findProgram("micromamba");
  if (!micromamba) {
    throw new Error(
      `${specs[0]} is missing. Install it, or put micromamba on PATH to have it fetched.`,
    );
  }
  const channel = ["--override-channels", "--channel", "conda-forge"];
  await capture(micromamba, ["create", "--yes", "--prefix", prefix, ...channel, ...specs], {
    env: { ...process.env, MAMBA_ROOT_PREFIX: join(CACHE, "mamba") },
  });
}

function isOpenToOthers(folder) {
  const parent = dirname(folder);
  return (statSync(folder).mode & 0o001) !== 0 && (parent === folder || isOpenToOthers(parent));
}
