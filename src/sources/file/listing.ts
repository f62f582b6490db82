import type { BigIntStats } from "node:fs";
import { stat } from "node:fs/promises";
import { basename, dirname, join, posix, resolve, sep } from "node:path";
import picomatch from "picomatch";
import { hasCode, messageOf, RowprintError } from "../../model/errors.ts";
import { formatFromName, GZIP_EXTENSION } from "./formats.ts";

/** What a `path` turned out to mean. */
export interface Selection {
  kind: "file" | "folder" | "glob";
  /** An absolute path or an `s3://` URL. Files are named from here. */
  root: string;
  /** The file's name, or a glob below the root. */
  pattern: string;
}

/** While a workbook is open, Excel keeps a lock file beside it. */
export const IGNORED = ["**/~$*"];

export function isGlob(step: string): boolean {
  return /[*?]|\[.+\]|\{.+\}/.test(step) && picomatch.scan(step).isGlob;
}

export function normalisePath(path: string): string {
  return posix.normalize(path.replaceAll(sep, "/")).replace(/(.)\/$/, "$1");
}

export function unreadable(path: string, cause: unknown): RowprintError {
  return new RowprintError("source", `Cannot read ${path}: ${messageOf(cause)}`, {
    hint: "Check that it is there, and that this user may read it.",
    cause,
  });
}

async function statIfPresent(path: string): Promise<BigIntStats | undefined> {
  try {
    return await stat(path, { bigint: true });
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return undefined;
    throw unreadable(path, error);
  }
}

export async function select(folder: string, path: string): Promise<Selection> {
  const absolute = resolve(folder, path);
  const stats = await statIfPresent(absolute);
  if (stats?.isDirectory()) return { kind: "folder", root: absolute, pattern: "**/*" };
  if (stats?.isFile())
    return { kind: "file", root: dirname(absolute), pattern: basename(absolute) };
  if (stats) {
    throw new RowprintError("source", `${absolute} is a pipe or a device, not a file`, {
      hint: "Save its output to a file, and load that.",
    });
  }

  // Folders that exist are taken literally, whatever characters their names hold.
  const parts = path.split("/");
  for (const [index, part] of parts.entries()) {
    if (!isGlob(part)) continue;
    const root = resolve(folder, parts.slice(0, index).join("/") + (index > 0 ? "/" : ""));
    if (await statIfPresent(join(root, part))) continue;
    return { kind: "glob", root, pattern: parts.slice(index).join("/") };
  }
  throw new RowprintError("source", `There is no file ${absolute}`, {
    hint: `Check the source's path. A relative one starts at ${folder}.`,
  });
}

/** The files in order of their names, and those in a folder that do not look like data. */
export function sortOut({ kind }: Selection, found: string[]): { data: string[]; other: string[] } {
  const isData = (name: string) =>
    kind !== "folder" || (formatFromName(name) !== undefined && !/(^|\/)_/.test(name));
  const names = found.toSorted();
  return {
    data: names.filter(isData),
    other: names.filter((name) => !isData(name) && basename(name) !== "_SUCCESS"),
  };
}

/** A file's name without extensions; a glob's literal stem, or else its folder's name. */
export function defaultName({ kind, root, pattern }: Selection): string {
  const name = posix.basename(pattern);
  const stem =
    kind === "file"
      ? name.replace(GZIP_EXTENSION, "").replace(/(?<=.)\.[a-z]\w*$/i, "")
      : name.replace(/[*?[{.].*/s, "").replace(/[\s_-]+$/, "");
  return stem || basename(root) || "files";
}
