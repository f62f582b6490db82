import { execFile, spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { ROOT } from "./paths.mjs";

/** Resolves to the command's stdout; a failure's message holds its stderr. */
export async function capture(command, args, options = {}) {
  const { stdout } = await promisify(execFile)(command, args, { maxBuffer: 2 ** 28, ...options });
  return stdout;
}

/** Runs a step of a script in the checkout, and ends the script if the step fails. */
export function runOrExit(command, args, options = {}) {
  const { status, error } = spawnSync(command, args, { cwd: ROOT, stdio: "inherit", ...options });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

/** The real path of a program on PATH or in one of the other folders, if there is one. */
export function findProgram(name, otherFolders = []) {
  const found = [...(process.env.PATH ?? "").split(delimiter), ...otherFolders]
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
  return found && realpathSync(found);
}
