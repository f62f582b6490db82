import { lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, RowprintError } from "../model/errors.ts";

/** Each file's text, by its path within the project. */
export type Template = Map<string, string>;

/** Reads a folder of `examples/`. */
export function readTemplate(name: string): Template {
  const root = fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));
  const paths = readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)))
    .toSorted();
  return new Map(
    paths.map((path) => [
      // npm leaves a file named `.gitignore` out of the package.
      path === "gitignore" ? ".gitignore" : path,
      readFileSync(join(root, path), "utf8"),
    ]),
  );
}

/** Creates each file, and fails rather than replace one. */
export function writeTemplate(template: Template, folder: string): void {
  for (const [name, text] of template) {
    const path = join(folder, name);
    try {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { flag: "wx" });
    } catch (cause) {
      throw new RowprintError("usage", `Cannot create ${path}: ${messageOf(cause)}`, {
        hint: "Name a folder that you can write to.",
        cause,
      });
    }
  }
}

/** True for a link that leads nowhere, too. */
export function isTaken(path: string): boolean {
  try {
    lstatSync(path);
    return true;
  } catch {
    return false;
  }
}
