import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runOrExit } from "./commands.mjs";
import { ROOT } from "./paths.mjs";

const readJson = (...path) => JSON.parse(readFileSync(join(ROOT, ...path), "utf8"));

function isInstalled([path, { version, optional }]) {
  // The empty path is this package, and optional ones are mostly for other platforms.
  if (path === "" || optional) return true;
  return (
    existsSync(join(ROOT, path, "package.json")) &&
    readJson(path, "package.json").version === version
  );
}

/** Brings node_modules in line with the lock file, and does nothing when it already is. */
export function installMissingDependencies() {
  if (Object.entries(readJson("package-lock.json").packages).every(isInstalled)) return;
  runOrExit("npm", ["install", "--no-save", "--include=dev", "--ignore-scripts"]);
}
