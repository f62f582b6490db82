import { createReadStream } from "node:fs";
import { isAbsolute, relative, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { hasCode, messageOf, RowprintError } from "../model/errors.ts";

const MAX_BYTES = 1024 * 1024;

/** A path as the user would type it from the working directory. */
export function shownPath(path: string): string {
  const nearby = relative(process.cwd(), path);
  return nearby === "" || nearby.startsWith("..") || isAbsolute(nearby) ? resolve(path) : nearby;
}

/** A configuration file's text, or undefined if there is no such file. */
export async function readTextFile(path: string): Promise<string | undefined> {
  const name = shownPath(path);
  let bytes: Buffer;
  try {
    bytes = await buffer(createReadStream(path, { end: MAX_BYTES }));
  } catch (cause) {
    if (hasCode(cause, "ENOENT", "ENOTDIR")) return undefined;
    const reason = hasCode(cause, "EISDIR") ? "it is a folder" : messageOf(cause);
    const hint = "Name a file that this user may read.";
    throw new RowprintError("manifest", `Cannot read ${name}: ${reason}.`, { hint, cause });
  }
  if (bytes.length > MAX_BYTES) {
    throw new RowprintError("manifest", `${name} is larger than the limit of 1 MiB.`, {
      hint: "If it holds data, name it in a manifest's source.path. If it is a manifest, split it.",
    });
  }
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    const hint = "Save it with the encoding UTF-8.";
    throw new RowprintError("manifest", `${name} is not UTF-8 text.`, { hint, cause });
  }
}
