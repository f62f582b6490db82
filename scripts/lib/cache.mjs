import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { chmod, lstat, mkdir, mkdtemp, realpath, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { CACHE } from "./paths.mjs";

/**
 * The folder that `install` filled for this name and recipe, made on first use inside `parent`.
 * A link in .cache/ publishes it once it is complete, so parallel callers need no lock and a
 * killed install is never used.
 */
export async function cachedFolder({ name, recipe, install, parent = CACHE }) {
  const digest = createHash("sha256").update(recipe).digest("hex").slice(0, 10);
  const link = join(CACHE, `${name}-${digest}`);
  const published = await lstat(link).catch(() => undefined);
  if (existsSync(link)) return realpath(link);
  if (published) await rm(link, { force: true });

  console.error(`Installing ${name} (first use only)`);
  await mkdir(CACHE, { recursive: true });
  const folder = await mkdtemp(join(parent, `rowprint-${name}-`));
  try {
    await chmod(folder, 0o755);
    await install(folder);
    await symlink(folder, link);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    const anotherCallerWon = existsSync(link);
    if (!anotherCallerWon) throw error;
  }
  return realpath(link);
}
